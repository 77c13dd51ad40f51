#include "plugin/time/clock.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "plugin/base/error.hpp"

namespace fieldfold::plugin {
namespace {

/// Times within this share of a step are one time, rounded in two ways.
constexpr double same_time = 1e-9;
/// A time within this share of a step from the sum of the dts is as good as that sum, and is what the user expects to
/// read.
constexpr double same_as_sum = 1e-6;

/// How far a clock that shows both times may be from the truth: by half a unit of the last digit that they need, of
/// which there are at least six, or of a float32 if they fit one.
double rounding_of(double first, double second) {
  constexpr int least_digits = 6;
  constexpr int most_digits = std::numeric_limits<double>::digits10;
  const double size = std::max(std::abs(first), std::abs(second));
  if (size == 0) return 0;
  int digits = least_digits;
  bool fits_float32 = size < std::numeric_limits<float>::max();
  for (const double time : {first, second}) {
    // The text is d.ddde+xx.
    std::array<char, 32> text{};
    std::to_chars(text.begin(), text.end(), std::abs(time), std::chars_format::scientific, most_digits - 1);
    digits = std::max(digits, static_cast<int>(std::string_view(text.data(), most_digits + 1).find_last_not_of('0')));
    fits_float32 = fits_float32 && std::abs(static_cast<float>(time) - time) <= 0x1p-50 * size;
  }
  const double decimal = 0.5 * std::pow(10.0, std::floor(std::log10(size)) + 1 - digits);
  return std::max(decimal, fits_float32 ? std::ldexp(1.0, std::ilogb(size) - std::numeric_limits<float>::digits) : 0);
}

/// Two rounded times differ by less than twice the rounding more than the true ones. An exact clock of few digits that
/// has skipped a step is off by just that much, and must not pass.
bool is_rounding_error(double error, double rounding) { return std::abs(error) < 2 * rounding * (1 - same_as_sum); }

/// A tie is off by just the rounding.
bool rounds_to(double exact, double shown, double rounding) {
  return std::abs(shown - exact) <= rounding * (1 + same_as_sum);
}

double steps_between(const Mark& mark, const fieldfold_step& step) {
  return static_cast<double>(step.number) - static_cast<double>(mark.number);
}

}  // namespace

void check_clock(const fieldfold_step& step) {
  constexpr std::uint64_t known = FIELDFOLD_STEP_NO_DT | FIELDFOLD_STEP_NUMBERED | FIELDFOLD_STEP_MOVED;
  if ((step.flags & ~known) != 0) refuse("the step has flags that only a newer fieldfold knows");
  if (!std::isfinite(step.time)) refuse("time is {}", step.time);
  if (has_dt(step) && !(std::isfinite(step.dt) && step.dt >= 0)) refuse("dt is {} at time {}", step.dt, step.time);
}

bool Clock::is_continued_by(const fieldfold_step& step) const {
  if (!is_set || !has_dt(step) || step.dt == 0) return false;
  const double elapsed = step.time - latest.time;
  if (std::abs(elapsed - step.dt) <= edge_tolerance * step.dt) return true;
  const bool is_next = is_numbered(step) && latest.is_numbered && step.number > latest.number;
  if (elapsed <= 0 && !is_next) return false;
  const double rounding = rounding_of(step.time, latest.time);
  return is_rounding_error(elapsed - step.dt, rounding) || rounds_to(time + step.dt, step.time, rounding) ||
         (elapsed == 0 && step.dt <= 2 * rounding);
}

bool Clock::is_repeated_by(const fieldfold_step& step) const {
  const double scale = has_dt(step) && step.dt > 0 ? std::min(step.dt, last.length) : last.length;
  return is_set && std::abs(step.time - latest.time) <= same_time * scale && !is_continued_by(step);
}

Interval Clock::interval_of(const fieldfold_step& step, bool is_continued) const {
  const std::int64_t count = last.count + 1;
  if (!is_set) return {step.time - step.dt, step.time, step.dt, count};
  if (is_continued) {
    const double sum = time + step.dt;
    double end = step.time;
    if (std::abs(end - sum) > same_as_sum * step.dt) {
      const double rounding = rounding_of(step.time, latest.time);
      if (rounds_to(sum, end, rounding)) {
        end = sum;
      } else if (rounding > edge_tolerance * step.dt) {
        // A clock that adds up rounded steps drifts from the sum. We follow it, as the solver's source terms do.
        end = std::clamp(sum, end - rounding, end + rounding);
      }
    }
    return {time, end - time < step.dt / 4 ? sum : end, step.dt, count};
  }
  const double elapsed = step.time - latest.time;
  const double length = has_dt(step) ? std::min(step.dt, elapsed) : elapsed;
  const double end = step.time > time ? step.time : time + length;
  return {length < elapsed ? std::max(time, end - length) : time, end, length, count};
}

std::optional<Interval> Clock::advance(const fieldfold_step& step) {
  const bool is_continued = is_continued_by(step);
  if (is_set && !is_continued) {
    if (is_repeated_by(step)) return std::nullopt;
    if (step.time < latest.time) {
      refuse("time has gone back from {} to {}. Call `step` only for steps that the solver has accepted", latest.time,
             step.time);
    }
  }
  if (only_sets_clock(step) || (!is_set && !has_dt(step))) {
    skip_to(end_of(step, last.length));
    return std::nullopt;
  }
  const bool has_numbers = is_numbered(step) && latest.is_numbered;
  if (!is_continued && has_dt(step) && has_numbers && step.number == latest.number &&
      std::abs(step.time - step.dt - last.begin) <= edge_tolerance * last.length) {
    refuse("step {} has come again with another dt, at time {}: call `step` only for accepted steps", step.number,
           step.time);
  }
  const Interval interval = interval_of(step, is_continued);
  if (!(interval.begin < interval.end)) refuse("dt {} is lost in rounding at time {}", step.dt, step.time);

  if (has_numbers && interval.begin == time && steps_between(latest, step) > 0) {
    stride = static_cast<std::int64_t>(std::min(steps_between(latest, step), 0x1p53));
  }
  if (interval.count == 1) {
    begin = interval.begin;
    origin = end_of(step, interval.length);
    origin.time = begin;
  }
  // The second step is the first that is sure to tell the stride.
  if (interval.count <= 2) __builtin_sub_overflow(step.number, interval.count * stride, &origin.number);
  if (interval.count > 1) lost += interval.begin - time;
  is_set = true;
  time = interval.end;
  last = interval;
  latest = end_of(step, interval.length);
  return interval;
}

double Clock::time_since(const Mark& mark, const fieldfold_step& step) const {
  const double by_time = step.time - mark.time;
  if (!has_dt(step) || step.dt == 0 || !is_numbered(step) || !mark.is_numbered) return by_time;
  const double by_number = steps_between(mark, step) / static_cast<double>(stride) * step.dt;
  // A solver may also have read a rounded time at its restart, and added an exact dt to that.
  const double began = step.time - step.dt;
  const double rounding = std::max(rounding_of(step.time, step.time), rounding_of(began, began));
  return std::abs(by_time - by_number) <= 2 * rounding ? by_number : by_time;
}

Mark Clock::beginning_of(const fieldfold_step& step) const {
  Mark mark = end_of(step, step.dt);
  mark.time -= step.dt;
  __builtin_sub_overflow(step.number, stride, &mark.number);
  return mark;
}

void Clock::skip_to(const Mark& mark) {
  if (last.count > 0) lost += std::max(mark.time - time, 0.0);
  time = is_set ? std::max(time, mark.time) : mark.time;
  latest = mark;
  is_set = true;
}

bool Clock::has_ticked(const std::optional<input::Span>& every, const Interval& earlier) const {
  if (!every) return false;
  const auto ticks = [&](const Interval& interval) {
    if (every->unit == input::Unit::steps) return std::floor(static_cast<double>(interval.count) / every->value);
    return interval.count == 0 ? 0
                               : std::floor((interval.end - begin + edge_tolerance * interval.length) / every->value);
  };
  return ticks(last) > ticks(earlier);
}

}  // namespace fieldfold::plugin
