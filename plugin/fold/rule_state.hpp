// The memory of one state: a rule's planes, the weights, and the planes of the error bars.
#pragma once

#include <span>
#include <vector>

#include "kernels/backend.hpp"
#include "plugin/plan/state_shape.hpp"

namespace fieldfold::plugin {

class RuleState {
 public:
  RuleState(const StateShape& shape, kernels::Backend& backend, std::string_view purpose);

  [[nodiscard]] const StateShape& shape() const { return *shape_; }
  [[nodiscard]] kernels::Backend& backend() const { return *backend_; }
  [[nodiscard]] const kernels::State& view() const { return state_; }
  /// The error bar of that operand's mean.
  [[nodiscard]] kernels::Bar bar(int operand) const;

  // These copy a plane, numbered as the shape lists them, to and from float64 in host memory.
  [[nodiscard]] std::vector<double> get(int plane) const;
  void set(int plane, std::span<const double> values);

 private:
  [[nodiscard]] double* bar_plane(int position) const;
  [[nodiscard]] void* data_of(int plane) const;

  const StateShape* shape_;
  kernels::Backend* backend_;
  kernels::Buffer memory_;
  kernels::State state_;
};

}  // namespace fieldfold::plugin
