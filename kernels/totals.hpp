// What is reduced over a field's cells at each step.
#pragma once

#include <cstdint>
#include <limits>

#include "kernels/types.hpp"

namespace fieldfold::kernels {

/// How much of Totals is wanted. Members beyond the level are unspecified.
enum class Reduce {
  check,      ///< The fault and a fingerprint: the count, sum, square and extrema, of boxes without `widths`.
  values,     ///< Every member but the two positions of the extrema.
  positions,  ///< Every member.
};

enum class Fault : std::int32_t { none, nan, infinite, negative };

inline constexpr std::int64_t nowhere = std::numeric_limits<std::int64_t>::max();

/// The totals of one component's valid values: those that are owned, finite, not missing and in a cell with a volume.
/// Positions are global indices, and the lowest wins a tie.
struct Totals {
  Number min;  ///< The least value. Like `max`, it is unspecified while `count` is zero.
  Number max;
  std::int64_t argmin;
  std::int64_t argmax;
  std::int64_t count;
  Number sum;             ///< The sum. For integers it is the low half of the exact sum, as unsigned bits.
  std::int64_t sum_high;  ///< The high half of the exact sum.
  double volume;
  double integral;        ///< The integral of x over the volume.
  double square;          ///< The integral of x^2 over the volume.
  std::int64_t excess;    ///< The counter of a counted list, minus the length of its array.
  std::int64_t fault_at;  ///< The position of the first bad value, owned or not, or `nowhere`.
  Fault fault;
};

/// The sum of a field of integers.
constexpr Int128 exact_sum(const Totals& totals) {
  return join_halves(totals.sum_high, static_cast<std::uint64_t>(totals.sum.integer));
}

constexpr void set_exact_sum(Totals& totals, Int128 sum) {
  totals.sum.integer = static_cast<std::int64_t>(low_half(sum));
  totals.sum_high = high_half(sum);
}

Totals no_totals(Type type);
Totals combine(const Totals& first, const Totals& second, Type type);

}  // namespace fieldfold::kernels
