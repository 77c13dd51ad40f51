#include "mesh.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <vtkDataSetAttributes.h>
#include <vtkDoubleArray.h>
#include <vtkImageData.h>
#include <vtkMatrix3x3.h>
#include <vtkNew.h>
#include <vtkRectilinearGrid.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "volumes.hpp"

namespace fieldfold::files {
namespace {

using Coordinates = std::array<std::vector<double>, 3>;

vtkDataSetAttributes& arrays_of(vtkDataSet& data, bool on_points) {
  return *data.GetAttributes(on_points ? vtkDataObject::POINT : vtkDataObject::CELL);
}

DataSet structure_of(vtkDataSet& data) {
  DataSet copy = vtk::TakeSmartPointer(data.NewInstance());
  copy->CopyStructure(&data);
  return copy;
}

/// Returns a lattice's coordinates, or empty ones for any other mesh.
Coordinates coordinates_of(vtkDataSet& data) {
  Coordinates coordinates;
  if (auto* image = vtkImageData::SafeDownCast(&data); image && image->GetDirectionMatrix()->IsIdentity()) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      for (int i = image->GetExtent()[2 * axis]; i <= image->GetExtent()[2 * axis + 1]; ++i) {
        coordinates[axis].push_back(image->GetOrigin()[axis] + i * image->GetSpacing()[axis]);
      }
    }
  } else if (auto* grid = vtkRectilinearGrid::SafeDownCast(&data)) {
    const std::array arrays{grid->GetXCoordinates(), grid->GetYCoordinates(), grid->GetZCoordinates()};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (!arrays[axis] || arrays[axis]->GetNumberOfTuples() != grid->GetDimensions()[axis]) {
        throw std::runtime_error("is damaged: its coordinates do not fit its extent");
      }
      for (int i = 0; i < grid->GetDimensions()[axis]; ++i) coordinates[axis].push_back(arrays[axis]->GetTuple1(i));
    }
  }
  const bool rises = std::all_of(coordinates.begin(), coordinates.end(), [](const std::vector<double>& along) {
    return std::adjacent_find(along.begin(), along.end(), std::greater_equal()) == along.end();
  });
  return rises ? coordinates : Coordinates();
}

std::optional<std::int32_t> plugin_type(int vtk_type) {
  switch (vtk_type) {
    case VTK_FLOAT:
      return FIELDFOLD_FLOAT32;
    case VTK_DOUBLE:
      return FIELDFOLD_FLOAT64;
    case VTK_INT:
    case VTK_LONG:
    case VTK_LONG_LONG:
    case VTK_ID_TYPE:
      return vtkDataArray::GetDataTypeSize(vtk_type) == 4 ? FIELDFOLD_INT32 : FIELDFOLD_INT64;
    default:
      return std::nullopt;
  }
}

/// Returns the named array in a type that the plugin takes. `arrays` owns it.
vtkDataArray& values_of(vtkDataSetAttributes& arrays, const std::string& name) {
  vtkDataArray* values = arrays.GetArray(name.c_str());
  if (!values) throw std::runtime_error(fmt::format("lacks the array '{}' that the first file has", name));
  if (plugin_type(values->GetDataType())) return *values;
  vtkNew<vtkDoubleArray> widened;
  widened->DeepCopy(values);
  widened->SetName(name.c_str());
  return *arrays.GetArray(arrays.AddArray(widened));
}

std::string array_names(vtkDataSet& data) {
  std::set<std::string> names;
  for (const bool on_points : {false, true}) {
    vtkDataSetAttributes& arrays = arrays_of(data, on_points);
    for (int i = 0; i < arrays.GetNumberOfArrays(); ++i) {
      if (const char* name = arrays.GetArrayName(i)) names.insert(name);
    }
  }
  return names.empty() ? "none" : fmt::format("'{}'", fmt::join(names, "', '"));
}

}  // namespace

Mesh::Mesh(vtkDataSet& first, const std::vector<std::string>& fields, bool prefer_points)
    : structure_(structure_of(first)), coordinates_(coordinates_of(first)) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (coordinates_[axis].size() > 1) axes_ += "xyz"[axis];
  }
  for (const std::string& name : fields) {
    const bool on_points = arrays_of(first, prefer_points).GetArray(name.c_str()) ? prefer_points : !prefer_points;
    vtkDataArray* values = arrays_of(first, on_points).GetArray(name.c_str());
    if (!values) throw std::runtime_error(fmt::format("has no array '{}'; it has {}", name, array_names(first)));
    fields_[name] = {on_points, values->GetNumberOfComponents()};
  }
}

DataSet Mesh::blank() const { return structure_of(*structure_); }

bool Mesh::has_fields(bool on_points) const {
  return std::any_of(fields_.begin(), fields_.end(),
                     [&](const auto& field) { return field.second.on_points == on_points; });
}

fieldfold_grid Mesh::lattice() const {
  fieldfold_grid grid{.size = sizeof grid, .axes = axes_.c_str()};
  auto* image = vtkImageData::SafeDownCast(structure_);
  std::size_t flat = axes_.size();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::vector<double>& along = coordinates_[axis];
    if (along.size() == 1) {
      grid.origin[flat++] = along.front();
      continue;
    }
    const int i = grid.dimensions++;
    grid.cells[i] = std::ssize(along) - 1;
    if (image) {
      grid.origin[i] = along.front();
      grid.spacing[i] = image->GetSpacing()[axis];
    } else {
      grid.edges[i] = along.data();
    }
  }
  return grid;
}

void Mesh::introduce(Averager& averager, bool is_moving) const {
  if (is_lattice()) {
    averager.grid(Grid(lattice()).moving(is_moving));
  } else {
    std::vector<double> volumes;
    if (has_fields(false)) volumes = cell_volumes(*structure_);
    if (has_fields(true)) std::ranges::copy(point_volumes(*structure_), std::back_inserter(volumes));
    std::vector<double> centres;
    if (has_fields(false)) centres = cell_centres(*structure_);
    for (vtkIdType point = 0; has_fields(true) && point < structure_->GetNumberOfPoints(); ++point) {
      std::copy_n(structure_->GetPoint(point), 3, std::back_inserter(centres));
    }
    averager.grid(Grid::list(std::ssize(volumes), volumes.data()).centres(centres.data()).moving(is_moving));
  }
  for (const auto& [name, field] : fields_) {
    Declaration declaration(name.c_str());
    declaration.components(field.components);
    if (field.on_points && is_lattice()) declaration.on_nodes();
    averager.declare(declaration);
  }
}

bool Mesh::has_moved(vtkDataSet& data) const {
  const auto describe = [](vtkDataSet& mesh) {
    return fmt::format("{} points and {} cells", mesh.GetNumberOfPoints(), mesh.GetNumberOfCells());
  };
  if (describe(data) != describe(*structure_)) {
    throw std::runtime_error(
        fmt::format("has a mesh of {}, but the first file has {}", describe(data), describe(*structure_)));
  }
  if (is_lattice()) {
    const Coordinates now = coordinates_of(data);
    if (!std::ranges::equal(now, coordinates_, {}, &std::vector<double>::size, &std::vector<double>::size)) {
      throw std::runtime_error("has a mesh of another shape than the first file's");
    }
    return now != coordinates_;
  }
  std::array<double, 3> before{}, now{};
  for (vtkIdType i = 0; i < data.GetNumberOfPoints() && before == now; ++i) {
    structure_->GetPoint(i, before.data());
    data.GetPoint(i, now.data());
  }
  return before != now;
}

std::vector<Array> Mesh::fields_of(vtkDataSet& data) const {
  std::vector<Array> arrays;
  arrays.reserve(fields_.size());
  for (const auto& [name, field] : fields_) {
    arrays.push_back(view(name.c_str(), values_of(arrays_of(data, field.on_points), name), field.on_points));
  }
  return arrays;
}

bool Mesh::is_on_points(const std::string& field) const {
  if (const auto found = fields_.find(field); found != fields_.end()) return found->second.on_points;
  return std::any_of(fields_.begin(), fields_.end(), [&](const auto& first) {
    return first.second.on_points && field.starts_with(first.first + '_') &&
           fields_.contains(field.substr(first.first.size() + 1));
  });
}

Array Mesh::view(const char* name, vtkDataArray& values, bool on_points) const {
  fieldfold_array array{.size = sizeof array,
                        .name = name,
                        .data = values.GetVoidPointer(0),
                        .type = plugin_type(values.GetDataType()).value(),
                        .order = FIELDFOLD_STRIDED};
  const auto add_axis = [&](std::int64_t extent, std::int64_t stride) {
    array.extent[array.dimensions] = extent;
    array.stride[array.dimensions++] = stride;
  };
  // In VTK the components vary fastest, then x.
  const int components = values.GetNumberOfComponents();
  std::int64_t stride = components * values.GetDataTypeSize();
  if (is_lattice()) {
    for (const char letter : axes_) {
      const std::int64_t extent = std::ssize(coordinates_[letter - 'x']) - (on_points ? 0 : 1);
      add_axis(extent, stride);
      stride *= extent;
    }
  } else {
    add_axis(on_points ? structure_->GetNumberOfPoints() : structure_->GetNumberOfCells(), stride);
    array.is_box = has_fields(false) && has_fields(true);
    if (array.is_box && on_points) array.lo[0] = structure_->GetNumberOfCells();
  }
  if (components > 1) add_axis(components, values.GetDataTypeSize());
  return Array(array);
}

}  // namespace fieldfold::files
