#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <span>

#include "kernels/cpu/lanes.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/cpu/run.hpp"
#include "kernels/tuning.hpp"

namespace fieldfold::kernels::cpu {
namespace {

/// Copies a cache line without reading the old one or keeping the new one.
void stream_line(void* to, const void* from) {
#ifdef __x86_64__
  for (int i = 0; i < line_bytes / 16; ++i) {
    _mm_stream_si128(static_cast<__m128i*>(to) + i, _mm_loadu_si128(static_cast<const __m128i*>(from) + i));
  }
#else
  std::memcpy(to, from, line_bytes);
#endif
}

void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

/// Reduces consecutive values, and copies them to `to` if that is set.
template <class T, class Slot>
void stash_run(const T* from, std::int32_t count, Slot* to, std::int64_t to_stride, bool streaming, Lanes<T>& lanes) {
  constexpr int width = Lanes<T>::width;
  const bool by_line =
      std::is_same_v<T, Slot> && streaming && to != nullptr && to_stride == 1 && is_aligned(to, line_bytes);
  lanes.add(from, count, [&](std::int32_t i) {
    __builtin_prefetch(reinterpret_cast<const char*>(from + i) + tuning::cpu::stash_prefetch_bytes);
    if (by_line) stream_line(to + i, from + i);
  });
  if (to == nullptr) return;
  for (std::int32_t i = by_line ? count / width * width : 0; i < count; ++i)
    to[i * to_stride] = static_cast<Slot>(from[i]);
}

template <class T, class Slot>
Running<T> stash_quickly(const Tile& tile, const Channel& channel, bool streaming) {
  const TiledBox& tiled = *tile.tiled;
  Lanes<T> lanes;
  std::array<T, tuning::cpu::chunk> gathered;
  const bool dense = tiled.stride[2] == sizeof(T);
  const std::int32_t run = dense ? tile.extent[2] : tuning::cpu::chunk;
  for (std::int64_t i = 0; i < tile.extent[0]; ++i) {
    for (std::int64_t j = 0; j < tile.extent[1]; ++j) {
      for (std::int32_t k = 0; k < tile.extent[2]; k += run) {
        const std::int32_t count = std::min(run, tile.extent[2] - k);
        const std::byte* const from = channel.data + tile.data_offset + dot({i, j, k}, tiled.stride);
        if (!dense) {
          for (std::int32_t n = 0; n < count; ++n) gathered[n] = load_unaligned<T>(from + n * tiled.stride[2]);
        }
        Slot* to = static_cast<Slot*>(channel.plane);
        if (to != nullptr) to += tile.ring_offset + dot({i, j, k}, tiled.ring_stride);
        stash_run(dense ? reinterpret_cast<const T*>(from) : gathered.data(), count, to, tiled.ring_stride[2],
                  streaming, lanes);
      }
    }
  }
  if (streaming) finish_streaming();
  return lanes.total();
}

template <class T, class Slot>
void stash(const Stash& job) {
  const std::int64_t values = job.work.values * job.components;
  const bool streaming = job.slot != nullptr && values * std::int64_t{sizeof(Slot)} >= tuning::cpu::streaming_bytes;
  share_out(job.work.tiles, values, [&](std::int64_t first, std::int64_t last) {
    for (auto index = static_cast<std::int32_t>(first); index < last; ++index) {
      const Tile tile = find_tile(job.work, index, job.length);
      const bool plain = is_plain<T>(job, *tile.tiled);
      for (int component = 0; component < job.components; ++component) {
        const Channel channel = channel_of(job, tile.tiled->box, component);
        Running<T> running{};
        if (plain) vectorised([&] { running = stash_quickly<T, Slot>(tile, channel, streaming); });
        job.tiles[component * job.work.tiles + index] = plain && running.is_sound(job.is_weight)
                                                            ? running.totals(tile)
                                                            : stash_tile_carefully(job.type, tile, channel);
      }
    }
  });
}

}  // namespace

Totals stash_tile_carefully(Type type, const Tile& tile, const Channel& channel) {
  Totals totals{};
  visit_type(type,
             [&]<class T>(T) { vectorised([&] { totals = stash_carefully<T, 1>(tile, Channel(channel), 0, 1); }); });
  return totals;
}

void run(const Stash& job) {
  if (job.type == Type::float32 && job.slot_type == Type::float32) return stash<float, float>(job);
  visit_type(job.type, [&]<class T>(T) { stash<T, double>(job); });
}

void run(const Gather& job) {
  visit_type(job.type, [&]<class T>(T) {
    for (const Gather::Step& step : std::span(job.steps).first(job.count)) {
      for (int component = 0; component < job.components; ++component) {
        const Totals* const tiles = step.tiles + component * step.tile_count;
        step.totals[component] = std::accumulate(tiles, tiles + step.tile_count, empty_totals<T>(), CombineTotals<T>{});
      }
    }
  });
}

}  // namespace fieldfold::kernels::cpu
