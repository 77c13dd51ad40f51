// How the first file's mesh and arrays appear to the plugin.
#pragma once

#include <vtkDataArray.h>

#include <array>
#include <fieldfold/fieldfold.hpp>
#include <map>
#include <string>
#include <vector>

#include "reader.hpp"

namespace fieldfold::files {

/// A lattice is an image or a rectilinear grid along rising axes, which the plugin knows as such. Any other mesh is a
/// flat list to it: the cells if a field lies on them, and then the points if one does.
class Mesh {
 public:
  /// A field that the file has on both cells and points is taken from the cells, unless `prefer_points`.
  Mesh(vtkDataSet& first, const std::vector<std::string>& fields, bool prefer_points);

  bool is_lattice() const { return !axes_.empty(); }
  /// The input's mesh, with no arrays.
  DataSet blank() const;
  /// Gives the averager the grid and the fields.
  void introduce(Averager& averager, bool is_moving) const;

  /// Returns whether the points have moved, which they may if they stay as many. Refuses another mesh.
  bool has_moved(vtkDataSet& data) const;
  /// Returns views of the fields, valid as long as `data` is.
  std::vector<Array> fields_of(vtkDataSet& data) const;

  /// Whether that field, or the pair of fields `A_B`, lies on points.
  bool is_on_points(const std::string& field) const;
  /// A view of a VTK array as the plugin counts its values.
  Array view(const char* name, vtkDataArray& values, bool on_points) const;

 private:
  struct Field {
    bool on_points;
    int components;
  };

  bool has_fields(bool on_points) const;
  fieldfold_grid lattice() const;

  DataSet structure_;
  std::map<std::string, Field> fields_;
  std::array<std::vector<double>, 3> coordinates_;  ///< The coordinates of a lattice's points.
  std::string axes_;                                ///< The axes of a lattice that have more than one point.
};

}  // namespace fieldfold::files
