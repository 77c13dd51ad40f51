// Functions whose library versions round differently on the CPU and on the device. These use only operations that IEEE
// 754 rounds exactly, and are good to a few units in the last place.
#pragma once

#include <cmath>
#include <numbers>

#include "kernels/math/portable.hpp"

namespace fieldfold::kernels {

/// hypot(x, y)
FIELDFOLD_INLINE double magnitude(double x, double y) {
  const double large = greater(std::fabs(x), std::fabs(y));
  const double small = lesser(std::fabs(y), std::fabs(x));
  if (large == 0 || !is_finite(large)) return large;
  const double ratio = small / large;
  return large * std::sqrt(std::fma(ratio, ratio, 1.0));
}

/// atan2(y, x), in (-pi, pi], and 0 at the origin.
FIELDFOLD_INLINE double angle(double x, double y) {
  if (x == 0 && y == 0) return 0;
  const bool steep = std::fabs(y) > std::fabs(x);
  double tangent = std::fabs(steep ? x / y : y / x);
  // Halving the angle twice brings the tangent below 0.2, where twelve terms of the series are enough.
  for (int i = 0; i < 2; ++i) tangent /= 1 + std::sqrt(std::fma(tangent, tangent, 1.0));
  double series = 0;
  FIELDFOLD_UNROLL
  for (int n = 23; n > 0; n -= 2) series = std::fma(-tangent * tangent, series, 1.0 / n);
  double result = 4 * tangent * series;
  if (steep) result = std::numbers::pi / 2 - result;
  if (x < 0) result = std::numbers::pi - result;
  return y < 0 ? -result : result;
}

}  // namespace fieldfold::kernels
