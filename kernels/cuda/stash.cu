#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/tiles.cuh"

namespace fieldfold::kernels::cuda {
namespace {

/// A block takes one tile of one component of a dense array.
template <class T, class Slot>
__global__ void __launch_bounds__(threads, tuning::cuda::dense_blocks) stash_dense(const __grid_constant__ Stash job) {
  constexpr int size = pack_size<T>;
  constexpr int batch = tuning::cuda::dense_packs;
  const Tile tile = dense_tile(job.work, blockIdx.x, job.length);
  const Channel channel = channel_of(job, job.work.first.box, blockIdx.y);
  const T* const from = reinterpret_cast<const T*>(channel.data) + tile.first;
  Slot* const to = channel.plane != nullptr ? static_cast<Slot*>(channel.plane) + tile.ring_offset : nullptr;
  const std::int32_t packs = tile.count() / size;

  Running<T> running = Running<T>::empty();
#pragma unroll 1
  for (std::int32_t first = threadIdx.x; first < packs; first += batch * threads) {
    Pack<T> x[batch];
#pragma unroll
    for (int b = 0; b < batch; ++b) {
      if (first + b * threads < packs) x[b] = load_pack<size>(from, first + b * threads);
    }
#pragma unroll
    for (int b = 0; b < batch; ++b) {
      if (first + b * threads >= packs) break;
      if (to != nullptr) store_pack(to, first + b * threads, convert<Slot>(x[b]));
#pragma unroll
      for (const T value : x[b].values) running.add(value);
    }
  }
  add_left_over(running, from, tile.count());
  const std::int32_t left_over = packs * size + threadIdx.x;
  if (to != nullptr && left_over < tile.count()) to[left_over] = static_cast<Slot>(from[left_over]);

  Totals& out = job.tiles[blockIdx.y * job.work.tiles + blockIdx.x];
  if (!finish_quickly(running, tile, job.is_weight, out)) finish_carefully<T>(job.work, job.length, channel, out);
}

/// Whether a thread can take a pack's worth of a row at a time, and store it as one.
template <class T>
__device__ bool has_whole_packs(const Tile& tile) {
  const TiledBox& tiled = *tile.tiled;
  return tiled.stride[2] == sizeof(T) && tiled.ring_stride[2] == 1 &&
         (tile.extent[2] | tile.ring_offset | tiled.ring_stride[0] | tiled.ring_stride[1]) % pack_size<T> == 0;
}

/// Stashes a tile of any strides. A thread loads `Width` values of a row, which then share the arithmetic that finds
/// them, and `Components` components at once, so that the lines of an interleaved vector are read only once.
template <class T, class Slot, int Components, int Width>
__device__ void stash_rows(const Stash& job, const Tile& tile, const Channel& channel, Running<T>* running) {
  constexpr int batch = divide_up(tuning::cuda::row_bytes, sizeof(T) * Components * Width);
  const std::int32_t count = tile.count() / Width;
  if (count == 0) return;
  const TiledBox& tiled = *tile.tiled;
  const auto narrowed = [](const std::array<std::int64_t, 3>& s) {
    return std::array{static_cast<std::int32_t>(s[0]), static_cast<std::int32_t>(s[1]),
                      static_cast<std::int32_t>(s[2] * Width)};
  };
  const auto stride = narrowed(tiled.stride);
  const auto ring_stride = narrowed(tiled.ring_stride);
  const std::int64_t component_stride = tiled.box.component_stride;
  const std::byte* const from = channel.data + tile.data_offset;
  Slot* const to = channel.plane != nullptr ? static_cast<Slot*>(channel.plane) + tile.ring_offset : nullptr;

  Cursor<std::int32_t> cursor({tile.extent[0], tile.extent[1], tile.extent[2] / Width}, threadIdx.x, threads);
#pragma unroll 1
  for (std::int32_t first = threadIdx.x; first < count; first += batch * threads) {
    Pack<T, Width> x[batch][Components];
    std::int32_t place[batch];
#pragma unroll
    for (int b = 0; b < batch; ++b, cursor.advance()) {
      if (first + b * threads >= count) continue;
      place[b] = dot(cursor.at(), ring_stride);
#pragma unroll
      for (int c = 0; c < Components; ++c) {
        // The values are loaded one by one, since ghosts leave a row unaligned.
        const auto* const row = reinterpret_cast<const T*>(from + c * component_stride + dot(cursor.at(), stride));
#pragma unroll
        for (int v = 0; v < Width; ++v) x[b][c].values[v] = __ldg(row + v);
      }
    }
#pragma unroll
    for (int b = 0; b < batch; ++b) {
      if (first + b * threads >= count) continue;
#pragma unroll
      for (int c = 0; c < Components; ++c) {
        if (to != nullptr) store_pack(to + c * job.slot_stride + place[b], 0, convert<Slot>(x[b][c]));
#pragma unroll
        for (const T value : x[b][c].values) running[c].add(value);
      }
    }
  }
}

/// A block takes one tile of `Components` components of any box.
template <class T, class Slot, int Components>
__global__ void __launch_bounds__(threads, tuning::cuda::row_blocks) stash_boxes(const __grid_constant__ Stash job) {
  const Tile tile = find_tile(job.work, blockIdx.x, job.length);
  const int first = blockIdx.y * Components;
  const bool plain = is_plain<T>(job, *tile.tiled);
  Running<T> running[Components];
  for (Running<T>& one : running) one = Running<T>::empty();
  if (plain) {
    const Channel channel = channel_of(job, tile.tiled->box, first);
    if (Components == 1 && has_whole_packs<T>(tile)) {
      stash_rows<T, Slot, 1, pack_size<T>>(job, tile, channel, running);
    } else {
      stash_rows<T, Slot, Components, 1>(job, tile, channel, running);
    }
  }
#pragma unroll
  for (int c = 0; c < Components; ++c) {
    Totals& out = job.tiles[(first + c) * job.work.tiles + blockIdx.x];
    if (plain && finish_quickly(running[c], tile, job.is_weight, out)) continue;
    finish_carefully<T>(job.work, job.length, channel_of(job, tile.tiled->box, first + c), out);
  }
}

/// The kernel for a job that is known to need the careful path. It has the registers that this path takes.
template <class T>
__global__ void __launch_bounds__(threads) stash_with_care(const __grid_constant__ Stash job) {
  const Tile tile = find_tile(job.work, blockIdx.x, job.length);
  reduce_carefully<T, tuning::cuda::careful_values>(tile, channel_of(job, tile.tiled->box, blockIdx.y),
                                                    job.tiles[blockIdx.y * job.work.tiles + blockIdx.x]);
}

auto* careful_kernel(Type type) {
  return visit_type(type, []<class T>(T) { return &stash_with_care<T>; });
}

constexpr int vector_components = 3;

enum class Arrangement { dense, boxes, interleaved };

Arrangement arrangement_of(const Stash& job) {
  const TiledBox& tiled = job.work.first;
  const auto size = static_cast<std::int64_t>(size_of(job.type));
  const std::int64_t component_stride = job.components > 1 ? tiled.box.component_stride : 0;
  if (job.work.box_count == 1 && tiled.extent[1] == 1 && tiled.stride[2] == size && tiled.ring_stride[2] == 1 &&
      is_aligned(tiled.box.data, pack_bytes) && (component_stride | tiled.box.offset * size) % pack_bytes == 0) {
    return Arrangement::dense;
  }
  const bool interleaved =
      job.components % vector_components == 0 && std::abs(component_stride) < std::abs(tiled.stride[2]);
  return interleaved && !is_integer(job.type) ? Arrangement::interleaved : Arrangement::boxes;
}

auto* stash_kernel(Type type, Type slot_type, Arrangement arrangement) {
  const auto choose = [&]<class T, class Slot>(T, Slot) {
    if constexpr (std::is_floating_point_v<T>) {
      if (arrangement == Arrangement::interleaved) return &stash_boxes<T, Slot, vector_components>;
    }
    return arrangement == Arrangement::dense ? &stash_dense<T, Slot> : &stash_boxes<T, Slot, 1>;
  };
  if (type == Type::float32 && slot_type == Type::float32) return choose(float{}, float{});
  return visit_type(type, [&](auto zero) { return choose(zero, double{}); });
}

}  // namespace

void run(const Stash& job, const Queue& queue) {
  if (!visit_type(job.type, [&]<class T>(T) { return is_plain<T>(job, job.work.first); })) {
    return launch(careful_kernel(job.type), {job.work.tiles, threads, job.components}, queue, job);
  }
  const Arrangement arrangement = arrangement_of(job);
  const int layers = job.components / (arrangement == Arrangement::interleaved ? vector_components : 1);
  launch(stash_kernel(job.type, job.slot_type, arrangement), {job.work.tiles, threads, layers}, queue, job);
}

void load_stash_kernels() {
  for (const Type type : all_types) {
    for (const Type slot_type : {Type::float32, Type::float64}) {
      for (const Arrangement arrangement : {Arrangement::dense, Arrangement::boxes, Arrangement::interleaved}) {
        load(stash_kernel(type, slot_type, arrangement));
      }
    }
    load(careful_kernel(type));
  }
}

}  // namespace fieldfold::kernels::cuda
