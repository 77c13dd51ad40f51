// Where the cells of a mesh are, and what they and its points weigh in an average over space.
#pragma once

#include <vtkDataSet.h>

#include <vector>

namespace fieldfold::files {

/// Returns the cells' volumes, which are areas on a surface and lengths on a line. A cell of a lower dimension than the
/// mesh, such as a wall face, has 0.
std::vector<double> cell_volumes(vtkDataSet& mesh);

/// Shares each cell's volume equally among its points. In a cloud of points each point has 1.
std::vector<double> point_volumes(vtkDataSet& mesh);

/// Returns x, y and z of the mean of each cell's points.
std::vector<double> cell_centres(vtkDataSet& mesh);

}  // namespace fieldfold::files
