#include <algorithm>
#include <bit>
#include <numeric>

#include "kernels/cpu/parallel.hpp"
#include "kernels/cpu/run.hpp"
#include "kernels/math/selecting.hpp"

namespace fieldfold::kernels::cpu {
namespace {

constexpr int word_bits = Marks::word_bits;

/// Returns a bit for each of `count` particles from `first` on, which is set if the particle lies in every range.
std::uint32_t mark_word(const Select& job, std::int64_t first, int count) {
  std::uint32_t word = ~std::uint32_t{0} >> (word_bits - count);
  for (const Select::Range& range : job.ranges) {
    if (word == 0) break;
    word &= visit_type(range.column.type, [&]<class T>(T) {
      std::uint32_t within = 0;
      for (int bit = 0; bit < count; ++bit) {
        const T x = load_unaligned<T>(range.column.data + (first + bit) * range.column.stride);
        within |= std::uint32_t{is_within(x, range)} << bit;
      }
      return within;
    });
  }
  return word;
}

void write_record(const Select& job, std::int64_t record, std::int64_t particle) {
  Number* to = job.records + record * (1 + job.keep.size());
  to->integer = particle;
  for (const Column& column : job.keep) *++to = read_column(column, particle);
}

}  // namespace

void run(const Select& job) {
  const Marks marks(job);
  const ListLength list(job.count, job.length);
  const auto end_of = [&](std::int64_t tile) { return std::min(list.used, (tile + 1) * marks.tile_length); };

  share_out(marks.tiles, list.used, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t tile = first; tile < last; ++tile) {
      std::int64_t count = 0;
      for (std::int64_t i = tile * marks.tile_length; i < end_of(tile); i += word_bits) {
        const std::uint32_t word =
            mark_word(job, i, static_cast<int>(std::min<std::int64_t>(word_bits, list.used - i)));
        marks.mask[i / word_bits] = word;
        count += std::popcount(word);
      }
      marks.counts[tile] = count;
    }
  });

  std::partial_sum(marks.counts, marks.counts + marks.tiles, marks.counts);
  *job.matches = {.length = list.used, .matched = marks.counts[marks.tiles - 1], .dropped = list.dropped()};

  share_out(marks.tiles, list.used, [&](std::int64_t first, std::int64_t last) {
    std::int64_t record = first == 0 ? 0 : marks.counts[first - 1];
    for (std::int64_t i = first * marks.tile_length; i < end_of(last - 1); i += word_bits) {
      for (std::uint32_t word = marks.mask[i / word_bits]; word != 0 && record < job.capacity; word &= word - 1) {
        write_record(job, record++, i + std::countr_zero(word));
      }
    }
  });
}

}  // namespace fieldfold::kernels::cpu
