// The jobs that treat each cell by itself. A back end cuts the cells below `size(job)` into ranges of any length, and
// calls `apply(job, first, last)` for each range.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/jobs.hpp"
#include "kernels/math/cell.hpp"
#include "kernels/math/rules.hpp"
#include "kernels/math/weights.hpp"

namespace fieldfold::kernels {

/// The flag has a block of memory to itself.
inline constexpr std::int64_t flag_words = alignment / sizeof(std::int32_t);

/// The padding is cleared too, so that a state can be copied whole.
inline std::int64_t size(const Clear& job) { return greater(padded(job.state.count), flag_words); }

FIELDFOLD_INLINE void apply(const Clear& job, std::int64_t first, std::int64_t last) {
  const State& state = job.state;
  for (std::int64_t i = first; i < lesser(last, +flag_words); ++i) state.irregular[i] = 0;
  visit_rule(state.rule, state.type, [&](auto blank, auto) {
    for (std::int64_t i = first; i < lesser(last, padded(state.count)); ++i) {
      store_cell(state, i, blank);
      state.weights[i] = 0;
    }
  });
}

inline std::int64_t size(const Merge& job) { return job.into.count; }

FIELDFOLD_INLINE void apply(const Merge& job, std::int64_t first, std::int64_t last) {
  visit_rule(job.into.rule, job.into.type, [&]<class R>(R, auto) {
    for (std::int64_t i = first; i < last; ++i) {
      const double entry = weight_entry(job.into, i);
      const double weight = decode_weight(entry, job.into_weight);
      const double later_weight = weight_of(job.from, i, job.from_weight);
      replace_weight_entry(job.into, i, entry, encode_weight(weight + later_weight, job.into_weight + job.from_weight));
      if (later_weight == 0) continue;
      const R later = load_cell<R>(job.from, i);
      R cell = weight == 0 ? later : load_cell<R>(job.into, i);
      if (weight != 0) cell.merge(later, weight, later_weight);
      store_cell(job.into, i, cell);
    }
  });
}

/// Processors differ in the NaN that 0/0 gives.
FIELDFOLD_INLINE double with_one_nan(double value) { return std::isnan(value) ? not_a_number : value; }

inline std::int64_t size(const Finish& job) { return job.state.count; }

FIELDFOLD_INLINE void apply(const Finish& job, std::int64_t first, std::int64_t last) {
  visit_rule(job.state.rule, job.state.type, [&]<class R>(R, auto) {
    const auto quantity = static_cast<typename R::Quantity>(job.quantity);
    for (std::int64_t i = first; i < last; ++i) {
      const CellWeight weight{weight_of(job.state, i, job.weight), job.weight};
      job.out[i] = weight.own == 0 ? job.if_empty : with_one_nan(load_cell<R>(job.state, i).finish(quantity, weight));
    }
  });
}

inline std::int64_t size(const FinishBar& job) { return job.state.count; }

FIELDFOLD_INLINE void apply(const FinishBar& job, std::int64_t first, std::int64_t last) {
  for (std::int64_t i = first; i < last; ++i) {
    const double weight = weight_of(job.state, i, job.weight);
    const double spread = job.bar.span != nullptr ? job.bar.spread[i] / job.bar.span[i] / weight : job.bar.spread[i];
    job.out[i] = weight == 0 ? not_a_number : with_one_nan(std::sqrt(spread * job.scale));
  }
}

inline std::int64_t size(const Scatter& job) { return job.extent[0] * job.extent[1] * job.extent[2]; }

FIELDFOLD_INLINE void apply(const Scatter& job, std::int64_t first, std::int64_t last) {
  for (std::int64_t i = first; i < last; ++i) {
    const std::int64_t row = i / job.extent[2];
    const std::array<std::int64_t, 3> at{row / job.extent[1], row % job.extent[1], i % job.extent[2]};
    const double value = job.from != nullptr ? job.from[dot(at, job.from_stride)] : not_a_number;
    visit_real(job.type, [&]<class T>(T) {
      store_unaligned(job.to + dot(at, job.to_stride),
                      std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : static_cast<T>(value));
    });
  }
}

/// Ends one cell's batch, and adds the cell to `sums`.
FIELDFOLD_INLINE void end_batch(const EndBatch& job, std::int64_t i, BatchSums& sums) {
  const Bar& bar = job.bar;
  const double weight = weight_of(job.state, i, job.weight);
  const auto cell = load_cell<Variance>(job.state, i);
  const double mean = cell.mean[0];
  const double previous = job.first ? not_a_number : bar.previous[i];
  double spread = job.first ? 0.0 : bar.spread[i];
  const bool has_batch = weight > 0 && !std::isnan(previous);
  double factor = job.factor;
  if (bar.span != nullptr) {
    const double before = has_batch ? bar.previous_weight[i] : weight;
    factor = before * weight;
    bar.span[i] = (has_batch ? bar.span[i] : 0.0) + (weight - before);
    bar.previous_weight[i] = weight;
  }
  if (has_batch) spread = std::fma(factor * (mean - previous), mean - previous, spread);
  bar.spread[i] = spread;
  bar.previous[i] = weight > 0 ? mean : not_a_number;
  if (weight == 0 || (job.counted != nullptr && job.counted[i] == 0)) return;
  if (bar.span != nullptr && bar.span[i] == 0) return;
  sums.cells += 1;
  sums.spread += bar.span != nullptr ? spread / bar.span[i] / weight : spread;
  sums.variance += cell.sum[0] / weight;
  sums.mean_square += mean * mean;
}

}  // namespace fieldfold::kernels
