// How values become Totals.
//
// The quick path keeps a sum, a sum of squares and the extrema, and checks nothing. If they show a bad value the back
// end reads the tile again on the careful path, which also serves missing values, uneven volumes and positions.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "kernels/jobs.hpp"
#include "kernels/math/portable.hpp"
#include "kernels/math/tile.hpp"

namespace fieldfold::kernels {

/// The widest type of T's kind, which is what a Number holds.
template <class T>
using Wide = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;

template <class T>
FIELDFOLD_INLINE Totals empty_totals() {
  Totals totals{};
  totals.min = widen(highest<Wide<T>>);
  totals.max = widen(lowest<Wide<T>>);
  totals.argmin = totals.argmax = totals.fault_at = nowhere;
  return totals;
}

FIELDFOLD_INLINE void note_fault(Totals& totals, Fault fault, std::int64_t at) {
  if (at >= totals.fault_at) return;
  totals.fault = fault;
  totals.fault_at = at;
}

template <class T>
FIELDFOLD_INLINE void note_extrema(Totals& totals, Wide<T> min, std::int64_t argmin, Wide<T> max, std::int64_t argmax) {
  const auto old_min = narrow<Wide<T>>(totals.min);
  if (min < old_min || (min == old_min && argmin < totals.argmin)) {
    totals.min = widen(min);
    totals.argmin = argmin;
  }
  const auto old_max = narrow<Wide<T>>(totals.max);
  if (max > old_max || (max == old_max && argmax < totals.argmax)) {
    totals.max = widen(max);
    totals.argmax = argmax;
  }
}

template <class T>
struct CombineTotals {
  FIELDFOLD_INLINE Totals operator()(Totals a, const Totals& b) const {
    if (b.count > 0) note_extrema<T>(a, narrow<Wide<T>>(b.min), b.argmin, narrow<Wide<T>>(b.max), b.argmax);
    if constexpr (std::is_integral_v<T>) {
      set_exact_sum(a, exact_sum(a) + exact_sum(b));
    } else {
      a.sum.real += b.sum.real;
    }
    a.count += b.count;
    a.volume += b.volume;
    a.integral += b.integral;
    a.square += b.square;
    a.excess += b.excess;
    note_fault(a, b.fault, b.fault_at);
    return a;
  }
};

/// The quick path's sums over some of a tile's values. The type is trivial, so that it can live in shared memory.
template <class T>
struct Running {
  /// A tile has fewer than 2^31 values, so integers cannot overflow this.
  using Sum = std::conditional_t<std::is_same_v<T, std::int64_t>, Int128, Wide<T>>;

  Sum sum;
  double square;
  T min;
  T max;

  static FIELDFOLD_INLINE Running empty() { return {0, 0, highest<T>, lowest<T>}; }

  FIELDFOLD_INLINE void add(T x) {
    sum += x;
    square = std::fma(static_cast<double>(x), static_cast<double>(x), square);
    min = lesser(min, x);
    max = greater(max, x);
  }

  FIELDFOLD_INLINE Running operator+(const Running& other) const {
    return {sum + other.sum, square + other.square, lesser(min, other.min), greater(max, other.max)};
  }

  /// Whether the sums have met no bad value.
  [[nodiscard]] FIELDFOLD_INLINE bool is_sound(bool is_weight) const {
    if (is_weight && min < 0) return false;
    if constexpr (std::is_integral_v<T>) {
      return true;
    } else {
      return is_finite(sum);
    }
  }

  /// Returns the tile's totals, once the sums cover the whole tile.
  [[nodiscard]] FIELDFOLD_INLINE Totals totals(const Tile& tile) const {
    const InputBox& box = tile.tiled->box;
    Totals totals = empty_totals<T>();
    totals.excess = tile.excess;
    if (!box.owned || tile.count() == 0) return totals;
    totals.min = widen(min);
    totals.max = widen(max);
    totals.count = tile.count();
    if constexpr (std::is_integral_v<T>) {
      set_exact_sum(totals, sum);
    } else {
      totals.sum.real = sum;
    }
    totals.volume = box.volume * tile.count();
    totals.integral = box.volume * static_cast<double>(sum);
    totals.square = box.volume * square;
    return totals;
  }
};

/// One component of a box: where it is read, what counts as bad, and where it is copied.
struct Channel {
  const std::byte* data = nullptr;
  std::optional<Number> missing;
  bool is_weight = false;
  void* plane = nullptr;
  Type plane_type = Type::float64;
};

FIELDFOLD_INLINE Channel channel_of(const Stash& job, const InputBox& box, int component) {
  auto* const slot = static_cast<std::byte*>(job.slot);
  return {box.data + component * box.component_stride, job.missing, job.is_weight,
          slot != nullptr ? slot + component * job.slot_stride * size_of(job.slot_type) : nullptr, job.slot_type};
}

/// Whether the quick path can serve that box.
template <class T>
FIELDFOLD_INLINE bool is_plain(const Stash& job, const TiledBox& tiled) {
  const InputBox& box = tiled.box;
  const bool even = box.volume > 0 && !box.widths[0] && !box.widths[1] && !box.widths[2];
  const std::int64_t strides =
      tiled.stride[0] | tiled.stride[1] | tiled.stride[2] | (job.components > 1 ? box.component_stride : 0);
  // A missing NaN shows in the sum, like any other.
  const bool unmarked = !job.missing || (!std::is_integral_v<T> && std::isnan(job.missing->real));
  return unmarked && tiled.compact && is_aligned(box.data, sizeof(T)) && strides % std::int64_t{sizeof(T)} == 0 &&
         (!box.owned || job.reduce == Reduce::check || (even && job.reduce != Reduce::positions));
}

/// Takes the careful path for one value, at `at` in the box.
template <class T>
FIELDFOLD_INLINE void reduce_value_carefully(T x, const std::array<std::int64_t, 3>& at, const InputBox& box,
                                             const Channel& channel, Totals& totals) {
  const auto real = static_cast<double>(x);
  bool missing = false;
  if (channel.missing) {
    const T mark = narrow<T>(*channel.missing);
    missing = x == mark || (std::isnan(real) && std::isnan(static_cast<double>(mark)));
  }
  if (channel.plane != nullptr) {
    const std::int64_t to = box.offset + at[0] * box.ring_stride[0] + at[1] * box.ring_stride[1] + at[2];
    if (std::is_same_v<T, float> && channel.plane_type == Type::float32) {
      static_cast<float*>(channel.plane)[to] = missing ? std::numeric_limits<float>::quiet_NaN() : x;
    } else {
      static_cast<double*>(channel.plane)[to] = missing ? not_a_number : real;
    }
  }
  if (missing) return;

  const std::int64_t index = box.index + dot(at, box.index_stride);
  if (!is_finite(x)) {
    note_fault(totals, std::isnan(real) ? Fault::nan : Fault::infinite, index);
    return;
  }
  if (channel.is_weight && x < 0) note_fault(totals, Fault::negative, index);
  if (!box.owned) return;
  double volume = box.volume;
  FIELDFOLD_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    if (box.widths[axis] != nullptr) volume *= box.widths[axis][at[axis]];
  }
  if (volume <= 0) return;

  note_extrema<T>(totals, x, index, x, index);
  if constexpr (std::is_integral_v<T>) {
    set_exact_sum(totals, exact_sum(totals) + x);
  } else {
    totals.sum.real += real;
  }
  ++totals.count;
  totals.volume += volume;
  totals.integral = std::fma(volume, real, totals.integral);
  totals.square = std::fma(volume * real, real, totals.square);
}

/// Takes the careful path for every `lanes`th value of a tile, from the `lane`th on, with `Batch` loads in flight.
template <class T, int Batch>
FIELDFOLD_INLINE Totals stash_carefully(const Tile& tile, const Channel& channel, int lane, int lanes) {
  Totals totals = empty_totals<T>();
  if (lane == 0) totals.excess = tile.excess;
  const std::int32_t count = tile.count();
  if (lane >= count) return totals;
  const InputBox box = tile.tiled->box;
  Cursor<std::int64_t> cursor(box.extent, tile.first + lane, lanes);
  for (std::int32_t i = lane; i < count; i += Batch * lanes) {
    std::array<T, Batch> x{};
    Cursor<std::int64_t> ahead = cursor;
    FIELDFOLD_UNROLL
    for (int b = 0; b < Batch; ++b, ahead.advance()) {
      if (i + b * lanes < count) x[b] = load_unaligned<T>(channel.data + dot(ahead.at(), box.stride));
    }
    FIELDFOLD_UNROLL
    for (int b = 0; b < Batch; ++b, cursor.advance()) {
      if (i + b * lanes < count) reduce_value_carefully(x[b], cursor.at(), box, channel, totals);
    }
  }
  return totals;
}

}  // namespace fieldfold::kernels
