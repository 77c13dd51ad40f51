#include <algorithm>
#include <array>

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

  /// Returns whether the result is valid. If not, the chunk must be folded carefully.
  bool fold_quickly(const Tape& tape) {
    load();
    for (int s = 0; s < tape.count; ++s) {
      const TapeEntry entry = tape.entries[s];
      for (int k = 0; k < R::inputs; ++k) prefetch_ahead(input(entry.sample.inputs[k]));
#pragma omp simd
      for (int i = 0; i < count_; ++i) fold_cell_quickly(i, entry);
    }
    int unsound = 0;
#pragma omp simd reduction(| : unsound)
    for (int i = 0; i < count_; ++i) unsound |= static_cast<int>(!is_sound(cells_.get(i)));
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
      for (int i = 0; i < count_; ++i) fold_cell_carefully(i, sample, factors[i], entries[i]);
    }
    if (has_own_weights()) raise_flag(state_.irregular);
  }

  [[nodiscard]] bool has_own_weights() const {
    int own = 0;
#pragma omp simd reduction(| : own)
    for (int i = 0; i < count_; ++i) own |= static_cast<int>(is_own(state_.weights[first_ + i]));
    return own != 0;
  }

  void store() {
    for_each_plane_of<R>(state_, [&]<class Value>(int position, const Plane& plane, Value* values) {
      const Value* const folded = cells_.template plane<Value>(position).values;
      // A line that is not written need not go back to memory.
      if (plane.role != Role::record || differs(folded, values + first_)) copy(folded, values + first_);
    });
  }

 private:
  void load() {
    for_each_plane_of<R>(state_, [&]<class Value>(int position, const Plane&, Value* values) {
      prefetch_ahead(values + first_);
      copy(values + first_, cells_.template plane<Value>(position).values);
    });
  }

  template <class Value>
  void copy(const Value* from, Value* to) const {
    // The planes' padding allows copying whole lines. A call to memcpy would cost more than the copy.
    constexpr int line = line_bytes / sizeof(Value);
    for (int i = 0; i < count_; i += line) {
#pragma omp simd
      for (int lane = 0; lane < line; ++lane) to[i + lane] = from[i + lane];
    }
  }

  template <class Value>
  bool differs(const Value* first, const Value* second) const {
    int changed = 0;
#pragma omp simd reduction(| : changed)
    for (int i = 0; i < count_; ++i) changed |= static_cast<int>(first[i] != second[i]);
    return changed != 0;
  }

  [[nodiscard]] const T* input(const void* plane) const { return static_cast<const T*>(plane) + first_; }

  [[nodiscard]] InputValues<R, T> inputs(const Sample& sample, int i) const {
    InputValues<R, T> x;
    FIELDFOLD_UNROLL
    for (int k = 0; k < R::inputs; ++k) x[k] = input(sample.inputs[k])[i];
    return x;
  }

  // The bodies of the vector loops are functions, because OpenMP would keep their variables in memory.
  void fold_cell_quickly(int i, const TapeEntry& entry) {
    R cell = cells_.get(i);
    add_quickly<R, T>(cell, inputs(entry.sample, i), entry);
    cells_.set(i, cell);
  }

  void fold_cell_carefully(int i, const Sample& sample, T factor, double& weight_entry) {
    R cell = cells_.get(i);
    add_carefully<R, T>(cell, inputs(sample, i), factor, sample, weight_entry);
    cells_.set(i, cell);
  }

  alignas(line_bytes) Cells<R, chunk> cells_;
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
  const FoldChunk fold =
      visit_rule(job.state.rule, job.state.type, []<class R, class T>(R, T) { return &fold_chunk<R, T>; });
  visit_real(job.state.type, [&]<class T>(T) {
    if (job.reduction) {
      const Work& work = *job.reduction;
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
