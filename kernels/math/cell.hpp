// Where one cell's values are in a state.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/math/portable.hpp"
#include "kernels/state.hpp"

namespace fieldfold::kernels {

FIELDFOLD_INLINE double* plane(const State& state, int index) { return state.sums + index * padded(state.count); }

template <class T>
FIELDFOLD_INLINE T* minima(const State& state) {
  return static_cast<T*>(state.extrema);
}

template <class T>
FIELDFOLD_INLINE T* maxima(const State& state) {
  return minima<T>(state) + padded(state.count);
}

template <class R>
FIELDFOLD_INLINE typename R::Cell load_cell(const State& state, std::int64_t i) {
  typename R::Cell cell;
  FIELDFOLD_UNROLL
  for (int p = 0; p < R::planes; ++p) cell[p] = plane(state, p)[i];
  return cell;
}

template <class R>
FIELDFOLD_INLINE void store_cell(const State& state, std::int64_t i, const typename R::Cell& cell) {
  FIELDFOLD_UNROLL
  for (int p = 0; p < R::planes; ++p) plane(state, p)[i] = cell[p];
}

// An entry of State::weights.
FIELDFOLD_INLINE bool is_own(double entry) { return std::copysign(1.0, entry) < 0; }
FIELDFOLD_INLINE double decode_weight(double entry, double nominal) { return is_own(entry) ? -entry : nominal; }
FIELDFOLD_INLINE double encode_weight(double weight, double nominal) { return weight == nominal ? 0.0 : -weight; }

FIELDFOLD_INLINE double weight_entry(const State& state, std::int64_t i) {
  return is_raised(state.irregular) ? state.weights[i] : 0.0;
}

/// Leaves the plane alone while the cell stays regular.
FIELDFOLD_INLINE void replace_weight_entry(const State& state, std::int64_t i, double old, double entry) {
  if (is_own(entry)) raise_flag(state.irregular);
  if (is_own(entry) || is_own(old)) state.weights[i] = entry;
}

}  // namespace fieldfold::kernels
