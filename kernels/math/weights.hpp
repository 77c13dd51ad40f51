// How an entry of State::weights is coded. +0 stands for the nominal weight, so a cleared plane needs no update while
// its cells see every sample. An entry with the sign bit set is minus the cell's own weight, which may be zero.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/math/portable.hpp"
#include "kernels/state.hpp"

namespace fieldfold::kernels {

constexpr double encode_own_weight(double weight) { return -weight; }
FIELDFOLD_INLINE bool is_own(double entry) { return std::copysign(1.0, entry) < 0; }
FIELDFOLD_INLINE double decode_weight(double entry, double nominal) { return is_own(entry) ? -entry : nominal; }
FIELDFOLD_INLINE double encode_weight(double weight, double nominal) {
  return weight == nominal ? 0.0 : encode_own_weight(weight);
}

FIELDFOLD_INLINE double weight_entry(const State& state, std::int64_t i) {
  return is_raised(state.irregular) ? state.weights[i] : 0.0;
}

FIELDFOLD_INLINE double weight_of(const State& state, std::int64_t i, double nominal) {
  return decode_weight(weight_entry(state, i), nominal);
}

/// Leaves the plane alone while the cell stays regular.
FIELDFOLD_INLINE void replace_weight_entry(const State& state, std::int64_t i, double old, double entry) {
  if (is_own(entry)) raise_flag(state.irregular);
  if (is_own(entry) || is_own(old)) state.weights[i] = entry;
}

}  // namespace fieldfold::kernels
