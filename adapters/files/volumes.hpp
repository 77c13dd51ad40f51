// Where the cells of a mesh are, and what they and its points weigh in an average over space.
#pragma once

#include <vtkDataSet.h>

#include <vector>

namespace fieldfold::files {

/// Areas or lengths on a surface or a line. A cell of a lower dimension than the mesh, such as a wall face, has 0.
std::vector<double> cell_volumes(vtkDataSet& mesh);

/// Each cell's volume, shared equally among its points. In a cloud of points each has 1.
std::vector<double> point_volumes(vtkDataSet& mesh);

/// x, y and z of the mean of each cell's points.
std::vector<double> cell_centres(vtkDataSet& mesh);

}  // namespace fieldfold::files
