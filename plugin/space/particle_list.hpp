// The mesh of a particle field: one array on each rank, whose length may change at every step.
#pragma once

#include "plugin/space/mesh.hpp"

namespace fieldfold::plugin {

class ParticleList final : public Mesh {
 public:
  /// No index outlasts a step, so one stands for them all.
  [[nodiscard]] Box box(const Axes& /*on_nodes*/) const override { return {}; }

  void place(View& view, std::string_view name) const override {
    if (view.box.lo != Index{}) refuse("{} is a particle field, which has no `lo`", name);
  }

  void check_arrays(const Variable& variable, std::span<const ArrayShape> /*arrays*/) const override {
    if (variable.boxes.empty()) refuse("{} is absent from the step", variable.name);
    if (variable.boxes.size() > 1) refuse("{} is a particle field, which is one array", variable.name);
  }
};

}  // namespace fieldfold::plugin
