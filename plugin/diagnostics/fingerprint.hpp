// A few sums of what a step reads anyway, by which the same step can be told from another.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plugin/time/clock.hpp"

namespace fieldfold::plugin {

/// The sums of one component of a field over a region, or the counts of a selection, at the latest step that read it.
struct Fingerprint {
  std::string name;
  std::int64_t step = 0;  ///< The clock's count, or zero before any.
  Mark mark;
  /// Whether the sums are the diagnostics', so that the square is weighted and some values may not count.
  bool has_volumes = false;
  std::int64_t count = 0;
  double sum = 0;
  double square = 0;
  double min = 0;
  double max = 0;

  /// Whether another order of summation can explain the difference.
  [[nodiscard]] bool agrees_with(const Fingerprint& other) const;

  void members(auto&& visit) {
    visit("name", name);
    visit("step", step);
    visit("mark", mark);
    visit("has_volumes", has_volumes);
    visit("count", count);
    visit("sum", sum);
    visit("square", square);
    visit("min", min);
    visit("max", max);
  }
};

using Fingerprints = std::vector<Fingerprint>;

/// The name of the first of `found` that contradicts its namesake among `expected`, or nothing.
std::string first_difference(const Fingerprints& expected, const Fingerprints& found);

}  // namespace fieldfold::plugin
