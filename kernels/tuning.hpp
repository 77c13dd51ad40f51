// Every constant that was chosen for speed. None of them changes the bits of any cell.
#pragma once

#include <cstdint>

namespace fieldfold::kernels::tuning {

namespace cuda {

/// The threads in a block of the stash and of the fold, which must agree to sum in the same order. They are few,
/// because the fold keeps a running sum for each thread and sample in shared memory.
inline constexpr int threads = 128;
/// A dense copy is fastest with 32 KiB of loads in flight on each multiprocessor; with twice that it loses 4%.
/// The block count also caps the registers, so that the rare careful path does not set them.
inline constexpr int dense_blocks = 8;
inline constexpr int dense_packs = 2;
/// Boxes need registers for their index arithmetic, so there fewer threads each have more bytes in flight.
inline constexpr int row_blocks = 4;
inline constexpr int row_bytes = 128;
/// A thread's loads in flight. With these a fold keeps about 100 KiB in flight, as a stream of mostly reads needs.
inline constexpr int fold_packs = 8;
inline constexpr int select_values = 16;
/// The careful paths keep fewer loads in flight, since they need their registers for other things.
inline constexpr int careful_values = 4;
/// The blocks per multiprocessor of a fold that also reduces. With more it spills, and lent steps take a tenth longer.
inline constexpr int reducing_blocks = 4;
/// The shortest tile gives each thread a few loads, and still spreads 64^3 values over the whole device.
inline constexpr std::int64_t min_tile = 2048;
/// The most tiles: several waves of blocks, so that the last one matters little, but few enough to hide finding a tile
/// among boxes.
inline constexpr std::int64_t max_tiles = 4096;
/// Short tiles keep the running blocks close together in memory, which gains a dense copy 4%. Shorter ones gain no
/// more than their totals cost.
inline constexpr std::int64_t dense_tile_bytes = 32 << 10;
/// The tiles whose totals one block adds up. One block for a whole step would add 1% to a large one.
inline constexpr std::int64_t gather_run = 2048;
/// The samples that one launch of the fold reduces. With more, too few blocks fit into shared memory.
inline constexpr int reduced_samples = 16;
/// The threads in a block of all other kernels.
inline constexpr int plain_threads = 256;
/// An upload up to this size goes through pinned memory and does not wait. That covers work lists of 10,000 boxes.
inline constexpr std::int64_t staged_bytes = 4 << 20;
/// How many such uploads may be in flight: the CPU runs at most 32 steps ahead.
inline constexpr int staged_uploads = 64;

}  // namespace cuda

namespace cpu {

/// The shortest tile is long enough to hide the sum over its lanes.
inline constexpr std::int64_t min_tile = 8192;
/// This many tiles share out evenly among a hundred threads.
inline constexpr std::int64_t max_tiles = 1024;
/// Waking a thread takes as long as working on about this many values.
inline constexpr std::int64_t values_per_thread = 32768;
/// The cells whose state stays in the first-level cache while a tape passes over them.
inline constexpr int chunk = 128;
/// How far ahead of its loads a loop prefetches. Hardware prefetchers stop at each page and follow few streams.
inline constexpr int stash_prefetch_bytes = 2048;
inline constexpr int fold_prefetch_cells = 256;
/// A ring of slots this large outgrows the cache, so its stores bypass it and save reading each line first.
inline constexpr std::int64_t streaming_bytes = 4 << 20;

}  // namespace cpu

/// A selection's tiles: each block of its second pass adds up the counts of all the tiles before its own.
inline constexpr std::int64_t min_select_tile = 8192;
inline constexpr std::int64_t max_select_tiles = 4096;

}  // namespace fieldfold::kernels::tuning
