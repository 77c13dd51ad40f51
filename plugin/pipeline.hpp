// All that exists once the first step has shown the fields, and the order in which a step goes through it.
#pragma once

#include <chrono>
#include <deque>
#include <vector>

#include "plugin/diagnostics/recorder.hpp"
#include "plugin/diagnostics/selector.hpp"
#include "plugin/fold/engine.hpp"
#include "plugin/results/result_files.hpp"
#include "plugin/space/geometry.hpp"

namespace fieldfold::plugin {

/// All but `load` and those that are const are collective, and `step` is when its agenda says so.
class Pipeline {
 public:
  /// `old_state` is the memory of a run whose boxes move into this one. The rings are still to be allocated.
  Pipeline(Context& context, Fields fields, const fieldfold_step& step, double old_state = 0);

  /// Marks the output directory as that of a run under way. Until then the run touches no file.
  void begin_writing(const Clock& clock);

  /// Checks the arrays and makes room. Changes no result.
  void load(const fieldfold_step& step, const StepActions& due);
  void step(const StepRecord& row, const StepActions& due, TimeState& time_state);
  /// Folds every tape, and takes the diagnostics, verdicts and selections of every step so far.
  void settle(TimeState& time_state);
  /// Settles, and returns once every file is written or has failed.
  void drain(TimeState& time_state);
  /// Frees all but the state of a drained run.
  void shrink();
  /// Continues a drained run that had other boxes.
  void inherit(Pipeline& old);

  /// Writes the last results and the summary, and returns whether all is written. If not it can be repeated, and until
  /// the state `is_saved` it leaves that as it is.
  bool close(const Clock& clock, bool is_saved);
  /// Readies all results, so that reading one afterwards needs no other rank.
  void show_all();

  [[nodiscard]] bool has_converged(const Clock& clock);

  /// Of a settled run. The root's are complete.
  [[nodiscard]] Fingerprints fingerprints() const;
  /// The name of one of those that the step contradicts, or nothing. The run is settled, and takes nothing of the step.
  std::string find_difference(const fieldfold_step& step, const Fingerprints& expected);

  Engine engine;
  DiagnosticsRecorder recorder;
  std::deque<Selector> selectors;
  std::vector<std::shared_ptr<ResultFiles>> files;  ///< For each average, unless they are not written.
  Geometry geometry;
  std::vector<std::array<double, 2>> gaps;
  Fingerprints earlier_fingerprints;  ///< From before this run, or these boxes.

 private:
  void collect_all(TimeState& time_state);
  void publish(std::size_t average);
  void pass_on_warning(Average& average) const;
  void write_summary(const Clock& clock, bool closed = false);

  Context& context_;
  SnapshotMemory snapshots_;
  bool is_writing_ = false;
  std::vector<std::optional<output::Stamp>> closing_;  ///< For each average, the result that only close has caused.
  std::chrono::steady_clock::time_point reported_ = std::chrono::steady_clock::now();
};

}  // namespace fieldfold::plugin
