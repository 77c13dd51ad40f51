// What both back ends' selections share. A first pass marks the matches in a mask and counts those of each tile; a
// second writes each tile's records behind those of the tiles before it.
#pragma once

#include <cstdint>

#include "kernels/jobs.hpp"
#include "kernels/math/portable.hpp"
#include "kernels/math/tile.hpp"
#include "kernels/tuning.hpp"

namespace fieldfold::kernels {

/// A selection's workspace.
struct Marks {
  static constexpr int word_bits = 32;

  std::int64_t tile_length;
  std::int64_t tiles;  ///< The number of tiles, which is at least one.
  std::int64_t* counts;
  std::uint32_t* mask;

  explicit Marks(const Select& job)
      : tile_length(kernels::tile_length(job.count, tuning::min_select_tile, tuning::max_select_tiles)),
        tiles(greater<std::int64_t>(1, divide_up(job.count, tile_length))),
        counts(reinterpret_cast<std::int64_t*>(job.workspace)),
        mask(reinterpret_cast<std::uint32_t*>(counts + tuning::max_select_tiles)) {}

  static constexpr std::size_t bytes(std::int64_t count) {
    return tuning::max_select_tiles * sizeof(std::int64_t) + divide_up(count, word_bits) * sizeof(std::uint32_t);
  }
};

template <class T>
FIELDFOLD_INLINE bool is_within(T x, const Select::Range& range) {
  const bool is_missing = range.missing && x == narrow<T>(*range.missing);
  return (x >= narrow<T>(range.low)) & (x <= narrow<T>(range.high)) & !is_missing;
}

FIELDFOLD_INLINE Number read_column(const Column& column, std::int64_t i) {
  return visit_type(column.type, [&]<class T>(T) { return widen(load_unaligned<T>(column.data + i * column.stride)); });
}

}  // namespace fieldfold::kernels
