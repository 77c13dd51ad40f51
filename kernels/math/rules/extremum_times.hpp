// The time of the first sample that reached the minimum, and of the first that reached the maximum.
#pragma once

#include "kernels/math/rules/extrema.hpp"

namespace fieldfold::kernels {

/// Adds the extrema and their times to a rule of one input.
template <class Base, class T = double>
struct WithExtremumTimes : WithExtrema<Base, T> {
  using Extrema = WithExtrema<Base, T>;
  enum class Quantity { time_of_min, time_of_max };

  double time_of_min = highest<double>;
  double time_of_max = highest<double>;

  template <class Visit>
  FIELDFOLD_INLINE constexpr void planes(Visit visit) {
    Extrema::planes(visit);
    visit(Plane{"time_of_min", Role::record}, time_of_min);
    visit(Plane{"time_of_max", Role::record}, time_of_max);
  }

  FIELDFOLD_INLINE void update(const Observation<T, 1>& seen) {
    time_of_min = seen.is_valid & (seen.x[0] < this->min) ? seen.time : time_of_min;
    time_of_max = seen.is_valid & (seen.x[0] > this->max) ? seen.time : time_of_max;
    Extrema::update(seen);
  }

  /// The earlier time wins a tie, whichever cell has it, since `collapse` merges cells that cover the same time.
  FIELDFOLD_INLINE void merge(const WithExtremumTimes& other, double weight, double other_weight) {
    if (other.min < this->min || (other.min == this->min && other.time_of_min < time_of_min)) {
      time_of_min = other.time_of_min;
    }
    if (other.max > this->max || (other.max == this->max && other.time_of_max < time_of_max)) {
      time_of_max = other.time_of_max;
    }
    Extrema::merge(other, weight, other_weight);
  }

  [[nodiscard]] FIELDFOLD_INLINE double finish(Quantity quantity, CellWeight /*weight*/) const {
    return quantity == Quantity::time_of_min ? time_of_min : time_of_max;
  }
};

}  // namespace fieldfold::kernels
