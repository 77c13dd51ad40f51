// One average of the YAML: its panes and bins, and which of them make the result.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "output/dataset.hpp"
#include "plugin/fold/batch_queue.hpp"

namespace fieldfold::plugin {

class Average {
 public:
  /// A frame is one accumulator for each phase bin.
  struct Frames {
    std::int64_t live = 0;
    std::int64_t shown = 0;
    double window_end = 0;      ///< Of the shown frame, with a repeating window.
    bool is_unwritten = false;  ///< The live frame has samples that no file has.

    void members(auto&& visit) {
      visit("live", live);
      visit("shown", shown);
      visit("window_end", window_end);
      visit("is_unwritten", is_unwritten);
    }
  };

  Average(const Plan& plan, const AveragePlan& average, std::span<Ring> rings, Devices& devices, Ranks& ranks);

  [[nodiscard]] const AveragePlan& plan() const { return context_->average; }
  [[nodiscard]] const input::Average& config() const { return *context_->average.config; }
  [[nodiscard]] const std::vector<StateShape>& shapes() const { return context_->shapes; }

  // These two say whether there is a result to write.
  bool apply(const Action& action, const Interval& interval, int slot);
  /// For an average without repeating windows.
  bool claim_unwritten();

  /// Makes the unfinished window the result. That spends the panes of a sliding one, so no checkpoint may follow.
  void cut_short();
  /// Makes the latest finished window the result again, if there is one.
  void return_to_finished();
  /// What the user should know of a result that the samples cannot give. Each is told once.
  std::string pop_warning() { return std::exchange(warning_, {}); }

  void fold();
  /// Forgets all samples.
  void clear();
  /// Takes the verdicts on the batches of its error bars, up to that step. Collective.
  void judge(std::int64_t last_step) { batches_.judge_until(last_step); }

  /// Readies the result for reading. Collective unless `is_shown`.
  void show();
  [[nodiscard]] bool is_shown() const;
  [[nodiscard]] const Accumulator& shown(int bin) const { return accumulators[shown_frame() * bins_ + bin]; }
  /// Of the result or one of its bins. Nothing without samples, but for a bin that `sample` has left empty.
  [[nodiscard]] std::optional<output::Stamp> stamp(std::optional<int> bin = {}) const;
  /// By the batches up to that step.
  [[nodiscard]] bool has_converged(std::int64_t last_step) const;

  Frames frames;
  std::vector<Accumulator> accumulators;  ///< Frame after frame.
  /// Error bars were added at a restart, so the second moment lacks the samples before that and gives no statistic.
  bool lacks_variance = false;

 private:
  struct Unfinished {
    std::int64_t frame;
    double end;
  };

  [[nodiscard]] std::int64_t shown_frame() const { return unfinished_ ? unfinished_->frame : frames.shown; }
  /// Whether the result spans a period, so that only `sample` can have left a bin of it empty.
  [[nodiscard]] bool may_skip_bins(const output::Stamp& whole, std::int64_t steps) const;
  void watch_harmonics(const Bookkeeping& books);
  void watch_bins();
  std::span<Accumulator> frame(std::int64_t index) { return std::span(accumulators).subspan(index * bins_, bins_); }
  void end_window(double time);

  std::unique_ptr<const AverageContext> context_;
  BatchQueue batches_;
  int bins_;
  int panes_;
  std::optional<Unfinished> unfinished_;
  std::string warning_;
  bool has_warned_of_harmonics_ = false;
  bool has_warned_of_bins_ = false;
};

}  // namespace fieldfold::plugin
