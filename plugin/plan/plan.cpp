#include "plugin/plan/plan.hpp"

#include <algorithm>
#include <set>

#include "plugin/plan/vocabulary.hpp"
#include "plugin/time/windows.hpp"

namespace fieldfold::plugin {
namespace {

using kernels::Quantity;
using kernels::Sums;
using kernels::Type;

int ring_for(Plan& plan, int field, const Box& region, int rank) {
  const auto found = std::ranges::find_if(
      plan.rings, [&](const RingPlan& ring) { return ring.field == field && ring.layout.region == region; });
  if (found != plan.rings.end()) return static_cast<int>(found - plan.rings.begin());
  const Field& bound = plan.fields.list[field];
  plan.rings.push_back(
      {field, Layout(region, plan.fields.order, bound.is_particle ? std::span<const Placed>() : bound.all, rank),
       bound.type == Type::float32 ? Type::float32 : Type::float64});
  return static_cast<int>(plan.rings.size()) - 1;
}

std::string harmonic_name(std::string_view part, std::size_t index) { return fmt::format("{}_{}", part, index); }
std::string moments_name(const std::string& field, int component) {
  return fmt::format("moments {} of {}", component, field);
}
std::string tensor_name(const std::string& field) { return "covariance of " + field; }
std::string pair_name(const std::array<std::string, 2>& pair) { return pair[0] + '_' + pair[1]; }

/// A component's mean, variance and error bar lie in the tensor or in a state of their own, as the statistics have it.
void add_aliases(StatePlan& state, const std::string& field, int component, bool is_tensor) {
  for (const std::string plane : {"mean", "sum", "previous", "spread", "previous_weight", "span"}) {
    const std::string in_tensor = plane + std::to_string(component);
    if (!is_tensor) {
      state.aliases.push_back({plane + '0', tensor_name(field), in_tensor});
    } else if (plane != "mean" && plane != "sum") {
      state.aliases.push_back({in_tensor, moments_name(field, component), plane + '0'});
    }
  }
  if (!is_tensor) state.aliases.push_back({"weight", tensor_name(field), "weight"});
}

class AveragePlanner {
 public:
  AveragePlanner(Plan& plan, const input::Config& config, const input::Average& average, int rank)
      : plan_(plan), config_(config), average_(average), rank_(rank) {
    result_.config = &average;
    result_.sample = config.sample;
    result_.is_collapsed = average.collapse != Axes{};
  }

  AveragePlan run() && {
    if (average_.weight) {
      weight_ = ring(*average_.weight);
      plan_.rings[*weight_].is_weight = true;
      if (plan_.field_of(*weight_).components > 1) reject(fmt::format("its weight {} is no scalar", *average_.weight));
    }
    for (const std::string& field : average_.fields) {
      plan_statistics(field);
      plan_harmonics(field);
    }
    for (const auto& pair : average_.covariances) plan_pair(pair);

    std::set<std::string> columns;
    for (const Output& output : result_.outputs) {
      for (const std::string& column : column_names(output.name(), output.component_names)) {
        if (!columns.insert(column).second) reject(fmt::format("two of its outputs are named {}", column));
      }
    }
    return std::move(result_);
  }

 private:
  /// Where a component's mean and second moment are kept.
  struct Moments {
    int state = 0;
    int mean = 0;
    int moment = 1;
    [[nodiscard]] int plane(int order) const { return order == 0 ? mean : moment + order - 1; }
  };

  [[noreturn]] void reject(const std::string& why) const {
    fail(FIELDFOLD_ERROR_CONFIG, "{}: the average '{}' cannot be taken: {}", average_.where, average_.name, why);
  }

  int ring(const std::string& name) {
    const int field = plan_.fields.find(name);
    const Field& bound = plan_.fields.list[field];
    if (bound.is_particle) reject(fmt::format("{} is a particle field, which has diagnostics and selections", name));
    const int index = ring_for(plan_, field, resolve_region(plan_.fields.grid, bound.on_nodes, average_).box, rank_);
    plan_.rings[index].is_folded = true;
    if (std::ranges::count(result_.rings, index) == 0) result_.rings.push_back(index);
    return index;
  }

  void check_partners(int first, int second) const {
    const Field& a = plan_.field_of(first);
    const Field& b = plan_.field_of(second);
    const auto apart = [&](std::string_view how) { reject(fmt::format("{} and {} {}", a.name, b.name, how)); };
    if (a.on_nodes != b.on_nodes) apart("are centred differently");
    if (plan_.rings[first].layout != plan_.rings[second].layout) apart("come in different boxes");
    if (a.on_device != b.on_device) apart("are in different memory spaces");
  }

  int add_state(std::string name, kernels::Rule rule, std::vector<StatePlan::Input> inputs, bool is_weighted = true) {
    StatePlan state{std::move(name), rule, std::move(inputs), is_weighted ? weight_ : std::nullopt};
    for (const StatePlan::Input& input : state.inputs) {
      check_partners(state.ring(), input.ring);
      state.has_gaps |= config_.missing.contains(plan_.field_of(input.ring).name);
    }
    if (state.weight) check_partners(state.ring(), *state.weight);
    state.region = resolve_region(plan_.fields.grid, plan_.field_of(state.ring()).on_nodes, average_);
    state.shown = plan_.rings[state.ring()].layout;
    if (result_.is_collapsed) {
      Box pooled = state.region.box;
      for (int axis = 0; axis < 3; ++axis) {
        if (state.region.collapsed[axis]) pooled.hi[axis] = pooled.lo[axis] + 1;
      }
      state.shown = Layout(pooled, c_order, std::array{Placed{rank_, pooled}}, rank_);
    }
    result_.states.push_back(std::move(state));
    return static_cast<int>(result_.states.size()) - 1;
  }

  int plan_tensor(const std::string& name, int from, int components) {
    if (components > 3) reject(fmt::format("covariance is of 2 or 3 components, and {} has {}", name, components));
    std::vector<StatePlan::Input> inputs(components);
    for (int component = 0; component < components; ++component) inputs[component] = {from, component};
    return add_state(tensor_name(name), {components == 3 ? Sums::tensor3 : Sums::tensor2}, inputs);
  }

  [[nodiscard]] static Output tensor_output(const std::string& name, int state, int components) {
    Output output{name, "covariance"};
    output.component_names = {"xx", "yy", "xy"};
    if (components == 3) output.component_names = {"xx", "yy", "zz", "xy", "yz", "xz"};
    for (int entry = 0; entry < std::ssize(output.component_names); ++entry) {
      output.components.push_back({state, Quantity::moment, components + entry});
    }
    return output;
  }

  /// The least rule that gives all the statistics of a component.
  [[nodiscard]] kernels::Rule moments_rule(bool has_tensor) const {
    kernels::Rule rule{has_error_bars(average_) ? Sums::second : Sums::mean};
    for (const std::string& name : average_.statistics) {
      if (has_tensor && name == "covariance") continue;
      const kernels::Rule needs = statistic_named(name).needs;
      rule = {std::max(rule.sums, needs.sums), rule.extrema || needs.extrema};
    }
    return rule;
  }

  void plan_statistics(const std::string& name) {
    const int from = ring(name);
    const int components = plan_.field_of(from).components;
    const bool has_tensor = components > 1 && std::ranges::count(average_.statistics, "covariance") > 0;
    const int tensor = has_tensor ? plan_tensor(name, from, components) : -1;
    const kernels::Rule rule = moments_rule(has_tensor);
    // The tensor has the means and variances too, but it leaves out a whole vector where one component is missing.
    const bool borrows = has_tensor && rule.sums != Sums::fourth && !rule.extrema && !config_.missing.contains(name);

    const auto place =
        static_cast<int>(std::ranges::count_if(average_.fields, [&](const auto& other) { return other < name; }));
    const bool has_moments = has_error_bars(average_) || std::ssize(average_.statistics) > (has_tensor ? 1 : 0);
    std::vector<Moments> moments;
    for (int component = 0; has_moments && component < components; ++component) {
      moments.push_back(borrows ? Moments{tensor, component, components + component}
                                : Moments{add_state(moments_name(name, component), rule, {{from, component}})});
      const auto [state, mean, moment] = moments.back();
      if (components > 1 && !config_.missing.contains(name))
        add_aliases(result_.states[state], name, component, borrows);
      if (has_error_bars(average_)) result_.states[state].bars.push_back({mean, moment, place});
    }

    for (const std::string& word : average_.statistics) {
      if (has_tensor && word == "covariance") {
        result_.outputs.push_back(tensor_output(name, tensor, components));
        continue;
      }
      const Statistic& statistic = statistic_named(word);
      Output output{name, word, {}, component_names(components)};
      for (int component = 0; component < components; ++component) {
        const Moments& kept = moments[component];
        Output::Component value{kept.state, statistic.quantity, kept.plane(statistic.first),
                                kept.plane(statistic.second)};
        if (statistic.quantity == Quantity::coverage && weight_) {
          value = {add_state(fmt::format("coverage {} of {}", component, name), {}, {{from, component}}, false),
                   Quantity::coverage};
        }
        output.components.push_back(value);
      }
      result_.outputs.push_back(std::move(output));
    }
  }

  void plan_harmonics(const std::string& name) {
    const int from = ring(name);
    const int components = plan_.field_of(from).components;
    const int first_sum = kernels::mean_count(Sums::harmonic);
    for (std::size_t index = 0; index < average_.harmonics.size(); ++index) {
      Output amplitude{name, harmonic_name("amplitude", index), {}, component_names(components)};
      Output phase{name, harmonic_name("phase", index), {}, component_names(components)};
      for (int component = 0; component < components; ++component) {
        const int state = add_state(fmt::format("harmonic {} of component {} of {}", index, component, name),
                                    {Sums::harmonic}, {{from, component}});
        result_.states[state].harmonic = index;
        amplitude.components.push_back({state, Quantity::amplitude, first_sum});
        phase.components.push_back({state, Quantity::phase, first_sum});
      }
      result_.outputs.push_back(std::move(amplitude));
      result_.outputs.push_back(std::move(phase));
    }
  }

  /// Every component of the first with every component of the second.
  void plan_pair(const std::array<std::string, 2>& pair) {
    const std::array from{ring(pair[0]), ring(pair[1])};
    const int rows = plan_.field_of(from[0]).components;
    const int columns = plan_.field_of(from[1]).components;
    Output output{pair_name(pair), "covariance", {}, component_names(rows * columns)};
    for (int entry = 0; entry < rows * columns; ++entry) {
      const int state = add_state(fmt::format("cross {} of {}", entry, output.field), {Sums::cross},
                                  {{from[0], entry / columns}, {from[1], entry % columns}});
      output.components.push_back({state, Quantity::moment, kernels::mean_count(Sums::cross)});
    }
    result_.outputs.push_back(std::move(output));
  }

  Plan& plan_;
  const input::Config& config_;
  const input::Average& average_;
  int rank_;
  std::optional<int> weight_;
  AveragePlan result_;
};

/// A fold reads one type, so a float32 field that meets another type in some state is stashed as float64.
void widen_partners(Plan& plan) {
  const auto widen = [&](const StatePlan& state) {
    std::vector<Type*> types;
    for (const StatePlan::Input& input : state.inputs) types.push_back(&plan.rings[input.ring].slot_type);
    if (state.weight) types.push_back(&plan.rings[*state.weight].slot_type);
    if (std::ranges::all_of(types, [&](const Type* type) { return *type == *types[0]; })) return false;
    for (Type* type : types) *type = Type::float64;
    return true;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (const AveragePlan& average : plan.averages) changed |= std::ranges::any_of(average.states, widen);
  }
}

}  // namespace

int AveragePlan::frame_count() const { return config->window ? pane_count(*config) + 1 : 1; }

Plan::Plan(const input::Config& config, Fields surveyed, int rank) : fields(std::move(surveyed)) {
  for (const input::Diagnostics& diagnostics : config.diagnostics) {
    const int field = fields.find(diagnostics.field);
    const int ring = ring_for(*this, field, fields.grid.box(fields.list[field].on_nodes), rank);
    for (const std::string& name : diagnostics.names) {
      rings[ring].reduce = std::max(rings[ring].reduce, diagnostic_named(name).needs);
    }
  }
  for (const input::Average& average : config.averages) {
    averages.push_back(AveragePlanner(*this, config, average, rank).run());
  }
  widen_partners(*this);
}

std::vector<std::array<std::string, 2>> result_names(const input::Average& average) {
  std::vector<std::array<std::string, 2>> names;
  for (const std::string& field : average.fields) {
    for (const std::string& statistic : average.statistics) names.push_back({field, statistic});
    for (std::size_t index = 0; index < average.harmonics.size(); ++index) {
      names.push_back({field, harmonic_name("amplitude", index)});
      names.push_back({field, harmonic_name("phase", index)});
    }
  }
  for (const auto& pair : average.covariances) names.push_back({pair_name(pair), "covariance"});
  return names;
}

}  // namespace fieldfold::plugin
