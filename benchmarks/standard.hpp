// The standard case, as fieldfold is asked for it and as its peers compute it.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <type_traits>

#ifdef __CUDACC__
#define BENCH_FUNCTION __host__ __device__ inline
#else
#define BENCH_FUNCTION inline
#endif

namespace bench {

inline std::string standard_yaml(const std::string& more_statistics = "") {
  return "averages: {all: {fields: [x], statistics: [mean, variance, min, max" + more_statistics +
         "]}}\ndiagnostics: {x: [min, max, mean, rms]}\n";
}

template <class T>
std::string type_name() {
  return (std::is_integral_v<T> ? "int" : "float") + std::to_string(8 * sizeof(T));
}

/// Returns a uniform number in [0, 1), from SplitMix64.
BENCH_FUNCTION double noise(std::uint64_t i) {
  i = (i + 1) * 0x9e3779b97f4a7c15;
  i = (i ^ (i >> 30)) * 0xbf58476d1ce4e5b9;
  i = (i ^ (i >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>(i >> 11) * 0x1p-53;
}

/// One step of a peer. Its state is as accurate as fieldfold's: float64, with extrema of the field's type.
template <class T>
struct StandardStep {
  const T* x;
  double* mean;
  double* moment;
  T* min;
  T* max;
  std::int64_t cells;
  double share;  ///< A sample's share, 1 / the number of samples.

  BENCH_FUNCTION void update_moments(double value, double& cell_mean, double& cell_moment) const {
    const double d = value - cell_mean;
    cell_mean += share * d;
    cell_moment += d * (value - cell_mean);
  }

  /// Like fieldfold, it writes an extremum only if that changes.
  BENCH_FUNCTION void update(std::int64_t i, T value) const {
    double cell_mean = mean[i];
    double cell_moment = moment[i];
    const T low = min[i];
    const T high = max[i];
    update_moments(value, cell_mean, cell_moment);
    mean[i] = cell_mean;
    moment[i] = cell_moment;
    if (value < low) min[i] = value;
    if (value > high) max[i] = value;
  }
};

/// The four diagnostics.
template <class T>
struct Summary {
  double sum;
  double square;
  T min;
  T max;

  static BENCH_FUNCTION Summary none() { return {0, 0, T(INFINITY), T(-INFINITY)}; }
  static BENCH_FUNCTION Summary of(T x) { return {x, static_cast<double>(x) * x, x, x}; }

  BENCH_FUNCTION Summary operator+(const Summary& other) const {
    return {sum + other.sum, square + other.square, other.min < min ? other.min : min,
            other.max > max ? other.max : max};
  }
};

}  // namespace bench
