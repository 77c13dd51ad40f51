// What the fold does to one cell with one sample.
//
// The quick path checks nothing. A value that is not finite leaves a mean that is not finite, and the back end then
// folds that cell again on the careful path, which gives the quick path's bits for as long as nothing is left out.
#pragma once

#include <array>
#include <cmath>

#include "kernels/jobs.hpp"
#include "kernels/math/cell.hpp"
#include "kernels/math/rules.hpp"

namespace fieldfold::kernels {

/// A sample, and what it does to every cell of nominal weight.
struct TapeEntry {
  Sample sample;
  Coefficients nominal;
};

struct Tape {
  int count = 0;
  std::array<TapeEntry, max_tape> entries;
};

/// Of the samples from `first` up to `last`.
inline Tape make_tape(const Fold& job, int first, int last) {
  Tape tape;
  for (int s = first; s < last; ++s) {
    const Sample& sample = job.tape[s];
    tape.entries[tape.count++] = {sample, coefficients(sample.before, sample.fade, sample.weight)};
  }
  return tape;
}

/// Whether the quick path is not worth trying.
inline bool needs_care(const Fold& job) { return job.expect_gaps || job.tape[0].weights != nullptr; }

/// One cell while it is folded.
template <class R, class T>
struct Folding {
  using Inputs = std::array<T, R::inputs>;

  typename R::Cell sums;
  T min;
  T max;

  FIELDFOLD_INLINE void add_quickly(const Inputs& x, const TapeEntry& entry) {
    R::update(sums, signals(x, entry.sample), entry.nominal);
    min = lesser(min, x[0]);
    max = greater(max, x[0]);
  }

  /// `factor` is the cell's value of the weight field, or 1. Has no branch, so that it vectorises.
  FIELDFOLD_INLINE void add_carefully(Inputs x, T factor, const Sample& sample, double& weight_entry) {
    const double offered = sample.weight * factor;
    bool valid = (offered > 0) & is_finite(offered);
    FIELDFOLD_UNROLL
    for (int i = 0; i < R::inputs; ++i) valid &= is_finite(static_cast<double>(x[i]));
    min = lesser(min, valid ? x[0] : min);
    max = greater(max, valid ? x[0] : max);
    FIELDFOLD_UNROLL
    for (int i = 0; i < R::inputs; ++i) x[i] = valid ? x[i] : T{0};

    const double before = decode_weight(weight_entry, sample.before);
    const Coefficients c = coefficients(before, sample.fade, valid ? offered : 1.0);
    R::update(sums, signals(x, sample), {c.fade, valid ? c.share : 0.0, valid ? c.gain : 0.0});
    weight_entry = encode_weight(std::fma(before, sample.fade, valid ? offered : 0.0),
                                 std::fma(sample.before, sample.fade, sample.weight));
  }

  /// Whether the quick path met only finite values.
  [[nodiscard]] FIELDFOLD_INLINE bool is_sound() const {
    bool sound = true;
    FIELDFOLD_UNROLL
    for (int i = 0; i < R::inputs; ++i) sound &= is_finite(sums[i]);
    return sound;
  }

 private:
  static FIELDFOLD_INLINE typename R::Signals signals(const Inputs& x, const Sample& sample) {
    typename R::Signals all;
    FIELDFOLD_UNROLL
    for (int i = 0; i < R::inputs; ++i) all[i] = x[i];
    if constexpr (R::means > R::inputs) {
      all[R::inputs] = sample.cosine;
      all[R::inputs + 1] = sample.sine;
    }
    return all;
  }
};

}  // namespace fieldfold::kernels
