// The quick reduction on the CPU, which the stash and the fold share so that they sum in the same order.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/math/reducing.hpp"

namespace fieldfold::kernels::cpu {

inline constexpr int line_bytes = 64;

/// A running sum for each value of a cache line, whatever the width of the vectors.
template <class T>
class Lanes {
 public:
  static constexpr int width = line_bytes / sizeof(T);

  Lanes() {
    for (int lane = 0; lane < width; ++lane) set(lane, Running<T>::empty());
  }

  /// Adds consecutive values, and calls `on_line(i)` for each whole line's worth, which begins at `values[i]`.
  template <class OnLine>
  void add(const T* values, std::int32_t count, const OnLine& on_line) {
    Lanes local = *this;  // Nothing can alias a copy, so it stays in registers.
    std::int32_t i = 0;
    for (; i + width <= count; i += width) {
#pragma omp simd
      for (int lane = 0; lane < width; ++lane) local.add(lane, values[i + lane]);
      on_line(i);
    }
    *this = local;
    for (int lane = 0; lane < count - i; ++lane) add(lane, values[i + lane]);
  }

  void add(const T* values, std::int32_t count) {
    add(values, count, [](std::int32_t) {});
  }

  [[nodiscard]] Running<T> total() const {
    Running<T> total = get(0);
    for (int lane = 1; lane < width; ++lane) total = total + get(lane);
    return total;
  }

 private:
  [[nodiscard]] Running<T> get(int lane) const { return {sum_[lane], square_[lane], min_[lane], max_[lane]}; }

  void set(int lane, const Running<T>& running) {
    sum_[lane] = running.sum;
    square_[lane] = running.square;
    min_[lane] = running.min;
    max_[lane] = running.max;
  }

  void add(int lane, T x) {
    Running<T> running = get(lane);
    running.add(x);
    set(lane, running);
  }

  alignas(line_bytes) typename Running<T>::Sum sum_[width];
  double square_[width];
  T min_[width];
  T max_[width];
};

/// Takes the careful path through a whole tile.
Totals stash_tile_carefully(Type type, const Tile& tile, const Channel& channel);

}  // namespace fieldfold::kernels::cpu
