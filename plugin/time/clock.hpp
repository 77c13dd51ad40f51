// Turns the solver's times into the intervals that its samples stand for.
#pragma once

#include <cstdint>
#include <optional>

#include "fieldfold/fieldfold.h"
#include "input/config.hpp"

namespace fieldfold::plugin {

/// An edge within this share of a step from the step's start or end is moved there, so that a rounded clock leaks no
/// sample.
inline constexpr double edge_tolerance = 1e-3;

struct Interval {
  double begin = 0;
  double end = 0;
  double length = 0;       ///< The solver's dt where that fits, since it is more exact than the difference.
  std::int64_t count = 0;  ///< The number of steps so far, including this one.

  void members(auto&& visit) {
    visit("begin", begin);
    visit("end", end);
    visit("length", length);
    visit("count", count);
  }
};

/// A moment of the run, as the solver named it.
struct Mark {
  double time = 0;
  double length = 0;  ///< The length of the step beside it.
  std::int64_t number = 0;
  bool is_numbered = false;

  void members(auto&& visit) {
    visit("time", time);
    visit("length", length);
    visit("number", number);
    visit("is_numbered", is_numbered);
  }
};

/// A solver's time may be a float32 or have six digits. The clock then runs on the sum of the dts, which is finer.
struct Clock {
  bool is_set = false;
  double time = 0;
  double begin = 0;         ///< The beginning of the first interval.
  double lost = 0;          ///< The time since then that no interval covers.
  Interval last;            ///< The latest interval. Its `count` is zero before the first.
  Mark origin;              ///< What the solver called `begin`.
  Mark latest;              ///< What the solver called `time`.
  std::int64_t stride = 1;  ///< By how much the solver's step numbers rise.

  /// Moves the clock on, and returns the step's interval if it has one.
  std::optional<Interval> advance(const fieldfold_step& step);
  /// Whether the step begins where the latest ended, as far as the rounding of its time tells.
  [[nodiscard]] bool is_continued_by(const fieldfold_step& step) const;
  /// Whether the call is the latest step again.
  [[nodiscard]] bool is_repeated_by(const fieldfold_step& step) const;
  /// How long after the mark the step ends. Within the rounding of its time the step numbers decide.
  [[nodiscard]] double time_since(const Mark& mark, const fieldfold_step& step) const;
  /// The mean length of the intervals.
  [[nodiscard]] double usual_step() const { return (time - begin - lost) / static_cast<double>(last.count); }
  /// Where a step with a dt begins.
  [[nodiscard]] Mark beginning_of(const fieldfold_step& step) const;
  /// Leaves out the time up to the mark.
  void skip_to(const Mark& mark);
  /// Whether a multiple of `every`, counted from the beginning, has passed since `earlier`.
  [[nodiscard]] bool has_ticked(const std::optional<input::Span>& every, const Interval& earlier) const;

  void members(auto&& visit) {
    visit("is_set", is_set);
    visit("time", time);
    visit("begin", begin);
    visit("lost", lost);
    visit("last", last);
    visit("origin", origin);
    visit("latest", latest);
    visit("stride", stride);
  }

 private:
  [[nodiscard]] Interval interval_of(const fieldfold_step& step, bool is_continued) const;
};

inline bool has_dt(const fieldfold_step& step) { return (step.flags & FIELDFOLD_STEP_NO_DT) == 0; }
inline bool only_sets_clock(const fieldfold_step& step) { return has_dt(step) && step.dt == 0; }
inline bool is_numbered(const fieldfold_step& step) {
  return step.number != 0 || (step.flags & FIELDFOLD_STEP_NUMBERED) != 0;
}
inline Mark end_of(const fieldfold_step& step, double length) {
  return {step.time, length, step.number, is_numbered(step)};
}

/// Refuses a time, a dt or flags that no clock could take.
void check_clock(const fieldfold_step& step);

}  // namespace fieldfold::plugin
