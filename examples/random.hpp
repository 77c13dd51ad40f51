#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

/// A stream of random numbers for one particle (SplitMix64), the same on every CPU and GPU.
class Random {
 public:
  Random() = default;
  HOST_DEVICE explicit Random(std::uint64_t seed) : state_(seed) { state_ = next(); }

  /// Returns a number strictly between 0 and 1.
  HOST_DEVICE double uniform() { return (static_cast<std::int64_t>(next() >> 12) + 0.5) * 0x1p-52; }

 private:
  HOST_DEVICE std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t state_ = 0;
};
