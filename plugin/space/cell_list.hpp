// A flat list of cells: one line, along which the lists of the ranks follow each other.
#pragma once

#include "plugin/space/mesh.hpp"

namespace fieldfold::plugin {

class CellList final : public Mesh {
 public:
  explicit CellList(const fieldfold_grid& given);

  void join(Ranks& ranks) override;

  [[nodiscard]] Box box(const Axes& /*on_nodes*/) const override { return {{}, {total_, 1, 1}}; }
  [[nodiscard]] Box local_box(const Axes& /*on_nodes*/) const override { return {{first_}, {first_ + count_, 1, 1}}; }
  void place(View& view, std::string_view name) const override;
  void check_arrays(const Variable& variable, std::span<const ArrayShape> arrays) const override;

  [[nodiscard]] std::int64_t id(std::int64_t position) const override {
    return ids_.empty() ? position : ids_[position - first_];
  }

  [[nodiscard]] double volume(const Index& at, const Axes& /*on_nodes*/, const Axes& along) const override {
    return volumes_.empty() || !along[0] ? 1 : volumes_[at[0] - first_];
  }
  [[nodiscard]] std::vector<double> uneven_widths(int /*axis*/, const Axes& /*on_nodes*/) const override {
    return volumes_;
  }
  [[nodiscard]] bool has_empty_cells() const override { return std::ranges::count(volumes_, 0.0) > 0; }

  [[nodiscard]] Geometry geometry(Ranks& ranks) const override;
  [[nodiscard]] std::optional<Numbering> numbering() const override { return Numbering{first_, count_, ids_}; }

 private:
  std::int64_t first_ = 0;  ///< Where this rank's cells begin on the line.
  std::int64_t count_;
  std::int64_t total_;
  bool is_moving_;
  // Any of these may be empty.
  std::vector<double> volumes_;
  std::vector<std::int64_t> ids_;
  std::vector<float> centres_;  ///< Three coordinates for each cell, which serve only to recognise it.
};

}  // namespace fieldfold::plugin
