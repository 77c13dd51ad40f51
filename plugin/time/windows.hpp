// One average's start, end, windows, phases and batches. It sees no array.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "input/config.hpp"
#include "plugin/time/clock.hpp"

namespace fieldfold::plugin {

/// What happens to an average, in the order of time.
struct Action {
  enum class Kind {
    add,         ///< The sample joins a bin, for the time from `begin` to `end`.
    end_batch,   ///< A batch of a bin's error bars ends.
    end_window,  ///< A window ends at `end`, or a pane if the window slides.
    end,         ///< An average without repeating windows ends.
  };
  Kind kind = Kind::add;
  int bin = 0;
  double weight = 0;
  double fade = 1;
  double begin = 0;
  double end = 0;
  double phase_time = 0;  ///< The sample's own time, from the beginning of its bin's period and in that period's unit.
  double spacing = 0;     ///< The spacing of the samples around this one.
};

/// A batch ends once the weight has grown by this factor.
inline constexpr double batch_growth = 1.07;

int bin_count(const input::Average& average);
/// How many periods a window spans; 1 unless it slides.
int pane_count(const input::Average& average);

struct Windows {
  struct Bin {
    double weight = 0;
    double batch_weight = 0;  ///< The weight when the bin's last batch ended.
    double aged_to = 0;       ///< How far `decay` has faded the weight, in the decay's unit.

    void members(auto&& visit) {
      visit("weight", weight);
      visit("batch_weight", batch_weight);
      visit("aged_to", aged_to);
    }
  };

  /// The steps that `sample` has passed over in the current window, whose weight the next sample gets.
  struct Skipped {
    double weight = 0;
    double begin = 0;
    double aged_to = 0;

    void members(auto&& visit) {
      visit("weight", weight);
      visit("begin", begin);
      visit("aged_to", aged_to);
    }
  };

  bool has_started = false;
  bool has_ended = false;
  std::int64_t steady_after = -1;  ///< The step after which a steady start falls, once that is decided.
  double origin_time = 0;          ///< Where windows and phases are laid out from.
  double origin_step = 0;
  std::int64_t window = 0;  ///< The current window and the current phase bin, both counted from the origin.
  std::int64_t phase = 0;
  bool is_open = false;           ///< Whether a window that is only the last part of its period has begun.
  std::int64_t windows_owed = 0;  ///< How many more ends of a period give a result, even with no more samples.
  std::vector<Bin> bins;
  Skipped skipped;

  /// Refuses an interval that the average would cut into too many parts, or too finely for the clock.
  void check_edges(const input::Average& average, const Interval& interval) const;
  /// Appends what the interval brings about. Only a step that is sampled has a `spacing`.
  void advance(const input::Average& average, const Interval& interval, std::optional<double> spacing,
               std::vector<Action>& actions);

  void members(auto&& visit) {
    visit("has_started", has_started);
    visit("has_ended", has_ended);
    visit("steady_after", steady_after);
    visit("origin_time", origin_time);
    visit("origin_step", origin_step);
    visit("window", window);
    visit("phase", phase);
    visit("is_open", is_open);
    visit("windows_owed", windows_owed);
    visit("bins", bins);
    visit("skipped", skipped);
  }
};

/// Ends the batch of each bin that `actions` add to and that has grown enough. Call it once for each step.
void end_batches(Windows& windows, std::vector<Action>& actions);

}  // namespace fieldfold::plugin
