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
#include "kernels/math/weights.hpp"

namespace fieldfold::kernels {

/// A sample, with the coefficients of every cell of nominal weight.
struct TapeEntry {
  Sample sample;
  double share;
  double gain;
};

struct Tape {
  int count = 0;
  std::array<TapeEntry, max_tape> entries;
};

/// Makes a tape of the job's samples from `first` up to `last`.
inline Tape make_tape(const Fold& job, int first, int last) {
  Tape tape;
  for (int s = first; s < last; ++s) {
    const Sample& sample = job.tape[s];
    const Coefficients nominal = coefficients(sample.before, sample.fade, sample.weight);
    tape.entries[tape.count++] = {sample, nominal.share, nominal.gain};
  }
  return tape;
}

/// Whether the quick path is not worth trying.
inline bool needs_care(const Fold& job) { return job.expect_gaps || job.tape[0].weights != nullptr; }

template <class R, class T>
using InputValues = std::array<T, R::inputs>;

template <class R, class T>
FIELDFOLD_INLINE void add_quickly(R& cell, const InputValues<R, T>& x, const TapeEntry& entry) {
  const Sample& sample = entry.sample;
  cell.update(Observation<T, R::inputs>{
      {sample.fade, entry.share, entry.gain}, x, true, sample.time, sample.cosine, sample.sine});
}

/// `factor` is the cell's value of the weight field, or 1. This has no branch, so that it vectorises.
template <class R, class T>
FIELDFOLD_INLINE void add_carefully(R& cell, InputValues<R, T> x, T factor, const Sample& sample,
                                    double& weight_entry) {
  const double offered = sample.weight * factor;
  bool valid = (offered > 0) & is_finite(offered);
  FIELDFOLD_UNROLL
  for (int i = 0; i < R::inputs; ++i) valid &= is_finite(static_cast<double>(x[i]));
  FIELDFOLD_UNROLL
  for (int i = 0; i < R::inputs; ++i) x[i] = valid ? x[i] : T{0};

  const double before = decode_weight(weight_entry, sample.before);
  const Coefficients c = coefficients(before, sample.fade, valid ? offered : 1.0);
  cell.update(Observation<T, R::inputs>{
      {c.fade, valid ? c.share : 0.0, valid ? c.gain : 0.0}, x, valid, sample.time, sample.cosine, sample.sine});
  weight_entry = encode_weight(std::fma(before, sample.fade, valid ? offered : 0.0),
                               std::fma(sample.before, sample.fade, sample.weight));
}

/// Whether the quick path has met only finite values.
template <class R>
FIELDFOLD_INLINE bool is_sound(R cell) {
  bool sound = true;
  cell.planes([&](const Plane& plane, auto member) {
    if (plane.role == Role::mean && plane.index < R::inputs) sound &= is_finite(member);
  });
  return sound;
}

}  // namespace fieldfold::kernels
