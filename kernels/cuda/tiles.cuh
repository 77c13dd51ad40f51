// How a block reduces a tile. The stash and the fold share this so that they sum a dense array in the same order:
// thread t adds the packs t, t + threads, ... of the tile, and thread 0 then adds what is left over.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "kernels/math/pack.hpp"
#include "kernels/math/reducing.hpp"
#include "kernels/tuning.hpp"

namespace fieldfold::kernels::cuda {

using tuning::cuda::threads;

template <class To, class T, int Size>
__device__ __forceinline__ Pack<To, Size> convert(const Pack<T, Size>& pack) {
  Pack<To, Size> converted;
#pragma unroll
  for (int v = 0; v < Size; ++v) converted.values[v] = static_cast<To>(pack.values[v]);
  return converted;
}

/// The `index`th pack from `base` on.
template <int Size, class T>
__device__ __forceinline__ Pack<T, Size> load_pack(const T* base, std::int64_t index) {
  return reinterpret_cast<const Pack<T, Size>*>(base)[index];
}

template <int Size, class T>
__device__ __forceinline__ void store_pack(T* base, std::int64_t index, const Pack<T, Size>& pack) {
  reinterpret_cast<Pack<T, Size>*>(base)[index] = pack;
}

/// The whole block must call this. Only thread 0 gets the result.
template <int Threads, class Value, class Combine>
__device__ __forceinline__ Value reduce_block(const Value& value, Combine combine) {
  using BlockReduce = cub::BlockReduce<Value, Threads>;
  __shared__ typename BlockReduce::TempStorage storage;
  return BlockReduce(storage).Reduce(value, combine);
}

template <class T>
__device__ __forceinline__ void add_left_over(Running<T>& running, const T* values, std::int32_t count) {
  if (threadIdx.x != 0) return;
  for (std::int32_t i = count / pack_size<T> * pack_size<T>; i < count; ++i) running.add(values[i]);
}

/// Writes the tile's totals, unless it holds a bad value. Tells the whole block whether it did.
template <class T>
__device__ __forceinline__ bool finish_quickly(const Running<T>& mine, const Tile& tile, bool is_weight, Totals& out) {
  const Running<T> all = reduce_block<threads>(mine, [](const Running<T>& a, const Running<T>& b) { return a + b; });
  const bool sound = threadIdx.x == 0 && all.is_sound(is_weight);
  if (sound) out = all.totals(tile);
  return __syncthreads_or(sound) != 0;
}

template <class T, int Batch>
__device__ __forceinline__ void reduce_carefully(const Tile& tile, const Channel& channel, Totals& out) {
  const Totals mine = stash_carefully<T, Batch>(tile, channel, static_cast<int>(threadIdx.x), threads);
  const Totals all = reduce_block<threads>(mine, CombineTotals<T>{});
  if (threadIdx.x == 0) out = all;
}

/// Redoes the tile of the rare block that cannot finish quickly. It is not inlined, and finds the tile again, so that
/// it costs the quick path no registers.
template <class T>
__device__ __noinline__ void finish_carefully(const Work& work, const std::uint64_t* length, const Channel channel,
                                              Totals& out) {
  reduce_carefully<T, 1>(find_tile(work, blockIdx.x, length), channel, out);
  __syncthreads();
}

}  // namespace fieldfold::kernels::cuda
