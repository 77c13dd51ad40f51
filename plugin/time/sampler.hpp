// Which steps the averages sample, and whether those are dense enough for phase bins and harmonics.
#pragma once

#include <cstdint>
#include <optional>

#include "input/config.hpp"
#include "plugin/time/clock.hpp"

namespace fieldfold::plugin {

struct Sampler {
  double time = 0;      ///< The time of the latest sample.
  double distance = 0;  ///< The distance between that sample and the one before, or zero.

  /// Returns the spacing of the samples around the step, or nothing if the step is passed over. The spacing is the
  /// lesser of two distances in a row, since one gap or one long step aliases nothing.
  std::optional<double> advance(std::int64_t every, const Interval& interval);

  void members(auto&& visit) {
    visit("time", time);
    visit("distance", distance);
  }
};

/// Whether samples that far apart would take the frequency for another.
bool aliases(double frequency, double spacing);

/// Refuses an average that every Nth of steps like this one cannot give.
void check_sampling(const input::Average& average, std::int64_t every, const Interval& interval);

}  // namespace fieldfold::plugin
