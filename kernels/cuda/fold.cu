#include <algorithm>
#include <bit>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/tiles.cuh"
#include "kernels/math/folding.hpp"

namespace fieldfold::kernels::cuda {
namespace {

/// Writes folded cells back as the `pack`th of each plane. A record seldom changes, and then it is not written.
template <class R, int Size>
__device__ __forceinline__ void store_cells(const State& state, std::int64_t pack, Cells<R, Size>& loaded,
                                            const R (&cells)[Size]) {
  Cells<R, Size> folded;
#pragma unroll
  for (int v = 0; v < Size; ++v) folded.set(v, cells[v]);
  for_each_plane_of<R>(state, [&]<class Value>(int position, const Plane& plane, Value* values) {
    const Pack<Value, Size>& before = loaded.template plane<Value>(position);
    const Pack<Value, Size>& after = folded.template plane<Value>(position);
    bool is_due = plane.role != Role::record;
#pragma unroll
    for (int v = 0; v < Size; ++v) is_due |= before.values[v] != after.values[v];
    if (is_due) store_pack(values, pack, after);
  });
}

template <class R, int Size>
__device__ __forceinline__ Cells<R, Size> load_cells(const State& state, std::int64_t pack) {
  Cells<R, Size> cells;
  for_each_plane_of<R>(state, [&]<class Value>(int position, const Plane&, Value* values) {
    cells.template plane<Value>(position) = load_pack<Size>(values, pack);
  });
  return cells;
}

template <class R, class T, int Batch>
__device__ __forceinline__ void fold_cell_carefully(const State& state, const Tape& tape, std::int64_t i) {
  Cells<R, 1> loaded = load_cells<R, 1>(state, i);
  const double old_entry = weight_entry(state, i);
  R cell = loaded.get(0);
  double entry = old_entry;
  for (int first = 0; first < tape.count; first += Batch) {
    InputValues<R, T> x[Batch];
    T factor[Batch];
#pragma unroll
    for (int b = 0; b < Batch; ++b) {
      if (first + b >= tape.count) break;
      const Sample& sample = tape.entries[first + b].sample;
      factor[b] = sample.weights != nullptr ? static_cast<const T*>(sample.weights)[i] : 1;
#pragma unroll
      for (int k = 0; k < R::inputs; ++k) x[b][k] = static_cast<const T*>(sample.inputs[k])[i];
    }
#pragma unroll
    for (int b = 0; b < Batch; ++b) {
      if (first + b < tape.count) add_carefully<R, T>(cell, x[b], factor[b], tape.entries[first + b].sample, entry);
    }
  }
  store_cells(state, i, loaded, {cell});
  replace_weight_entry(state, i, old_entry, entry);
}

/// Folds the cells of one pack in registers, and shows `see` each sample's pack of the first input.
template <class R, class T, class See>
__device__ __forceinline__ void fold_pack(const State& state, const Tape& tape, std::int64_t pack, bool irregular,
                                          See see) {
  constexpr int size = pack_size<T>;
  constexpr int batch = divide_up(tuning::cuda::fold_packs, R::inputs);
  Cells<R, size> loaded = load_cells<R, size>(state, pack);
  R cells[size];
#pragma unroll
  for (int v = 0; v < size; ++v) cells[v] = loaded.get(v);

#pragma unroll 1
  for (int first = 0; first < tape.count; first += batch) {
    Pack<T> x[batch][R::inputs];
#pragma unroll
    for (int b = 0; b < batch; ++b) {
      if (first + b >= tape.count) break;
#pragma unroll
      for (int k = 0; k < R::inputs; ++k) {
        x[b][k] = load_pack<size>(static_cast<const T*>(tape.entries[first + b].sample.inputs[k]), pack);
      }
    }
#pragma unroll
    for (int b = 0; b < batch; ++b) {
      if (first + b >= tape.count) break;
#pragma unroll
      for (int v = 0; v < size; ++v) {
        InputValues<R, T> inputs;
#pragma unroll
        for (int k = 0; k < R::inputs; ++k) inputs[k] = x[b][k].values[v];
        add_quickly<R, T>(cells[v], inputs, tape.entries[first + b]);
      }
      see(first + b, x[b][0]);
    }
  }

  bool sound = true;
#pragma unroll
  for (int v = 0; v < size; ++v) sound &= is_sound(cells[v]) && !(irregular && is_own(state.weights[pack * size + v]));
  if (!sound) {
#pragma unroll 1
    for (int v = 0; v < size; ++v) fold_cell_carefully<R, T, 1>(state, tape, pack * size + v);
    return;
  }
  store_cells(state, pack, loaded, cells);
}

/// Folds the cells after the last whole pack, since the inputs have no padding. Only one block calls this.
template <class R, class T>
__device__ __forceinline__ void fold_left_over(const State& state, const Tape& tape) {
  const std::int64_t cell = state.count / pack_size<T> * pack_size<T> + threadIdx.x;
  if (cell < state.count) fold_cell_carefully<R, T, 1>(state, tape, cell);
}

template <class R, class T>
__global__ void __launch_bounds__(threads)
    fold(const __grid_constant__ State state, const __grid_constant__ Tape tape) {
  const std::int64_t pack = std::int64_t{blockIdx.x} * threads + threadIdx.x;
  if (pack < state.count / pack_size<T>) {
    fold_pack<R, T>(state, tape, pack, is_raised(state.irregular), [](int, const Pack<T>&) {});
  }
  if (blockIdx.x == 0) fold_left_over<R, T>(state, tape);
}

template <class R, class T>
__global__ void __launch_bounds__(threads)
    fold_carefully(const __grid_constant__ State state, const __grid_constant__ Tape tape) {
  const std::int64_t cell = std::int64_t{blockIdx.x} * threads + threadIdx.x;
  if (cell < state.count) fold_cell_carefully<R, T, tuning::cuda::careful_values>(state, tape, cell);
}

/// A thread's running sum for each sample, in shared memory: in registers they would halve the occupancy, and fix the
/// tape's length at compile time. Neighbouring threads have neighbouring words, so that no bank is asked twice.
template <class T>
class SharedSums {
 public:
  [[nodiscard]] __device__ Running<T> get(int sample) const {
    Words words;
#pragma unroll
    for (int w = 0; w < word_count; ++w) words[w] = word(sample, w);
    return std::bit_cast<Running<T>>(words);
  }

  __device__ void set(int sample, const Running<T>& running) const {
    const auto words = std::bit_cast<Words>(running);
#pragma unroll
    for (int w = 0; w < word_count; ++w) word(sample, w) = words[w];
  }

 private:
  static constexpr int word_count = sizeof(Running<T>) / sizeof(std::uint64_t);
  using Words = std::array<std::uint64_t, word_count>;

  static __device__ std::uint64_t& word(int sample, int index) {
    extern __shared__ std::uint64_t shared[];
    return shared[(sample * word_count + index) * threads + threadIdx.x];
  }
};

/// A block folds one tile, and reduces it for each sample from `first_reduced` on.
template <class R, class T>
__global__ void __launch_bounds__(threads, tuning::cuda::reducing_blocks)
    fold_and_reduce(const __grid_constant__ State state, const __grid_constant__ Tape tape,
                    const __grid_constant__ Work work, int first_reduced) {
  const SharedSums<T> sums;
  for (int s = first_reduced; s < tape.count; ++s) sums.set(s - first_reduced, Running<T>::empty());

  const Tile tile = dense_tile(work, blockIdx.x);
  const bool irregular = is_raised(state.irregular);
  const std::int64_t end = (tile.first + tile.count()) / pack_size<T>;
#pragma unroll 1
  for (std::int64_t pack = tile.first / pack_size<T> + threadIdx.x; pack < end; pack += threads) {
    fold_pack<R, T>(state, tape, pack, irregular, [&](int sample, const Pack<T>& x) {
      if (sample < first_reduced) return;
      Running<T> sum = sums.get(sample - first_reduced);
#pragma unroll
      for (const T value : x.values) sum.add(value);
      sums.set(sample - first_reduced, sum);
    });
  }
  if (blockIdx.x == 0) fold_left_over<R, T>(state, tape);

#pragma unroll 1
  for (int s = first_reduced; s < tape.count; ++s) {
    const Sample& sample = tape.entries[s].sample;
    if (sample.tiles == nullptr) continue;
    Running<T> sum = sums.get(s - first_reduced);
    add_left_over(sum, static_cast<const T*>(sample.inputs[0]) + tile.first, tile.count());
    if (finish_quickly(sum, tile, false, sample.tiles[blockIdx.x])) continue;
    finish_carefully<T>(work, nullptr, {.data = static_cast<const std::byte*>(sample.inputs[0])},
                        sample.tiles[blockIdx.x]);
  }
}

struct Kernels {
  void (*quick)(State, Tape);
  void (*careful)(State, Tape);
  void (*reducing)(State, Tape, Work, int);  ///< The kernel that also reduces, which only a rule of one input has.
  int pack_size;
  std::size_t bytes_per_reduced;  ///< The shared memory that each reduced sample takes.
};

Kernels kernels_for(Rule rule, Type type) {
  return visit_rule(rule, type, []<class R, class T>(R, T) {
    Kernels kernels{&fold<R, T>, &fold_carefully<R, T>, nullptr, pack_size<T>, threads * sizeof(Running<T>)};
    if constexpr (R::inputs == 1) kernels.reducing = &fold_and_reduce<R, T>;
    return kernels;
  });
}

/// How many samples one launch can reduce on this device.
int reducible(const Kernels& kernels, const Queue& queue) {
  constexpr std::size_t static_bytes = 1024;  // Room for the block-wide reductions.
  return std::min<int>(tuning::cuda::reduced_samples, (queue.shared_bytes - static_bytes) / kernels.bytes_per_reduced);
}

}  // namespace

void run(const Fold& job, const Queue& queue) {
  const Kernels kernels = kernels_for(job.state.rule, job.state.type);
  const std::int64_t cells = job.state.count;
  const auto next_reduced = [&](int sample) {
    while (sample < job.count && !(job.reduction && job.tape[sample].tiles != nullptr)) ++sample;
    return sample;
  };
  for (int first = 0, last = 0; first < job.count; first = last) {
    const int reduced = next_reduced(first);
    last = std::min(job.count, reduced + reducible(kernels, queue));
    const Tape tape = make_tape(job, first, last);
    if (reduced < last) {
      const Work& work = *job.reduction;
      launch(kernels.reducing, {work.tiles, threads, 1, (last - reduced) * kernels.bytes_per_reduced}, queue, job.state,
             tape, work, reduced - first);
    } else if (needs_care(job)) {
      launch(kernels.careful, {divide_up(cells, threads), threads}, queue, job.state, tape);
    } else {
      launch(kernels.quick, {divide_up(cells, threads * kernels.pack_size), threads}, queue, job.state, tape);
    }
  }
}

void load_fold_kernels(const Queue& queue) {
  for (const RuleInfo& each : all_rules()) {
    for (const Type type : {Type::float32, Type::float64}) {
      const Kernels kernels = kernels_for(each.rule, type);
      load(kernels.quick);
      load(kernels.careful);
      if (kernels.reducing == nullptr) continue;
      load(kernels.reducing);
      check(cudaFuncSetAttribute(kernels.reducing, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(reducible(kernels, queue) * kernels.bytes_per_reduced)),
            "to reserve shared memory");
    }
  }
}

}  // namespace fieldfold::kernels::cuda
