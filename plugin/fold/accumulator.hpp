// The state of one bin of one window, and the tape of samples that wait to be folded into it.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "plugin/base/devices.hpp"
#include "plugin/fold/error_bars.hpp"
#include "plugin/fold/ring.hpp"
#include "plugin/fold/rule_state.hpp"
#include "plugin/time/windows.hpp"

namespace fieldfold::plugin {

/// What is known of an accumulator's error bars as a whole.
struct BarBooks {
  Batches batches;
  Verdicts verdicts;
};

/// What is known of an accumulator without looking at its cells. It is the same on every rank.
struct Bookkeeping : BarBooks {
  double weight = 0;  ///< The nominal weight: that of a cell that has seen every sample.
  double begin = 0;
  double end = 0;
  std::int64_t samples = 0;
  std::int64_t first_step = 0;
  std::int64_t last_step = 0;
  double phase_time = 0;  ///< The weighted mean of the samples' times within the period.
  /// For each harmonic, the weight of samples too far apart for it. The list is empty until there is such a sample.
  std::vector<double> aliased;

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

  [[nodiscard]] const Bookkeeping& books() const { return books_; }
  /// The queue of batches keeps this part of the books.
  BarBooks& bar_books() { return books_; }

  /// Adds the sample of `interval`, which lies in the rings' `slot`, to the tape.
  void add(const Action& share, const Interval& interval, int slot);
  void fold();
  void clear();
  void merge(Accumulator& later);

  /// Readies the accumulator for `finish`. Collective unless `is_shown`.
  void show();
  [[nodiscard]] bool is_shown() const { return is_pooled_ || !context_->average.is_collapsed; }
  /// Queues one component of an output, on the back end of `shown(state)`.
  void finish(const Output& output, int component, double* out) const;
  /// The state that results are read from: the plan's state of that number, or its pool.
  [[nodiscard]] const RuleState& shown(int state) const {
    return states_[states_.size() - context_->average.states.size() + state];
  }

  /// The states are numbered like the context's shapes.
  [[nodiscard]] const RuleState& state(int index) const { return states_[index]; }
  /// Replaces all samples. `load(state, plane, values)` fills in each plane, whose values are blank at first.
  void restore(const Bookkeeping& books, const std::function<void(int, int, std::span<double>)>& load);

 private:
  struct Entry {
    int slot = 0;
    kernels::Sample sample;
  };

  void fold_state(const StatePlan& plan, const RuleState& state);

  const AverageContext* context_;
  Bookkeeping books_;
  std::vector<RuleState> states_;
  std::vector<Entry> tape_;
  bool is_pooled_ = false;
};

}  // namespace fieldfold::plugin
