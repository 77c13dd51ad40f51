#include "tests/support/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <sstream>

namespace fieldfold::test {
namespace {

using Real = long double;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Converts between time and a count of steps, which may have a fraction.
class Clock {
 public:
  explicit Clock(const std::vector<Tick>& ticks) : ticks_(ticks) {}

  [[nodiscard]] double time_of(double steps) const {
    if (steps > static_cast<double>(ticks_.size())) return infinity;
    const double whole = std::max(std::ceil(steps), 1.0);
    const Tick& tick = ticks_[static_cast<std::size_t>(whole) - 1];
    return tick.time - (whole - steps) * tick.dt;
  }
  [[nodiscard]] double time_of(const Span& moment) const {
    return moment.in_steps ? time_of(moment.value) : moment.value;
  }
  [[nodiscard]] double steps_at(double time) const {
    double steps = 0;
    for (const Tick& tick : ticks_) steps += std::clamp((time - tick.time) / tick.dt + 1, 0.0, 1.0);
    return steps;
  }
  /// The time that lies `amount`, in the unit of `span`, after `time`.
  [[nodiscard]] double after(double time, const Span& span, double amount) const {
    return span.in_steps ? time_of(steps_at(time) + amount) : time + amount;
  }

 private:
  const std::vector<Tick>& ticks_;
};

struct Interval {
  double begin = 0;
  double end = 0;
};

Interval overlap(const Interval& a, const Interval& b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

/// What the result covers at `now`: the latest finished window, or all the time since `start`.
Interval covered(const Clock& clock, const Recipe& recipe, double start, double now) {
  const Interval active{start, recipe.end ? clock.time_of(*recipe.end) : infinity};
  if (!recipe.length) return overlap(active, {start, now});
  const Span every = recipe.every.value_or(*recipe.length);
  Interval latest;
  for (int k = 1;; ++k) {
    const Interval window = overlap(active, {clock.after(start, every, k * every.value - recipe.length->value),
                                             clock.after(start, every, k * every.value)});
    if (window.end > now || window.begin >= window.end) return latest;
    // A window in which `sample` takes no step has no result.
    const double first_step = std::floor(clock.steps_at(window.begin)) + 1;
    if (clock.time_of(std::ceil(first_step / recipe.sample) * recipe.sample - 1) < window.end) latest = window;
    if (window.end == active.end) return latest;
  }
}

/// A step's weight in one result.
struct Share {
  int step = 0;
  Real weight = 0;
};

std::vector<Share> shares(const Problem& problem, const Recipe& recipe, int steps, int bin) {
  const Clock clock(problem.ticks);
  const double start = clock.time_of(recipe.start.value_or(in_steps(0)));
  const double now = clock.time_of(steps);
  if (start >= now) return {};
  const Interval whole = covered(clock, recipe, start, now);

  std::vector<Interval> parts;
  if (!recipe.period) parts.push_back(whole);
  for (int n = bin; recipe.period; n += recipe.bins) {
    const auto edge = [&](int k) { return clock.after(start, *recipe.period, recipe.period->value * k / recipe.bins); };
    if (edge(n) >= whole.end) break;
    parts.push_back(overlap(whole, {edge(n), edge(n + 1)}));
  }

  const auto fading = [&](const Interval& piece) -> Real {
    if (!recipe.decay) return 1;
    const auto age = [&](double time) -> Real {
      const double span = recipe.decay->in_steps ? clock.steps_at(whole.end) - clock.steps_at(time) : whole.end - time;
      return span / recipe.decay->value;
    };
    return (std::exp(-age(piece.end)) - std::exp(-age(piece.begin))) / (age(piece.begin) - age(piece.end));
  };

  const auto weight_in = [&](int step, const Interval& part) -> Real {
    const Interval piece = overlap(part, {clock.time_of(step - 1), clock.time_of(step)});
    const Real unit = recipe.equal_weights ? problem.ticks[step - 1].dt : 1;
    return piece.end > piece.begin ? (piece.end - piece.begin) / unit * fading(piece) : 0;
  };
  // The stretch between two edges of windows that holds the moment just after that time.
  const auto pane_at = [&](double time) {
    Interval pane = whole;
    for (int k = 1; recipe.every; ++k) {
      const double edge = clock.after(start, *recipe.every, k * recipe.every->value);
      if (edge > time) return overlap(pane, {pane.begin, edge});
      pane.begin = std::max(pane.begin, edge);
    }
    return pane;
  };

  std::vector<Share> shares;
  for (int step = recipe.sample; step <= steps; step += recipe.sample) {
    // The steps that were passed over count in the pane in which this one begins, and in its own bins.
    const Interval own{clock.time_of(step - 1), clock.time_of(step)};
    const Interval pane = pane_at(own.begin);
    const Interval head = overlap(own, pane);
    Real passed = 0;
    for (int other = step - recipe.sample + 1; other < step; ++other) passed += weight_in(other, pane);
    Real weight = 0;
    for (const Interval& part : parts) {
      const Interval piece = overlap(part, head);
      weight += weight_in(step, part);
      if (piece.end > piece.begin) weight += passed * (piece.end - piece.begin) / (head.end - head.begin);
    }
    if (weight > 0) shares.push_back({step, weight});
  }
  return shares;
}

/// The indices that a region keeps: from the first up to, but without, the second.
std::array<Index, 2> kept(const Problem& problem, const Recipe& recipe, const Field& field) {
  Index lo{};
  Index hi = problem.extent(field);
  for (int axis = 0; axis < problem.grid.dimensions(); ++axis) {
    const Cut& cut = recipe.region[axis];
    const auto at = [&](std::int64_t i) { return problem.position(field, axis, i); };
    if (cut.kind == Cut::range) {
      while (lo[axis] < hi[axis] && at(lo[axis]) < cut.low) ++lo[axis];
      while (lo[axis] < hi[axis] && at(hi[axis] - 1) > cut.high) --hi[axis];
    } else if (cut.kind != Cut::all) {
      const double middle = (problem.grid.edge(axis, 0) + problem.grid.edge(axis, problem.grid.cells[axis])) / 2;
      const double wanted = cut.kind == Cut::at ? cut.low : middle;
      for (std::int64_t i = 1; i < hi[axis]; ++i) {
        if (std::abs(at(i) - wanted) < std::abs(at(lo[axis]) - wanted)) lo[axis] = i;
      }
      hi[axis] = lo[axis] + 1;
    }
  }
  return {lo, hi};
}

struct Sample {
  Real x = 0;
  Real y = 0;  ///< The other side of a covariance.
  Real weight = 0;
  Real time = 0;
};

/// All the samples behind one value of a result.
class Pool {
 public:
  void add(const Sample& sample, Real duration, bool valid) {
    duration_ += duration;
    if (valid) valid_duration_ += duration;
    if (valid && sample.weight > 0) samples_.push_back(sample);
  }

  [[nodiscard]] Expected statistic(const std::string& name, const std::vector<double>& harmonics) const {
    if (name == "coverage") return within(valid_duration_ / duration_, 1e-12);
    if (samples_.empty()) return {not_a_number, 0};

    // The sums are taken about the first sample, so that a constant signal has a variance of exactly 0.
    const Sample& first = samples_[0];
    const Real mean = first.x + average([&](const Sample& s) { return s.x - first.x; });
    const Real mean_y = first.y + average([&](const Sample& s) { return s.y - first.y; });
    const auto moment = [&](int order) { return average([&](const Sample& s) { return power(s.x - mean, order); }); };
    const Real variance = moment(2);
    const auto [least, most] = std::minmax_element(samples_.begin(), samples_.end(),
                                                   [](const Sample& a, const Sample& b) { return a.x < b.x; });
    // One rounding of the running mean, and what that does to a deviation from it.
    const Real rounding = 1e-15 * std::max(std::abs(least->x), std::abs(most->x));
    const Real blur = 1e-12 * std::sqrt(variance) + 10 * rounding;
    const auto first_time_of = [&](Real x) {
      Real earliest = HUGE_VAL;
      for (const Sample& s : samples_) earliest = s.x == x ? std::min(earliest, s.time) : earliest;
      return earliest;
    };

    if (name == "min") return within(least->x, 0);
    if (name == "max") return within(most->x, 0);
    if (name == "time_of_min") return within(first_time_of(least->x), 1e-12);
    if (name == "time_of_max") return within(first_time_of(most->x), 1e-12);
    if (name == "mean") return within(mean, blur);
    if (name == "rms") return within(std::sqrt(mean * mean + variance), blur);
    if (name == "std") return within(std::sqrt(variance), blur);
    if (name == "variance") return within(variance, 2 * blur * std::sqrt(variance));
    if (name == "covariance") {
      const Real square_y = average([](const Sample& s) { return s.y * s.y; });
      return within(average([&](const Sample& s) { return (s.x - mean) * (s.y - mean_y); }),
                    2 * blur * std::sqrt(square_y));
    }
    if (name == "skewness" || name == "kurtosis") {
      const int order = name == "skewness" ? 3 : 4;
      if (variance == 0) return {not_a_number, 0};
      const Real value = moment(order) / power(std::sqrt(variance), order);
      return within(value, 10 * (1 + std::abs(value)) * blur / std::sqrt(variance));
    }

    const Real omega = 2 * std::numbers::pi_v<Real> * harmonics.at(std::stoul(name.substr(name.find('_') + 1)));
    // The normal equations of the fit of a cos + b sin, with the constant eliminated.
    const Real mean_cosine = average([&](const Sample& s) { return std::cos(omega * s.time); });
    const Real mean_sine = average([&](const Sample& s) { return std::sin(omega * s.time); });
    const auto cosine = [&](const Sample& s) { return std::cos(omega * s.time) - mean_cosine; };
    const auto sine = [&](const Sample& s) { return std::sin(omega * s.time) - mean_sine; };
    const auto value = [&](const Sample& s) { return s.x - mean; };
    const auto product = [&](auto f, auto g) { return average([&](const Sample& s) { return f(s) * g(s); }); };
    const Real determinant = product(cosine, cosine) * product(sine, sine) - power(product(cosine, sine), 2);
    if (determinant < 1e-13) return {not_a_number, 0};
    if (determinant < 1e-10) return {0, infinity};
    const Real real =
        (product(value, cosine) * product(sine, sine) - product(value, sine) * product(cosine, sine)) / determinant;
    const Real imaginary =
        (product(value, cosine) * product(cosine, sine) - product(value, sine) * product(cosine, cosine)) / determinant;
    // Over whole periods the determinant is 1/4. Errors grow as it falls.
    const Real error = blur / determinant;
    if (name.starts_with("amplitude")) return within(std::hypot(real, imaginary), error);
    const bool on_the_branch_cut = real <= error && std::abs(imaginary) <= error;
    return within(std::atan2(imaginary, real), on_the_branch_cut ? infinity : error / std::hypot(real, imaginary));
  }

 private:
  static Expected within(Real value, Real tolerance) {
    return {static_cast<double>(value), static_cast<double>(tolerance)};
  }
  static Real power(Real base, int order) { return order == 0 ? 1 : base * power(base, order - 1); }

  template <class Term>
  [[nodiscard]] Real average(Term term) const {
    Real sum = 0;
    Real weight = 0;
    for (const Sample& sample : samples_) {
      sum += sample.weight * term(sample);
      weight += sample.weight;
    }
    return sum / weight;
  }

  std::vector<Sample> samples_;
  Real duration_ = 0;
  Real valid_duration_ = 0;
};

using ComponentPairs = std::vector<std::array<int, 2>>;

ComponentPairs all_pairs(const Field& first, const Field& second) {
  ComponentPairs pairs;
  for (int i = 0; i < first.components; ++i) {
    for (int j = 0; j < second.components; ++j) pairs.push_back({i, j});
  }
  return pairs;
}

ComponentPairs own_pairs(const Field& field, const std::string& statistic) {
  if (statistic == "covariance" && field.components == 3) return {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}};
  ComponentPairs pairs;
  for (int i = 0; i < field.components; ++i) pairs.push_back({i, i});
  return pairs;
}

std::vector<Expected> expected_values(const Problem& problem, const Recipe& recipe, const std::vector<Share>& shares,
                                      const Field& first, const Field& second, const ComponentPairs& pairs,
                                      const std::string& statistic) {
  const auto is_valid = [&](const Field& field, double value) {
    return std::isfinite(value) && !(field.name == "x" && value == recipe.missing);
  };
  const auto gather = [&](const Index& lo, const Index& hi, const std::array<int, 2>& components) {
    Pool pool;
    for_each_index(lo, hi, [&](const Index& index) {
      Real volume = 1;
      for (int axis = 0; axis < 3; ++axis)
        volume *= recipe.collapse[axis] ? problem.width(first, axis, index[axis]) : 1;
      for (const auto& [step, share] : shares) {
        const double x = problem.value(first, step, index, components[0]);
        const double y = problem.value(second, step, index, components[1]);
        const double weight = recipe.weight ? problem.value(problem.field(*recipe.weight), step, index, 0) : 1;
        pool.add({x, y, share * volume * weight, problem.ticks[step - 1].time}, share * volume,
                 is_valid(first, x) && is_valid(second, y) && std::isfinite(weight) && weight >= 0);
      }
    });
    return pool;
  };

  const std::array<Index, 2> region = kept(problem, recipe, first);
  Index result_hi = region[1];
  for (int axis = 0; axis < 3; ++axis) {
    if (recipe.collapse[axis]) result_hi[axis] = region[0][axis] + 1;
  }
  std::vector<Expected> values;
  for_each_index(region[0], result_hi, [&](const Index& lo) {
    Index hi{};
    for (int axis = 0; axis < 3; ++axis) hi[axis] = recipe.collapse[axis] ? region[1][axis] : lo[axis] + 1;
    for (const auto& pair : pairs) values.push_back(gather(lo, hi, pair).statistic(statistic, recipe.harmonics));
  });
  return values;
}

}  // namespace

Expectations expected_results(const Problem& problem, const Recipe& recipe, int steps) {
  std::vector<std::string> statistics = recipe.statistics;
  for (std::size_t n = 0; n < recipe.harmonics.size(); ++n) {
    statistics.insert(statistics.end(), {"amplitude_" + std::to_string(n), "phase_" + std::to_string(n)});
  }
  Expectations expectations;
  for (int bin = 0; bin < recipe.bins; ++bin) {
    const std::vector<Share> weights = shares(problem, recipe, steps, bin);
    if (weights.empty()) continue;
    for (const std::string& name : recipe.fields) {
      const Field& field = problem.field(name);
      for (const std::string& statistic : statistics) {
        expectations[result_key("a", name, statistic, bin)] =
            expected_values(problem, recipe, weights, field, field, own_pairs(field, statistic), statistic);
      }
    }
    for (const auto& names : recipe.covariances) {
      const Field& first = problem.field(names[0]);
      const Field& second = problem.field(names[1]);
      expectations[result_key("a", names[0] + "_" + names[1], "covariance", bin)] =
          expected_values(problem, recipe, weights, first, second, all_pairs(first, second), "covariance");
    }
  }
  return expectations;
}

Reduction expected_reduction(const Problem& problem, const Field& field, int step, int component) {
  Reduction reduction{.min = infinity, .max = -infinity};
  Real sum = 0;
  Real volumes = 0;
  Real integral = 0;
  Real squares = 0;
  for_each_index({}, problem.extent(field), [&](const Index& index) {
    Real volume = 1;
    std::array<double, 3> position{};
    for (int axis = 0; axis < problem.grid.dimensions(); ++axis) {
      volume *= problem.width(field, axis, index[axis]);
      position[axis] = problem.position(field, axis, index[axis]);
    }
    const double value = problem.value(field, step, index, component);
    if (volume == 0 || !std::isfinite(value)) return;
    if (value < reduction.min) reduction.argmin = position;
    if (value > reduction.max) reduction.argmax = position;
    reduction.min = std::min(reduction.min, value);
    reduction.max = std::max(reduction.max, value);
    ++reduction.count;
    sum += value;
    volumes += volume;
    integral += volume * value;
    squares += volume * value * value;
  });
  reduction.sum = static_cast<double>(sum);
  reduction.mean = static_cast<double>(integral / volumes);
  reduction.rms = static_cast<double>(std::sqrt(squares / volumes));
  reduction.integral = static_cast<double>(integral);
  return reduction;
}

std::string difference(const Results& results, const Expectations& expectations) {
  for (const auto& [key, values] : results) {
    // A phase bin that has had no sample yet may be NaN in place of absent.
    const bool blank = std::all_of(values.begin(), values.end(), [](double value) { return std::isnan(value); });
    if (!expectations.contains(key) && !blank) return key + " should have no samples";
  }
  for (const auto& [key, expected] : expectations) {
    if (!results.contains(key)) return key + " has no samples";
    const Values& values = results.at(key);
    if (values.size() != expected.size()) {
      return key + " has " + std::to_string(values.size()) + " values, not " + std::to_string(expected.size());
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto [value, tolerance] = expected[i];
      if (tolerance == infinity) continue;
      if (std::isnan(value) ? std::isnan(values[i]) : std::abs(values[i] - value) <= tolerance) continue;
      std::ostringstream text;
      text.precision(17);
      text << key << '[' << i << "] is " << values[i] << ", not " << value << " within " << tolerance;
      return text.str();
    }
  }
  return {};
}

}  // namespace fieldfold::test
