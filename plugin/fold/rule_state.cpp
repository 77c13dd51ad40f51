#include "plugin/fold/rule_state.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fieldfold::plugin {
namespace {

std::size_t bar_bytes(const StateShape& shape) {
  return sizeof(double) * shape.bar_planes() * shape.bars * kernels::padded(shape.layout->count);
}

}  // namespace

std::size_t StateShape::bytes() const { return bar_bytes(*this) + kernels::state_bytes(rule, type, layout->count); }

std::vector<std::string> StateShape::plane_names() const {
  std::vector<std::string> names;
  names.reserve(kernels::plane_count(rule.sums));
  const int means = kernels::mean_count(rule.sums);
  for (int plane = 0; plane < kernels::plane_count(rule.sums); ++plane) {
    names.push_back(plane < means ? fmt::format("mean{}", plane) : fmt::format("sum{}", plane - means));
  }
  names.emplace_back("weight");
  if (rule.extrema) names.insert(names.end(), {"min", "max"});
  for (int bar = 0; bar < bars; ++bar) {
    names.insert(names.end(), {fmt::format("previous{}", bar), fmt::format("spread{}", bar)});
    if (has_own_weights) names.insert(names.end(), {fmt::format("previous_weight{}", bar), fmt::format("span{}", bar)});
  }
  return names;
}

std::vector<StateShape> state_shapes(const Plan& plan, const AveragePlan& average) {
  std::vector<StateShape> shapes;
  for (const StatePlan& state : average.states) {
    const RingPlan& ring = plan.rings[state.ring()];
    const Field& field = plan.field_of(state.ring());
    const int bars = average.is_collapsed ? 0 : static_cast<int>(state.bars.size());
    shapes.push_back({state.name, "cells of " + field.name, &ring.layout, state.rule, ring.slot_type, bars,
                      field.on_device, false, state.has_own_weights(), state.aliases});
  }
  if (!average.is_collapsed) return shapes;
  for (const StatePlan& state : average.states) {
    shapes.push_back({"pooled " + state.name, "pool of " + plan.field_of(state.ring()).name, &state.shown, state.rule,
                      kernels::Type::float64, static_cast<int>(state.bars.size()), false, true, state.has_own_weights(),
                      state.aliases});
    for (StatePlan::Alias& alias : shapes.back().aliases) alias.state.insert(0, "pooled ");
  }
  return shapes;
}

RuleState::RuleState(const StateShape& shape, kernels::Backend& backend, std::string_view purpose)
    : shape_(&shape),
      backend_(&backend),
      memory_(backend.allocate(shape.bytes(), kernels::Placement::state, purpose)),
      state_(kernels::lay_out_state(shape.rule, shape.type, shape.layout->count, memory_.get() + bar_bytes(shape))),
      bars_(reinterpret_cast<double*>(memory_.get())) {
  backend.run(kernels::Clear{state_});
}

RuleState::Bar RuleState::bar(int index) const {
  const std::int64_t stride = kernels::padded(state_.count);
  double* first = bars_ + stride * shape_->bar_planes() * index;
  if (!shape_->has_own_weights) return {first, first + stride};
  return {first, first + stride, first + 2 * stride, first + 3 * stride};
}

RuleState::Plane RuleState::locate(int plane) const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::int64_t stride = kernels::padded(state_.count);
  if (plane < weights_plane()) return {state_.sums + plane * stride, kernels::Type::float64, 0.0};
  if (plane == weights_plane()) return {state_.weights, kernels::Type::float64, -0.0};
  int rest = plane - weights_plane() - 1;
  if (state_.rule.extrema) {
    if (rest == 0) return {state_.extrema, state_.type, infinity};
    if (rest == 1)
      return {static_cast<std::byte*>(state_.extrema) + stride * kernels::size_of(state_.type), state_.type, -infinity};
    rest -= 2;
  }
  return {bars_ + rest * stride, kernels::Type::float64, rest % shape_->bar_planes() == 0 ? std::nan("") : 0.0};
}

std::vector<double> RuleState::get(int plane) const {
  if (state_.count == 0) return {};
  const Plane from = locate(plane);
  const auto download = [&]<class T>(std::vector<T> values) {
    backend_->download(values.data(), from.data, values.size() * sizeof(T), *backend_->record());
    return values;
  };
  if (from.type == kernels::Type::float64) return download(std::vector<double>(state_.count));
  const auto narrow = download(std::vector<float>(state_.count));
  return {narrow.begin(), narrow.end()};
}

void RuleState::set(int plane, std::span<const double> values) {
  if (values.empty()) return;
  const Plane to = locate(plane);
  if (to.type == kernels::Type::float64) {
    backend_->upload(to.data, values.data(), values.size_bytes());
  } else {
    const std::vector<float> narrow(values.begin(), values.end());
    backend_->upload(to.data, narrow.data(), narrow.size() * sizeof(float));
  }
  if (plane == weights_plane()) {
    const std::int32_t irregular =
        std::ranges::any_of(values, [](double weight) { return std::signbit(weight); }) ? 1 : 0;
    backend_->upload(state_.irregular, &irregular, sizeof irregular);
  }
}

std::vector<double> RuleState::blank(int plane) const {
  std::vector<double> values(state_.count, locate(plane).blank);
  return values;
}

}  // namespace fieldfold::plugin
