#include "plugin/time/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "plugin/base/error.hpp"

namespace fieldfold::plugin {
namespace {

using input::Unit;

/// A bin that this many samples for each bin have all missed is as good as empty.
constexpr std::int64_t patience = 1000;

/// The first bin that no sample would fall in, if all steps were like this one.
std::optional<int> find_empty_bin(const input::Average& average, std::int64_t every, const Interval& interval) {
  const auto& [period, bins] = *average.phase;
  // All of these count steps, from the beginning of this one.
  const auto in_steps = [&](const input::Span& span, double time_offset, double step_offset) {
    return span.unit == Unit::time ? (span.value - time_offset) / interval.length : span.value - step_offset;
  };
  const double width = in_steps(period, 0, 0) / bins;
  if (static_cast<double>(every - 1) < width || !(width * bins > 1)) return std::nullopt;
  const double origin =
      average.start ? in_steps(*average.start, interval.begin, static_cast<double>(interval.count - 1)) : 0;
  const auto first = static_cast<double>((every - interval.count % every) % every);
  if (!std::isfinite(origin)) return std::nullopt;

  std::vector<char> is_met(bins);
  int met = 0;
  for (std::int64_t sample = 0; sample < patience * bins && met < bins; ++sample) {
    const double steps = first + static_cast<double>(sample) * static_cast<double>(every) - origin;
    const double begins = std::fmod(steps, width * bins) + width * bins;
    const auto last = static_cast<int>((begins + 1 - edge_tolerance) / width);
    for (auto bin = static_cast<int>((begins + edge_tolerance) / width); bin <= last; ++bin) {
      met += std::exchange(is_met[bin % bins], 1) == 0 ? 1 : 0;
    }
  }
  if (met == bins) return std::nullopt;
  return static_cast<int>(std::ranges::find(is_met, 0) - is_met.begin());
}

}  // namespace

std::optional<double> Sampler::advance(std::int64_t every, const Interval& interval) {
  if (interval.count == 1) time = interval.begin;
  if (interval.count % every != 0) return std::nullopt;
  const double before = std::exchange(distance, interval.end - std::exchange(time, interval.end));
  return std::min(before, distance);
}

bool aliases(double frequency, double spacing) { return frequency * spacing > 0.5 * (1 + edge_tolerance); }

void check_sampling(const input::Average& average, std::int64_t every, const Interval& interval) {
  const double spacing = static_cast<double>(every) * interval.length;
  for (const double frequency : average.harmonics) {
    if (!aliases(frequency, spacing)) continue;
    fail(FIELDFOLD_ERROR_CONFIG,
         "{}: the harmonic {} of '{}' is beyond half the rate of the samples, which is {:.6g} with dt {}{}",
         average.where, frequency, average.name, 0.5 / spacing, interval.length,
         every > 1 ? fmt::format(" and a `sample` every {} steps", every) : "");
  }
  if (!average.phase || every == 1) return;
  if (const auto bin = find_empty_bin(average, every, interval)) {
    fail(FIELDFOLD_ERROR_CONFIG,
         "{}: with dt {} and a `sample` every {} steps, the phase bin {} of '{}' would stay empty. Sample more often, "
         "or every so many steps as have no factor in common with those of a period",
         average.where, interval.length, every, *bin, average.name);
  }
}

}  // namespace fieldfold::plugin
