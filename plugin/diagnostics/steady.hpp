// Tells when a series has stopped drifting.
#pragma once

#include <cstdint>
#include <vector>

namespace fieldfold::plugin {

/// Keeps the series as a bounded number of block means, whose length doubles as it grows.
struct SteadyDetector {
  std::vector<double> means;
  std::int64_t block_length = 1;
  std::int64_t open_count = 0;
  double open_sum = 0;

  void add(double value);
  /// By the MSER rule: the head whose removal leaves the least standard error must be under half of the series,
  /// and the rest must have no trend.
  [[nodiscard]] bool is_steady() const;

  void members(auto&& visit) {
    visit("means", means);
    visit("block_length", block_length);
    visit("open_count", open_count);
    visit("open_sum", open_sum);
  }
};

}  // namespace fieldfold::plugin
