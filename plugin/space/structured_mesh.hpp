// A Cartesian mesh of one to three axes, each uniform or stretched.
#pragma once

#include "plugin/space/axis.hpp"
#include "plugin/space/mesh.hpp"

namespace fieldfold::plugin {

class StructuredMesh final : public Mesh {
 public:
  explicit StructuredMesh(const fieldfold_grid& given);
  /// Makes a mesh of unit cells, for a solver that describes none.
  StructuredMesh(int dimensions, const Index& cells);

  [[nodiscard]] int dimensions() const override { return dimensions_; }
  [[nodiscard]] Box box(const Axes& on_nodes) const override;
  void check_arrays(const Variable& variable, std::span<const ArrayShape> arrays) const override;

  [[nodiscard]] std::string letters() const override;
  [[nodiscard]] double coordinate(const Index& at, const Axes& on_nodes, int which) const override {
    return axes_[which].position(at[which], on_nodes[which]);
  }
  [[nodiscard]] Axes periodic() const override { return {axes_[0].periodic, axes_[1].periodic, axes_[2].periodic}; }

  [[nodiscard]] double volume(const Index& at, const Axes& on_nodes, const Axes& along) const override;
  [[nodiscard]] std::vector<double> uneven_widths(int axis, const Axes& on_nodes) const override;

  [[nodiscard]] Region region(const Axes& on_nodes, const input::Average& average) const override;
  [[nodiscard]] FileLayout files(const Variable& variable, const Region& region, const Layout& shown,
                                 int rank_count) const override;

  [[nodiscard]] Geometry geometry(Ranks& ranks) const override;
  [[nodiscard]] std::string describe(const Box& region, const Axes& on_nodes) const override;

 private:
  [[nodiscard]] FileLayout table_files(const Axes& on_nodes, const Region& region, const Box& shown) const;
  void lay_out_points(FileLayout& files, const Axes& on_nodes, const Region& region) const;

  int dimensions_;
  /// The axes beyond the dimensions have one cell, and say where files place the mesh along the other letters.
  std::array<Axis, 3> axes_{Axis{.letter = 0}, Axis{.letter = 1}, Axis{.letter = 2}};
  bool is_moving_ = false;
};

}  // namespace fieldfold::plugin
