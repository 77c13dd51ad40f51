// Moves cells between the planes of a state and the struct of their rule.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/math/pack.hpp"
#include "kernels/math/rule.hpp"

namespace fieldfold::kernels {

/// Calls `visit(position, plane, values)` with a typed pointer to each plane of a state of that rule.
template <class R, class Visit>
FIELDFOLD_INLINE void for_each_plane_of(const State& state, Visit visit) {
  R blank;
  for_each_plane(blank, [&]<class Value>(int position, const Plane& plane, Value) {
    visit(position, plane, static_cast<Value*>(state.planes[position]));
  });
}

template <class R>
FIELDFOLD_INLINE R load_cell(const State& state, std::int64_t i) {
  R cell;
  for_each_plane(cell, [&]<class Value>(int position, const Plane&, Value& member) {
    member = static_cast<const Value*>(state.planes[position])[i];
  });
  return cell;
}

template <class R>
FIELDFOLD_INLINE void store_cell(const State& state, std::int64_t i, R cell) {
  for_each_plane(cell, [&]<class Value>(int position, const Plane&, Value member) {
    static_cast<Value*>(state.planes[position])[i] = member;
  });
}

/// A copy of `Size` consecutive cells, plane by plane, for registers or the first-level cache.
template <class R, int Size>
class Cells {
 public:
  template <class Value>
  FIELDFOLD_INLINE Pack<Value, Size>& plane(int position) {
    if constexpr (std::is_same_v<Value, float>) {
      return narrow_[position];
    } else {
      return wide_[position];
    }
  }

  FIELDFOLD_INLINE R get(int i) {
    R cell;
    for_each_plane(cell, [&]<class Value>(int position, const Plane&, Value& member) {
      member = plane<Value>(position).values[i];
    });
    return cell;
  }

  FIELDFOLD_INLINE void set(int i, R cell) {
    for_each_plane(cell, [&]<class Value>(int position, const Plane&, Value member) {
      plane<Value>(position).values[i] = member;
    });
  }

 private:
  // Each position is used in just one of the two arrays. Its entry in the other is never touched, and costs nothing.
  Pack<double, Size> wide_[plane_count<R>];
  Pack<float, Size> narrow_[plane_count<R>];
};

}  // namespace fieldfold::kernels
