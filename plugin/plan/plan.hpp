// The configuration, resolved to planes of state.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "input/config.hpp"
#include "kernels/jobs.hpp"
#include "plugin/space/fields.hpp"
#include "plugin/space/layout.hpp"

namespace fieldfold::plugin {

/// The part of a field that something reads. Averages over the same part share it, and with it one ring.
struct RingPlan {
  int field = 0;
  Layout layout;
  kernels::Type slot_type = kernels::Type::float64;
  kernels::Reduce reduce = kernels::Reduce::check;
  bool is_folded = false;
  bool is_weight = false;

  [[nodiscard]] bool has_diagnostics() const { return reduce != kernels::Reduce::check; }
};

/// One rule applied to some components: the unit of folding.
struct StatePlan {
  struct Input {
    int ring = 0;
    int component = 0;
  };
  /// An error bar for one of its means.
  struct Bar {
    int mean = 0;
    int moment = 0;
    int field = 0;  ///< Among the average's, in the order of their names.
  };
  /// Where a checkpoint has one of its planes, if the average had other statistics then.
  struct Alias {
    std::string plane;
    std::string state;
    std::string its_plane;
  };
  std::string name;  ///< In checkpoints, so it never changes.
  kernels::Rule rule;
  std::vector<Input> inputs;
  std::optional<int> weight;            ///< A ring.
  std::optional<std::size_t> harmonic;  ///< Which of the average's it fits.
  std::vector<Alias> aliases;
  bool has_gaps = false;
  std::vector<Bar> bars;
  Region region;
  Layout shown;  ///< Of its results: its ring's or, if it is collapsed, one box that every rank holds.

  [[nodiscard]] bool has_own_weights() const { return has_gaps || weight; }
  [[nodiscard]] int ring() const { return inputs.front().ring; }
};

/// One array of results.
struct Output {
  struct Component {
    int state = 0;
    kernels::Quantity quantity = kernels::Quantity::mean;
    int first = 0;  ///< For a standard error, the bar.
    int second = 0;
  };
  std::string field;
  std::string statistic;
  std::vector<Component> components;
  std::vector<std::string> component_names;

  [[nodiscard]] std::string name() const { return field + '_' + statistic; }
};

struct AveragePlan {
  const input::Average* config = nullptr;
  std::vector<StatePlan> states;
  std::vector<Output> outputs;
  std::vector<int> rings;
  bool is_collapsed = false;
  std::int64_t sample = 1;  ///< It takes every so many steps.

  /// Sets of bins: one for each pane and, with a repeating window, one for the latest result.
  [[nodiscard]] int frame_count() const;
  [[nodiscard]] const StatePlan& state_of(const Output& output) const {
    return states[output.components.front().state];
  }
};

struct Plan {
  Plan(const input::Config& config, Fields surveyed, int rank);

  [[nodiscard]] const Field& field_of(int ring) const { return fields.list[rings[ring].field]; }

  Fields fields;
  std::vector<RingPlan> rings;
  std::vector<AveragePlan> averages;
};

/// The field and the statistic of each of an average's results.
std::vector<std::array<std::string, 2>> result_names(const input::Average& average);

}  // namespace fieldfold::plugin
