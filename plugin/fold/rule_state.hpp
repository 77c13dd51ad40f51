// One rule's planes of state.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/backend.hpp"
#include "plugin/plan/plan.hpp"

namespace fieldfold::plugin {

struct StateShape {
  std::string name;
  std::string layout_name;
  const Layout* layout = nullptr;
  kernels::Rule rule;
  kernels::Type type = kernels::Type::float64;
  int bars = 0;
  bool on_device = false;
  bool is_pooled = false;        ///< Then every rank holds the same values.
  bool has_own_weights = false;  ///< Its cells' weights differ by design, so its bars must follow each cell's.
  std::vector<StatePlan::Alias> aliases;

  [[nodiscard]] int bar_planes() const { return has_own_weights ? 4 : 2; }
  [[nodiscard]] std::size_t bytes() const;
  /// Checkpoints find planes by these, so they never change.
  [[nodiscard]] std::vector<std::string> plane_names() const;
};

/// One for each of the average's states. If it is collapsed, as many again for their pools.
std::vector<StateShape> state_shapes(const Plan& plan, const AveragePlan& average);

class RuleState {
 public:
  RuleState(const StateShape& shape, kernels::Backend& backend, std::string_view purpose);

  [[nodiscard]] const StateShape& shape() const { return *shape_; }
  [[nodiscard]] kernels::Backend& backend() const { return *backend_; }
  [[nodiscard]] const kernels::State& view() const { return state_; }
  /// The planes of one error bar. The last two are null unless the cells have weights of their own.
  struct Bar {
    double* previous = nullptr;
    double* spread = nullptr;
    double* previous_weight = nullptr;
    double* span = nullptr;
  };
  [[nodiscard]] Bar bar(int index) const;

  // The planes as float64 in host memory, numbered like their names: the sums, the weights, the extrema, the bars.
  [[nodiscard]] int weights_plane() const { return kernels::plane_count(state_.rule.sums); }
  [[nodiscard]] std::vector<double> get(int plane) const;
  void set(int plane, std::span<const double> values);
  /// A plane of cells that have seen no sample.
  [[nodiscard]] std::vector<double> blank(int plane) const;

 private:
  struct Plane {
    void* data;
    kernels::Type type;
    double blank;
  };
  [[nodiscard]] Plane locate(int plane) const;

  const StateShape* shape_;
  kernels::Backend* backend_;
  kernels::Buffer memory_;
  kernels::State state_;
  double* bars_;
};

}  // namespace fieldfold::plugin
