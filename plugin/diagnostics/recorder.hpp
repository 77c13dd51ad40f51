// The diagnostics as they arrive: their exchange between ranks, their table, and the errors and decisions that follow.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "output/summary.hpp"
#include "plugin/base/context.hpp"
#include "plugin/diagnostics/columns.hpp"
#include "plugin/diagnostics/fingerprint.hpp"
#include "plugin/diagnostics/steady.hpp"
#include "plugin/fold/error_bars.hpp"
#include "plugin/fold/ring.hpp"
#include "plugin/time/time_state.hpp"

namespace fieldfold::plugin {

/// A step that has been taken.
struct StepRecord {
  Interval interval;
  std::int64_t number = 0;  ///< The host's.
  Mark mark;
};

/// One column over all steps so far.
struct History {
  std::string name;
  output::Number latest = std::numeric_limits<double>::quiet_NaN();
  double total = 0;
  double total_error = 0;       ///< What rounding has taken from it.
  std::int64_t exact_high = 0;  ///< The total of an integer column, in two halves.
  std::uint64_t exact_low = 0;
  RunningMean mean;

  [[nodiscard]] __int128_t exact() const { return __int128_t{exact_high} * (__int128_t{1} << 64) + exact_low; }

  void members(auto&& visit) {
    visit("name", name);
    visit("latest", latest);
    visit("total", total);
    visit("total_error", total_error);
    visit("exact_high", exact_high);
    visit("exact_low", exact_low);
    visit("mean", mean);
  }
};

class DiagnosticsRecorder {
 public:
  DiagnosticsRecorder(Context& context, const Plan& plan, std::span<Ring> rings);

  /// After the rings have queued that step.
  void record(const StepRecord& row) { recorded_.push_back(row); }
  /// Asks the back ends for the totals of the recorded steps. `collect` must have had those before.
  void gather();
  /// Waits for the gathered steps and acts on them. Collective.
  void collect(std::span<Windows> windows);
  /// The fingerprints of the one step that the rings have queued, which counts for nothing else. Collective.
  Fingerprints probe();
  /// Hands the rows so far to the writer.
  void write_rows();

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  [[nodiscard]] output::Summary::Diagnostic summary(std::size_t column) const;
  /// For each component of each ring.
  [[nodiscard]] const Fingerprints& fingerprints() const { return fingerprints_; }
  [[nodiscard]] int field_of(std::size_t fingerprint) const { return plan_.rings[channels_[fingerprint].ring].field; }

  /// Continues the columns of the same names. The others start fresh.
  void resume(std::span<const History> saved);

  std::vector<History> histories;         ///< For each column.
  std::vector<SteadyDetector> detectors;  ///< For each average.

 private:
  struct Measure {
    kernels::Totals totals;
    std::int64_t length;  ///< Of a particle field, by which the next rank's indices are shifted.
  };
  struct Channel {
    int ring;
    int component;
  };

  void request_totals();
  /// Waits for the totals of that many steps, and adds up those of all ranks.
  void measure(int steps);
  /// Of the channels that the step has read.
  void update(Fingerprints& fingerprints, int step, const StepRecord& row) const;
  void merge(std::vector<Measure>& into, std::vector<Measure>& later) const;
  void check(const StepRecord& row, std::span<const Measure> measures);
  void tabulate(const StepRecord& row, std::span<const Measure> measures);
  void decide(const StepRecord& row, std::span<Windows> windows);

  Context& context_;
  const Plan& plan_;
  std::span<Ring> rings_;
  std::vector<Channel> channels_;
  std::vector<int> first_channel_;  ///< Of each ring.
  Fingerprints fingerprints_;
  std::vector<Column> columns_;
  std::vector<int> watched_;  ///< For each average, the column whose steadiness starts it, or -1.

  std::vector<StepRecord> recorded_;
  std::vector<StepRecord> gathered_;
  kernels::EventPtr arrival_;
  std::vector<Measure> measures_;
  std::vector<output::Number> unwritten_;
  bool has_warned_of_drops_ = false;
};

}  // namespace fieldfold::plugin
