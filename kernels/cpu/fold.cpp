#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/cpu/lanes.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/cpu/run.hpp"
#include "kernels/math/folding.hpp"
#include "kernels/tuning.hpp"

namespace fieldfold::kernels::cpu {
namespace {

using tuning::cpu::chunk;

template <class T>
void prefetch_ahead(const T* values) {
  const auto* const ahead = reinterpret_cast<const char*>(values + tuning::cpu::fold_prefetch_cells);
  for (std::size_t byte = 0; byte < chunk * sizeof(T); byte += line_bytes) __builtin_prefetch(ahead + byte);
}

/// A copy of some consecutive cells' state. The state itself stays as it was until `store`.
template <class R, class T>
class Chunk {
 public:
  Chunk(const State& state, std::int64_t first, int count) : state_(state), first_(first), count_(count) {}

  /// Returns whether the result stands.
  bool fold_quickly(const Tape& tape) {
    load();
    for (int s = 0; s < tape.count; ++s) {
      const TapeEntry entry = tape.entries[s];
      for (int k = 0; k < R::inputs; ++k) prefetch_ahead(input(entry.sample.inputs[k]));
#pragma omp simd
      for (int i = 0; i < count_; ++i) add_quickly(i, entry);
    }
    int unsound = 0;
#pragma omp simd reduction(| : unsound)
    for (int i = 0; i < count_; ++i) unsound |= static_cast<int>(!get(i).is_sound());
    return unsound == 0;
  }

  void fold_carefully(const Tape& tape) {
    static constexpr std::array<T, chunk> ones = [] {
      std::array<T, chunk> all{};
      all.fill(1);
      return all;
    }();
    load();
    double* const entries = state_.weights + first_;
    for (int s = 0; s < tape.count; ++s) {
      const Sample sample = tape.entries[s].sample;
      const T* const factors = sample.weights != nullptr ? input(sample.weights) : ones.data();
      for (int k = 0; k < R::inputs; ++k) prefetch_ahead(input(sample.inputs[k]));
#pragma omp simd
      for (int i = 0; i < count_; ++i) add_carefully(i, sample, factors[i], entries[i]);
    }
    if (has_own_weights()) raise_flag(state_.irregular);
  }

  [[nodiscard]] bool has_own_weights() const {
    int own = 0;
#pragma omp simd reduction(| : own)
    for (int i = 0; i < count_; ++i) own |= static_cast<int>(is_own(state_.weights[first_ + i]));
    return own != 0;
  }

  void store() const {
    for (int p = 0; p < R::planes; ++p) copy(sums_[p], plane(state_, p) + first_);
    if (!R::has_extrema || !state_.rule.extrema) return;
    store_if_changed(min_, minima<T>(state_) + first_);
    store_if_changed(max_, maxima<T>(state_) + first_);
  }

 private:
  void load() {
    for (int p = 0; p < R::planes; ++p) load(plane(state_, p) + first_, sums_[p]);
    if (!R::has_extrema) return;
    if (state_.rule.extrema) {
      load(minima<T>(state_) + first_, min_);
      load(maxima<T>(state_) + first_, max_);
    } else {
      std::fill_n(min_, chunk, T{0});
      std::fill_n(max_, chunk, T{0});
    }
  }

  template <class Value>
  void load(const Value* from, Value* to) const {
    prefetch_ahead(from);
    copy(from, to);
  }

  template <class Value>
  void copy(const Value* from, Value* to) const {
    // Whole lines, which the planes' padding allows: a call to memcpy would cost more than the copy.
    constexpr int line = line_bytes / sizeof(Value);
    for (int i = 0; i < count_; i += line) {
#pragma omp simd
      for (int lane = 0; lane < line; ++lane) to[i + lane] = from[i + lane];
    }
  }

  /// Extrema soon stop changing, and a line that is not written need not go back to memory.
  void store_if_changed(const T* from, T* to) const {
    int changed = 0;
#pragma omp simd reduction(| : changed)
    for (int i = 0; i < count_; ++i) changed |= static_cast<int>(from[i] != to[i]);
    if (changed != 0) copy(from, to);
  }

  [[nodiscard]] const T* input(const void* plane) const { return static_cast<const T*>(plane) + first_; }

  [[nodiscard]] std::array<T, R::inputs> inputs(const Sample& sample, int i) const {
    std::array<T, R::inputs> x;
    FIELDFOLD_UNROLL
    for (int k = 0; k < R::inputs; ++k) x[k] = input(sample.inputs[k])[i];
    return x;
  }

  [[nodiscard]] Folding<R, T> get(int i) const {
    Folding<R, T> cell;
    FIELDFOLD_UNROLL
    for (int p = 0; p < R::planes; ++p) cell.sums[p] = sums_[p][i];
    cell.min = R::has_extrema ? min_[i] : 0;
    cell.max = R::has_extrema ? max_[i] : 0;
    return cell;
  }

  void set(int i, const Folding<R, T>& cell) {
    FIELDFOLD_UNROLL
    for (int p = 0; p < R::planes; ++p) sums_[p][i] = cell.sums[p];
    if constexpr (R::has_extrema) {
      min_[i] = cell.min;
      max_[i] = cell.max;
    }
  }

  // The bodies of the vector loops are functions, because OpenMP would keep their variables in memory.
  void add_quickly(int i, const TapeEntry& entry) {
    Folding<R, T> cell = get(i);
    cell.add_quickly(inputs(entry.sample, i), entry);
    set(i, cell);
  }

  void add_carefully(int i, const Sample& sample, T factor, double& weight_entry) {
    Folding<R, T> cell = get(i);
    cell.add_carefully(inputs(sample, i), factor, sample, weight_entry);
    set(i, cell);
  }

  alignas(line_bytes) double sums_[R::planes][chunk];
  T min_[chunk];
  T max_[chunk];
  const State state_;
  const std::int64_t first_;
  const int count_;
};

template <class R, class T>
void fold_chunk(const Fold& job, const Tape& tape, std::int64_t first, int count) {
  vectorised([&] {
    Chunk<R, T> cells(job.state, first, count);
    const bool irregular = needs_care(job) || (is_raised(job.state.irregular) && cells.has_own_weights());
    if (irregular || !cells.fold_quickly(tape)) cells.fold_carefully(tape);
    cells.store();
  });
}

using FoldChunk = void (*)(const Fold&, const Tape&, std::int64_t, int);

/// Folds a tile, and reduces each chunk of the inputs while it is still in the cache.
template <class T>
void fold_and_reduce(const Fold& job, const Tape& tape, FoldChunk fold, const Work& work, std::int32_t index) {
  const Tile tile = find_tile(work, index);
  std::array<Lanes<T>, max_tape> lanes;
  for (std::int32_t done = 0; done < tile.count(); done += chunk) {
    const int count = std::min(chunk, tile.count() - done);
    fold(job, tape, tile.first + done, count);
    vectorised([&] {
      for (int s = 0; s < job.count; ++s) {
        const Sample& sample = job.tape[s];
        if (sample.tiles != nullptr) lanes[s].add(static_cast<const T*>(sample.inputs[0]) + tile.first + done, count);
      }
    });
  }
  for (int s = 0; s < job.count; ++s) {
    const Sample& sample = job.tape[s];
    if (sample.tiles == nullptr) continue;
    const Running<T> running = lanes[s].total();
    const Channel channel{.data = static_cast<const std::byte*>(sample.inputs[0])};
    sample.tiles[index] =
        running.is_sound(false) ? running.totals(tile) : stash_tile_carefully(job.state.type, tile, channel);
  }
}

}  // namespace

void run(const Fold& job) {
  if (job.count == 0) return;
  const Tape tape = make_tape(job, 0, job.count);
  const std::int64_t cells = job.state.count;
  visit_real(job.state.type, [&]<class T>(T) {
    const FoldChunk fold = visit_rule(job.state.rule.sums, []<class R>(R) { return &fold_chunk<R, T>; });
    if (job.reduction) {
      const Work& work = job.reduction->work;
      share_out(work.tiles, cells * job.count, [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t tile = first; tile < last; ++tile) fold_and_reduce<T>(job, tape, fold, work, tile);
      });
    } else {
      share_out(divide_up(cells, chunk), cells * job.count, [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t cell = first * chunk; cell < last * chunk; cell += chunk) {
          fold(job, tape, cell, static_cast<int>(std::min<std::int64_t>(chunk, cells - cell)));
        }
      });
    }
  });
}

}  // namespace fieldfold::kernels::cpu
