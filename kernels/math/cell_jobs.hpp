// The jobs that treat each cell by itself. A back end calls `apply(job, i)` for every i below `size(job)`.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/jobs.hpp"
#include "kernels/math/cell.hpp"
#include "kernels/math/elementary.hpp"
#include "kernels/math/rules.hpp"

namespace fieldfold::kernels {

/// The flag has a block of memory to itself.
inline constexpr std::int64_t flag_words = alignment / sizeof(std::int32_t);

/// With the padding, so that a state can be copied whole.
inline std::int64_t size(const Clear& job) { return greater(padded(job.state.count), flag_words); }

FIELDFOLD_INLINE void apply(const Clear& job, std::int64_t i) {
  const State& state = job.state;
  if (i < flag_words) state.irregular[i] = 0;
  if (i >= padded(state.count)) return;
  visit_rule(state.rule.sums, [&]<class R>(R) { store_cell<R>(state, i, {}); });
  state.weights[i] = 0;
  if (!state.rule.extrema) return;
  visit_real(state.type, [&]<class T>(T) {
    minima<T>(state)[i] = highest<T>;
    maxima<T>(state)[i] = lowest<T>;
  });
}

/// The sums over the samples of two cells, both of positive weight.
template <class R>
FIELDFOLD_INLINE typename R::Cell pool(typename R::Cell a, double a_weight, typename R::Cell b, double b_weight) {
  const double share = b_weight / (a_weight + b_weight);
  typename R::Signals centre;
  FIELDFOLD_UNROLL
  for (int p = 0; p < R::means; ++p) centre[p] = std::fma(share, b[p] - a[p], a[p]);
  R::recentre(a, a_weight, centre);
  R::recentre(b, b_weight, centre);
  FIELDFOLD_UNROLL
  for (int p = R::means; p < R::planes; ++p) a[p] += b[p];
  return a;
}

inline std::int64_t size(const Merge& job) { return job.into.count; }

FIELDFOLD_INLINE void apply(const Merge& job, std::int64_t i) {
  const double entry = weight_entry(job.into, i);
  const double into = decode_weight(entry, job.into_weight);
  const double from = decode_weight(weight_entry(job.from, i), job.from_weight);
  replace_weight_entry(job.into, i, entry, encode_weight(into + from, job.into_weight + job.from_weight));
  if (from == 0) return;
  visit_rule(job.into.rule.sums, [&]<class R>(R) {
    const auto added = load_cell<R>(job.from, i);
    store_cell<R>(job.into, i, into == 0 ? added : pool<R>(load_cell<R>(job.into, i), into, added, from));
  });
  if (!job.into.rule.extrema) return;
  visit_real(job.into.type, [&]<class T>(T) {
    minima<T>(job.into)[i] = lesser(minima<T>(job.into)[i], minima<T>(job.from)[i]);
    maxima<T>(job.into)[i] = greater(maxima<T>(job.into)[i], maxima<T>(job.from)[i]);
  });
}

/// The a and b with which a constant + a cos + b sin fits a cell best. They are NaN if its samples cannot tell them.
FIELDFOLD_INLINE std::array<double, 2> fit_harmonic(const State& state, int first, std::int64_t i, double weight) {
  // Over whole periods the determinant is 1/4. Below this bound rounding decides its digits.
  constexpr double singular = 1e-11;
  const auto moment = [&](int index) { return plane(state, first + index)[i] / weight; };
  const double xc = moment(0), xs = moment(1), cc = moment(2), ss = moment(3), cs = moment(4);
  const double determinant = std::fma(cc, ss, -(cs * cs));
  if (!(determinant > singular)) return {not_a_number, not_a_number};
  return {std::fma(xc, ss, -(xs * cs)) / determinant, std::fma(xs, cc, -(xc * cs)) / determinant};
}

FIELDFOLD_INLINE double quantity(const Finish& job, std::int64_t i) {
  if (!job.is_known) return not_a_number;
  const State& state = job.state;
  const double weight = decode_weight(weight_entry(state, i), job.weight);
  if (weight == 0) return job.quantity == Quantity::coverage ? 0.0 : not_a_number;
  const auto a = [&] { return plane(state, job.first)[i]; };
  const auto b = [&] { return plane(state, job.second)[i]; };
  switch (job.quantity) {
    case Quantity::mean:
      return a();
    case Quantity::moment:
      return a() / weight;
    case Quantity::deviation:
      return std::sqrt(a() / weight);
    case Quantity::rms:
      return magnitude(a(), std::sqrt(b() / weight));
    case Quantity::skewness:
      return b() / a() / std::sqrt(a() / weight);
    case Quantity::kurtosis:
      return b() / a() / (a() / weight);
    case Quantity::min:
      return visit_real(state.type, [&]<class T>(T) -> double { return minima<T>(state)[i]; });
    case Quantity::max:
      return visit_real(state.type, [&]<class T>(T) -> double { return maxima<T>(state)[i]; });
    case Quantity::amplitude:
    case Quantity::phase: {
      const auto [cosine, sine] = fit_harmonic(state, job.first, i, weight);
      if (std::isnan(cosine)) return not_a_number;
      return job.quantity == Quantity::amplitude ? magnitude(cosine, sine) : angle(cosine, -sine);
    }
    case Quantity::standard_error:
      return std::sqrt((job.span != nullptr ? job.spread[i] / job.span[i] / weight : job.spread[i]) * job.scale);
    case Quantity::coverage:
      return lesser(1.0, weight / job.weight);
  }
  return not_a_number;
}

inline std::int64_t size(const Finish& job) { return job.state.count; }

FIELDFOLD_INLINE void apply(const Finish& job, std::int64_t i) {
  const double value = quantity(job, i);
  job.out[i] = std::isnan(value) ? not_a_number : value;  // Processors differ in the NaN that 0/0 gives.
}

inline std::int64_t size(const Scatter& job) { return job.extent[0] * job.extent[1] * job.extent[2]; }

FIELDFOLD_INLINE void apply(const Scatter& job, std::int64_t i) {
  const std::int64_t row = i / job.extent[2];
  const std::array<std::int64_t, 3> at{row / job.extent[1], row % job.extent[1], i % job.extent[2]};
  const double value = job.from != nullptr ? job.from[dot(at, job.from_stride)] : not_a_number;
  visit_real(job.type, [&]<class T>(T) {
    store_unaligned(job.to + dot(at, job.to_stride),
                    std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : static_cast<T>(value));
  });
}

/// Ends one cell's batch, and adds the cell to `sums`.
FIELDFOLD_INLINE void end_batch(const EndBatch& job, std::int64_t i, BatchSums& sums) {
  const double weight = decode_weight(weight_entry(job.state, i), job.weight);
  const double mean = plane(job.state, job.mean)[i];
  const double moment = plane(job.state, job.moment)[i];
  const double previous = job.first ? not_a_number : job.previous[i];
  double spread = job.first ? 0.0 : job.spread[i];
  const bool has_batch = weight > 0 && !std::isnan(previous);
  double factor = job.factor;
  if (job.span != nullptr) {
    const double before = has_batch ? job.previous_weight[i] : weight;
    factor = before * weight;
    job.span[i] = (has_batch ? job.span[i] : 0.0) + (weight - before);
    job.previous_weight[i] = weight;
  }
  if (has_batch) spread = std::fma(factor * (mean - previous), mean - previous, spread);
  job.spread[i] = spread;
  job.previous[i] = weight > 0 ? mean : not_a_number;
  if (weight == 0 || (job.counted != nullptr && job.counted[i] == 0)) return;
  if (job.span != nullptr && job.span[i] == 0) return;
  sums.cells += 1;
  sums.spread += job.span != nullptr ? spread / job.span[i] / weight : spread;
  sums.variance += moment / weight;
  sums.mean_square += mean * mean;
}

}  // namespace fieldfold::kernels
