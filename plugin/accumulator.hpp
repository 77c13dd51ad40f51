// The state of one bin of one window, and the tape of samples that wait to be folded into it.
#pragma once

#include <span>
#include <vector>

#include "plugin/devices.hpp"
#include "plugin/error_bars.hpp"
#include "plugin/schedule.hpp"
#include "plugin/source.hpp"
#include "plugin/term.hpp"

namespace fieldfold::plugin {

/// What the host knows of an accumulator. The same on every rank.
struct Tally {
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
  void extend(const Tally& later);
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
struct Workshop {
  const Plan& plan;
  const AveragePlan& average;
  std::span<Source> sources;
  Devices& devices;
  Ranks& ranks;
  std::vector<TermShape> shapes = term_shapes(plan, average);
};

class Accumulator {
 public:
  explicit Accumulator(const Workshop& shop);

  /// The sample is that of `interval`, and lies in the sources' `slot`.
  void add(const Event& share, const Interval& interval, int slot);
  void fold();
  void clear();
  void merge(Accumulator& later);

  /// Readies it for `finish`. Collective unless `is_shown`.
  void show();
  [[nodiscard]] bool is_shown() const { return is_pooled_ || !shop_->average.is_collapsed; }
  /// Queues one component of a result, on the back end of `shown(component.term)`.
  void finish(const Output::Component& component, double* out) const;
  [[nodiscard]] const Term& shown(int term) const { return terms[terms.size() - shop_->average.terms.size() + term]; }

  Tally tally;
  std::vector<Term> terms;  ///< Like the workshop's shapes.

 private:
  struct Entry {
    int slot = 0;
    double time = 0;
    kernels::Sample sample;
  };

  void fold_term(const TermPlan& plan, const Term& term);

  const Workshop* shop_;
  std::vector<Entry> tape_;
  bool is_pooled_ = false;
};

}  // namespace fieldfold::plugin
