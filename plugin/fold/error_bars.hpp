// Standard errors of time means from batches that grow, and the decision that a mean has converged.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "input/config.hpp"
#include "kernels/jobs.hpp"

namespace fieldfold::plugin {

/// If the running mean moves by d while the weight goes from n to n + L, then d^2 n (n + L) / L estimates the variance
/// constant. The *spread* is the sum of those estimates, each weighted by its L.
struct Batches {
  std::int64_t count = 0;
  double first_weight = 0;
  double last_weight = 0;

  /// Ends a batch, and returns the factor of d^2 in the spread.
  double end(double weight);
  /// What turns the spread into the squared standard error.
  [[nodiscard]] double scale(double weight) const { return 1 / (last_weight - first_weight) / weight; }
  /// A short run gives a falsely small error, so the run must span enough correlation times.
  [[nodiscard]] bool can_trust(double squared_error, double variance) const;

  void members(auto&& visit) {
    visit("count", count);
    visit("first_weight", first_weight);
    visit("last_weight", last_weight);
  }
};

/// How each of an average's fields stood at the ends of the latest batches.
struct Verdicts {
  struct Verdict {
    bool is_trusted = false;
    double error = 0;  ///< The error and the mean are both the rms over the cells.
    double mean = 0;

    void members(auto&& visit) {
      visit("is_trusted", is_trusted);
      visit("error", error);
      visit("mean", mean);
    }
  };
  struct Batch {
    std::int64_t step = 0;        ///< The step that ended the batch.
    std::vector<Verdict> fields;  ///< The verdicts on the fields, in the order of their names.

    void members(auto&& visit) {
      visit("step", step);
      visit("fields", fields);
    }
  };
  std::vector<Batch> latest;

  /// Each `spread` is the sum of the squared standard errors.
  void add(std::int64_t step, const Batches& batches, std::span<const kernels::BatchSums> fields);
  [[nodiscard]] bool trusts(int field) const { return !latest.empty() && latest.back().fields[field].is_trusted; }
  /// Whether the verdicts met the bound up to that step, which is at most two exchanges before the latest batch.
  [[nodiscard]] bool meet(const input::Bound& bound, std::int64_t last_step) const;

  void members(auto&& visit) { visit("latest", latest); }
};

/// The time mean of one number, with its error bar.
struct RunningMean {
  double weight = 0;
  double mean = 0;
  double moment = 0;
  double previous = 0;
  double spread = 0;
  Batches batches;

  void add(double value, double its_weight);
  /// Both are NaN while they are not known.
  [[nodiscard]] double value() const;
  [[nodiscard]] double standard_error() const;

  void members(auto&& visit) {
    visit("weight", weight);
    visit("mean", mean);
    visit("moment", moment);
    visit("previous", previous);
    visit("spread", spread);
    visit("batches", batches);
  }
};

}  // namespace fieldfold::plugin
