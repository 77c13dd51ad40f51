#include "volumes.hpp"

#include <vtkCellData.h>
#include <vtkCellSizeFilter.h>
#include <vtkDataArray.h>
#include <vtkIdList.h>
#include <vtkNew.h>

#include <array>
#include <cmath>

#include "reader.hpp"

namespace fieldfold::files {

std::vector<double> cell_volumes(vtkDataSet& mesh) {
  constexpr std::array measures{"VertexCount", "Length", "Area", "Volume"};
  vtkNew<vtkCellSizeFilter> filter;
  filter->SetInputData(&mesh);
  filter->Update();
  vtkDataArray* sizes =
      filter->GetOutput()->GetAttributes(vtkDataObject::CELL)->GetArray(measures.at(dimension_of(mesh)));
  std::vector<double> volumes(mesh.GetNumberOfCells());
  // A left-handed cell comes out negative.
  for (std::size_t i = 0; i < volumes.size(); ++i) volumes[i] = std::abs(sizes->GetComponent(i, 0));
  return volumes;
}

std::vector<double> point_volumes(vtkDataSet& mesh) {
  const bool is_cloud = dimension_of(mesh) == 0;
  std::vector<double> volumes(mesh.GetNumberOfPoints(), is_cloud ? 1 : 0);
  if (is_cloud) return volumes;
  const std::vector<double> cells = cell_volumes(mesh);
  vtkNew<vtkIdList> points;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    mesh.GetCellPoints(cell, points);
    for (const vtkIdType point : *points) volumes.at(point) += cells[cell] / points->GetNumberOfIds();
  }
  return volumes;
}

std::vector<double> cell_centres(vtkDataSet& mesh) {
  std::vector<double> centres(3 * mesh.GetNumberOfCells());
  vtkNew<vtkIdList> points;
  for (vtkIdType cell = 0; cell < mesh.GetNumberOfCells(); ++cell) {
    mesh.GetCellPoints(cell, points);
    for (const vtkIdType point : *points) {
      const double* at = mesh.GetPoint(point);
      for (int axis = 0; axis < 3; ++axis) centres[3 * cell + axis] += at[axis] / points->GetNumberOfIds();
    }
  }
  return centres;
}

}  // namespace fieldfold::files
