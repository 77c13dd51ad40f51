// The state of one bin of one window, and the tape of samples that wait to be folded into it.
#pragma once

#include <span>
#include <vector>

#include "plugin/base/devices.hpp"
#include "plugin/fold/error_bars.hpp"
#include "plugin/fold/ring.hpp"
#include "plugin/fold/rule_state.hpp"
#include "plugin/time/windows.hpp"

namespace fieldfold::plugin {

/// What the host knows of an accumulator. The same on every rank.
struct Bookkeeping {
  double weight = 0;  ///< Of a cell that has seen every sample.
  double begin = 0;
  double end = 0;
  std::int64_t samples = 0;
  std::int64_t first_step = 0;
  std::int64_t last_step = 0;
  Batches batches;
  Verdicts verdicts;
  double phase_time = 0;        ///< The weighted mean of the samples' own.
  std::vector<double> aliased;  ///< For each harmonic, the weight of samples too far apart for it. Empty without any.

  [[nodiscard]] bool empty() const { return samples == 0; }
  /// Covers `later` too. A step that both have a part of counts once.
  void extend(const Bookkeeping& later);
  /// Whether enough of the samples are dense enough for that harmonic.
  [[nodiscard]] bool resolves(std::size_t harmonic) const;

  void members(auto&& visit) {
    visit("weight", weight);
    visit("begin", begin);
    visit("end", end);
    visit("samples", samples);
    visit("first_step", first_step);
    visit("last_step", last_step);
    visit("batches", batches);
    visit("verdicts", verdicts);
    visit("phase_time", phase_time);
    visit("aliased", aliased);
  }
};

/// What the accumulators of one average share.
struct AverageContext {
  const Plan& plan;
  const AveragePlan& average;
  std::span<Ring> rings;
  Devices& devices;
  Ranks& ranks;
  std::vector<StateShape> shapes = state_shapes(plan, average);
};

class Accumulator {
 public:
  explicit Accumulator(const AverageContext& context);

  /// The sample is that of `interval`, and lies in the rings' `slot`.
  void add(const Action& share, const Interval& interval, int slot);
  void fold();
  void clear();
  void merge(Accumulator& later);

  /// Readies it for `finish`. Collective unless `is_shown`.
  void show();
  [[nodiscard]] bool is_shown() const { return is_pooled_ || !context_->average.is_collapsed; }
  /// Queues one component of a result, on the back end of `shown(component.state)`.
  void finish(const Output::Component& component, double* out) const;
  [[nodiscard]] const RuleState& shown(int state) const {
    return states[states.size() - context_->average.states.size() + state];
  }

  Bookkeeping books;
  std::vector<RuleState> states;  ///< Like the workshop's shapes.

 private:
  struct Entry {
    int slot = 0;
    double time = 0;
    kernels::Sample sample;
  };

  void fold_state(const StatePlan& plan, const RuleState& state);

  const AverageContext* context_;
  std::vector<Entry> tape_;
  bool is_pooled_ = false;
};

}  // namespace fieldfold::plugin
