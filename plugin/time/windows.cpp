#include "plugin/time/windows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "plugin/base/error.hpp"

namespace fieldfold::plugin {
namespace {

using input::Span;
using input::Unit;

constexpr double max_edges = 1000;
constexpr double never = std::numeric_limits<double>::infinity();

/// Walks through one interval from edge to edge. A place in it is a fraction: 0 at its beginning, 1 at its end.
class Walk {
 public:
  Walk(Windows& windows, const input::Average& average, const Interval& interval, std::optional<double> spacing,
       std::vector<Action>& actions)
      : windows_(windows), average_(average), interval_(interval), spacing_(spacing), actions_(actions) {}

  void run() {
    if (!windows_.has_started && !start()) return;
    skip_gap();
    const double end = average_.end ? place(*average_.end) : never;
    while (true) {
      const double window = average_.window ? place(window_edge()) : never;
      const double phase = average_.phase ? place(phase_edge()) : never;
      const double next = std::min({end, window, phase});
      add_until(std::min(next, 1.0), std::min({end, window, 1.0}));
      if (next > 1) return;
      if (window == next && !(next == 0 && has_passed_end(window_edge()))) {
        pass_window_edge(next);
      } else if (end == next) {
        return finish(next);
      } else {
        ++windows_.phase;
      }
    }
  }

 private:
  [[nodiscard]] double step_begin() const { return static_cast<double>(interval_.count - 1); }
  [[nodiscard]] double origin(Unit unit) const {
    return unit == Unit::time ? windows_.origin_time : windows_.origin_step;
  }

  /// An edge that lies in the past is at 0.
  [[nodiscard]] double place(const Span& edge) const {
    const double fraction = edge.unit == Unit::time ? (edge.value - interval_.begin) / (interval_.end - interval_.begin)
                                                    : edge.value - step_begin();
    if (fraction <= edge_tolerance) return 0;
    return std::abs(fraction - 1) <= edge_tolerance ? 1 : fraction;
  }

  [[nodiscard]] double coordinate(double place, Unit unit) const {
    if (unit == Unit::steps) return step_begin() + place;
    return place == 1 ? interval_.end : interval_.begin + place * (interval_.end - interval_.begin);
  }

  /// When an edge at that place is said to have happened.
  [[nodiscard]] double stamp(const Span& edge, double place) const {
    return edge.unit == Unit::time && place < 1 ? edge.value : coordinate(place, Unit::time);
  }

  /// Tells apart two edges that a gap has both put at 0.
  [[nodiscard]] bool has_passed_end(const Span& edge) const {
    return average_.end && average_.end->unit == edge.unit && edge.value > average_.end->value &&
           place(*average_.end) == 0;
  }

  bool start() {
    std::optional<Span> start = average_.start;
    if (average_.steady) {
      if (windows_.steady_after < 0) return false;
      start = Span{static_cast<double>(windows_.steady_after), Unit::steps};
    }
    at_ = start ? place(*start) : 0;
    if (at_ > 1) return false;
    windows_.has_started = true;
    windows_.origin_time = start && start->unit == Unit::time ? start->value : coordinate(at_, Unit::time);
    windows_.origin_step = start && start->unit == Unit::steps ? start->value : step_begin() + std::floor(at_);
    windows_.bins.assign(bin_count(average_), {});
    return true;
  }

  /// How many whole periods lie between the origin and the interval.
  [[nodiscard]] std::int64_t periods_before(double period, Unit unit) const {
    return static_cast<std::int64_t>(std::clamp((coordinate(0, unit) - origin(unit)) / period, 0.0, 0x1p62));
  }

  /// Jumps over whole periods, so that a long gap, or a start long ago, costs no more than a short one.
  void skip_gap() {
    if (const auto& phase = average_.phase) {
      windows_.phase = std::max(windows_.phase, periods_before(phase->period.value / phase->bins, phase->period.unit));
    }
    if (const auto& window = average_.window; window && windows_.windows_owed == 0) {
      const std::int64_t passed = periods_before(window->every.value, window->every.unit);
      if (passed <= windows_.window) return;
      windows_.is_open = false;
      windows_.skipped = {};
      windows_.window = passed;
    }
  }

  [[nodiscard]] bool is_waiting() const {
    return average_.window && average_.window->length.value < average_.window->every.value && !windows_.is_open;
  }

  [[nodiscard]] Span window_edge() const {
    const auto& [length, every] = *average_.window;
    const double closes = origin(every.unit) + static_cast<double>(windows_.window + 1) * every.value;
    return {is_waiting() ? closes - length.value : closes, every.unit};
  }

  [[nodiscard]] Span phase_edge() const {
    const auto& [period, bins] = *average_.phase;
    return {origin(period.unit) + static_cast<double>(windows_.phase + 1) * period.value / bins, period.unit};
  }

  void pass_window_edge(double place) {
    windows_.skipped = {};
    if (is_waiting()) {
      windows_.is_open = true;
      return;
    }
    end_window(stamp(window_edge(), place));
    windows_.is_open = false;
    ++windows_.window;
    skip_gap();
  }

  void end_window(double time) {
    if (windows_.windows_owed == 0) return;
    --windows_.windows_owed;
    std::ranges::fill(windows_.bins, Windows::Bin{});
    actions_.push_back({.kind = Action::Kind::end_window, .end = time});
  }

  void finish(double place) {
    windows_.has_ended = true;
    if (!average_.window) {
      actions_.push_back({.kind = Action::Kind::end});
    } else if (has_window_moved()) {
      end_window(stamp(*average_.end, place));
    }
  }

  /// Steps that `sample` has passed over move a sliding window too.
  [[nodiscard]] bool has_window_moved() const {
    return windows_.skipped.weight > 0 ||
           std::ranges::any_of(windows_.bins, [](const auto& bin) { return bin.weight > 0; });
  }

  /// What is left at `place` of a weight that was last faded at `aged_to`.
  [[nodiscard]] double fade_since(double aged_to, double from, double place) const {
    const auto& decay = average_.decay;
    return decay ? std::exp(-(ages(from, place) + (coordinate(from, decay->unit) - aged_to) / decay->value)) : 1;
  }

  [[nodiscard]] double ages(double from, double place) const {
    const auto& decay = average_.decay;
    return decay ? (place - from) * (decay->unit == Unit::time ? interval_.length : 1) / decay->value : 0;
  }

  /// The step's part in the current window ends at `limit`.
  void add_until(double place, double limit) {
    const double from = at_;
    if (place <= from) return;
    at_ = place;
    if (is_waiting()) return;

    double weight = (place - from) * (average_.equal_weights ? 1 : interval_.length);
    if (const double age = ages(from, place); age > 0) weight *= -std::expm1(-age) / age;
    const double aged_to = average_.decay ? coordinate(place, average_.decay->unit) : 0;
    Windows::Skipped& skipped = windows_.skipped;
    const double begin = skipped.weight > 0 ? skipped.begin : coordinate(from, Unit::time);
    if (skipped.weight > 0) skipped.weight *= fade_since(skipped.aged_to, from, place);
    skipped.aged_to = aged_to;
    if (!spacing_) {
      skipped.weight += weight;
      skipped.begin = begin;
      return;
    }
    // The bins that the step itself lies in share the weight of those passed over, as they share its own.
    const double inherited = skipped.weight * ((place - from) / (limit - from));
    skipped.weight -= inherited;

    Action share{.bin = static_cast<int>(windows_.phase % bin_count(average_)),
                 .weight = weight + inherited,
                 .begin = begin,
                 .end = coordinate(place, Unit::time),
                 .spacing = *spacing_};
    if (const auto& phase = average_.phase) {
      const std::int64_t cycles = windows_.phase / phase->bins;
      const auto [period, unit] = phase->period;
      share.phase_time = coordinate(1, unit) - origin(unit) - static_cast<double>(cycles) * period;
    }
    Windows::Bin& bin = windows_.bins[share.bin];
    share.fade = bin.weight > 0 ? fade_since(bin.aged_to, from, place) : std::exp(-ages(from, place));
    bin.aged_to = aged_to;
    if (!(share.weight > 0)) return;
    bin.weight = bin.weight * share.fade + share.weight;
    windows_.windows_owed = pane_count(average_);
    actions_.push_back(share);
  }

  Windows& windows_;
  const input::Average& average_;
  const Interval& interval_;
  std::optional<double> spacing_;
  std::vector<Action>& actions_;
  double at_ = 0;
};

}  // namespace

int bin_count(const input::Average& average) { return average.phase ? average.phase->bins : 1; }

int pane_count(const input::Average& average) {
  if (!average.window) return 1;
  return std::max(1, static_cast<int>(std::lround(average.window->length.value / average.window->every.value)));
}

void Windows::check_edges(const input::Average& average, const Interval& interval) const {
  if (has_ended || (!average.window && !average.phase)) return;
  double origin = has_started ? origin_time : 0;
  double from = interval.begin;
  double to = interval.end;
  const auto count = static_cast<double>(interval.count);
  if (const auto& start = average.start) {
    if (start->unit == Unit::steps && count <= start->value) return;
    if (start->unit == Unit::time) from = std::max(from, start->value);
    if (start->unit == Unit::time && !has_started) origin = start->value;
  }
  if (const auto& end = average.end) {
    if (end->unit == Unit::steps && count > end->value) return;
    if (end->unit == Unit::time) to = std::min(to, end->value);
  }
  if (to <= from) return;
  const auto periods = [&](const Span& period) { return (period.unit == Unit::time ? to - from : 1) / period.value; };
  double edges = 0;
  if (const auto& window = average.window) {
    edges += periods(window->every) * (window->length.value < window->every.value ? 2 : 1);
  }
  if (average.phase) edges += periods(average.phase->period) * average.phase->bins;
  if (edges > max_edges + edge_tolerance) {
    refuse(
        "the step to time {} crosses {:.6g} window or phase edges of '{}'; the most is {}. Is dt in the YAML's unit?",
        interval.end, std::ceil(edges), average.name, max_edges);
  }

  const double reach = std::max({std::abs(origin), std::abs(from), std::abs(to)});
  const auto check_spacing = [&](const Span& period, int parts) {
    if (period.unit == Unit::steps || period.value / parts > reach * std::numeric_limits<double>::epsilon()) return;
    refuse("the edges of '{}', {} apart, are lost in rounding at a time or a start as large as {}", average.name,
           period.value / parts, reach);
  };
  if (average.window) check_spacing(average.window->every, 1);
  if (average.phase) check_spacing(average.phase->period, average.phase->bins);
}

void Windows::advance(const input::Average& average, const Interval& interval, std::optional<double> spacing,
                      std::vector<Action>& actions) {
  if (!has_ended) Walk(*this, average, interval, spacing, actions).run();
}

void end_batches(Windows& windows, std::vector<Action>& actions) {
  const bool ends = !actions.empty() && actions.back().kind == Action::Kind::end;
  if (ends) actions.pop_back();
  for (std::size_t i = 0, count = actions.size(); i < count; ++i) {
    if (actions[i].kind != Action::Kind::add) continue;
    Windows::Bin& bin = windows.bins[actions[i].bin];
    if (bin.weight <= batch_growth * bin.batch_weight) continue;
    bin.batch_weight = bin.weight;
    actions.push_back({.kind = Action::Kind::end_batch, .bin = actions[i].bin});
  }
  if (ends) actions.push_back({.kind = Action::Kind::end});
}

}  // namespace fieldfold::plugin
