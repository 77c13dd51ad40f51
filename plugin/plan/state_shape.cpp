#include "plugin/plan/state_shape.hpp"

#include "kernels/math/weights.hpp"

namespace fieldfold::plugin {

std::vector<kernels::PlaneInfo> StateShape::planes() const {
  std::vector<kernels::PlaneInfo> all = kernels::describe(rule, type).planes;
  all.push_back({.stem = "weight", .blank = kernels::encode_own_weight(0)});
  for (int bar = 0; bar < bars; ++bar) {
    all.insert(all.end(), {{.stem = "previous", .index = bar, .blank = kernels::not_a_number}, {"spread", bar}});
    if (has_own_weights) all.insert(all.end(), {{"previous_weight", bar}, {"span", bar}});
  }
  return all;
}

std::size_t StateShape::bar_bytes() const {
  return sizeof(double) * planes_per_bar() * bars * kernels::padded(layout->count);
}

std::vector<StateShape> state_shapes(const Plan& plan, const AveragePlan& average) {
  std::vector<StateShape> shapes;
  for (const StatePlan& state : average.states) {
    const RingPlan& ring = plan.rings[state.ring()];
    const Field& field = plan.field_of(state.ring());
    const int bars = average.is_collapsed ? 0 : state.bar_count();
    shapes.push_back({state.name, "cells of " + field.name, &ring.layout, state.rule, ring.slot_type, bars, field.space,
                      false, state.has_own_weights(), state.aliases});
  }
  if (!average.is_collapsed) return shapes;
  for (const StatePlan& state : average.states) {
    shapes.push_back({"pooled " + state.name, "pool of " + plan.field_of(state.ring()).name, &state.shown, state.rule,
                      kernels::Type::float64, state.bar_count(), MemorySpace::host, true, state.has_own_weights(),
                      state.aliases});
    for (StatePlan::Alias& alias : shapes.back().aliases) alias.state.insert(0, "pooled ");
  }
  return shapes;
}

}  // namespace fieldfold::plugin
