#include "plugin/fold/rule_state.hpp"

#include <algorithm>

#include "kernels/math/weights.hpp"

namespace fieldfold::plugin {

RuleState::RuleState(const StateShape& shape, kernels::Backend& backend, std::string_view purpose)
    : shape_(&shape),
      backend_(&backend),
      memory_(backend.allocate(shape.bytes(), kernels::Placement::state, purpose)),
      state_(kernels::lay_out_state(shape.rule, shape.type, shape.layout->count, memory_.get() + shape.bar_bytes())) {
  backend.run(kernels::Clear{state_});
}

double* RuleState::bar_plane(int position) const {
  return reinterpret_cast<double*>(memory_.get()) + position * kernels::padded(state_.count);
}

kernels::Bar RuleState::bar(int operand) const {
  const int first = operand * shape_->planes_per_bar();
  if (!shape_->has_own_weights) return {bar_plane(first), bar_plane(first + 1)};
  return {bar_plane(first), bar_plane(first + 1), bar_plane(first + 2), bar_plane(first + 3)};
}

void* RuleState::data_of(int plane) const {
  const int weights = shape_->weights_plane();
  if (plane < weights) return state_.planes[plane];
  return plane == weights ? state_.weights : bar_plane(plane - weights - 1);
}

std::vector<double> RuleState::get(int plane) const {
  if (state_.count == 0) return {};
  const auto download = [&]<class T>(std::vector<T> values) {
    backend_->download(values.data(), data_of(plane), values.size() * sizeof(T), *backend_->record());
    return values;
  };
  if (shape_->planes()[plane].type == kernels::Type::float64) return download(std::vector<double>(state_.count));
  const auto narrow = download(std::vector<float>(state_.count));
  return {narrow.begin(), narrow.end()};
}

void RuleState::set(int plane, std::span<const double> values) {
  if (values.empty()) return;
  if (shape_->planes()[plane].type == kernels::Type::float64) {
    backend_->upload(data_of(plane), values.data(), values.size_bytes());
  } else {
    const std::vector<float> narrow(values.begin(), values.end());
    backend_->upload(data_of(plane), narrow.data(), narrow.size() * sizeof(float));
  }
  if (plane == shape_->weights_plane()) {
    const std::int32_t irregular = std::ranges::any_of(values, kernels::is_own) ? 1 : 0;
    backend_->upload(state_.irregular, &irregular, sizeof irregular);
  }
}

}  // namespace fieldfold::plugin
