// The planes that an accumulator allocates for each state of its plan.
#pragma once

#include <string>
#include <vector>

#include "plugin/plan/plan.hpp"

namespace fieldfold::plugin {

struct StateShape {
  std::string name;
  std::string layout_name;
  const Layout* layout = nullptr;
  kernels::Rule rule{};
  kernels::Type type = kernels::Type::float64;
  int bars = 0;
  MemorySpace space = MemorySpace::host;
  bool is_pooled = false;        ///< Every rank holds the same values of a pooled state.
  bool has_own_weights = false;  ///< Its cells' weights differ by design, so its bars must follow each cell's.
  std::vector<StatePlan::Alias> aliases;

  /// Lists the rule's planes, then the weights, then the planes of each error bar. Checkpoints find them by name.
  [[nodiscard]] std::vector<kernels::PlaneInfo> planes() const;
  [[nodiscard]] int weights_plane() const { return static_cast<int>(kernels::describe(rule).planes.size()); }
  [[nodiscard]] int planes_per_bar() const { return has_own_weights ? 4 : 2; }
  [[nodiscard]] std::size_t bar_bytes() const;
  [[nodiscard]] std::size_t bytes() const { return bar_bytes() + kernels::state_bytes(rule, type, layout->count); }
};

/// Gives a shape for each of the average's states. If it is collapsed, as many again follow for their pools.
std::vector<StateShape> state_shapes(const Plan& plan, const AveragePlan& average);

}  // namespace fieldfold::plugin
