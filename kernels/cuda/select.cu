#include <algorithm>
#include <cub/block/block_scan.cuh>
#include <functional>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/tiles.cuh"
#include "kernels/math/selecting.hpp"

namespace fieldfold::kernels::cuda {
namespace {

using tuning::cuda::plain_threads;
constexpr int word_bits = Marks::word_bits;
static_assert(tuning::min_select_tile % (plain_threads * word_bits) == 0);

struct List {
  std::int64_t capacity;
  const std::uint64_t* length;
};

/// Marks the particles of one tile that lie in one range, and in all before it unless it is the first. A range without
/// data takes them all. A warp tests 32 words' particles side by side, and each lane keeps one of the words.
template <class T>
__global__ void __launch_bounds__(plain_threads) mark(Marks marks, List list, Select::Range range, bool is_first) {
  constexpr int batch = tuning::cuda::select_values;
  const Column column = range.column;
  const bool aligned = is_aligned(column.data, sizeof(T)) && column.stride % std::int64_t{sizeof(T)} == 0;
  const int lane = threadIdx.x % word_bits;
  const std::int64_t begin = blockIdx.x * marks.tile_length;
  const std::int64_t end = lesser(ListLength(list.capacity, list.length).used, begin + marks.tile_length);
  std::int64_t count = 0;
  for (std::int64_t first = begin + (threadIdx.x - lane) * word_bits; first < end; first += plain_threads * word_bits) {
    const auto left = static_cast<int>(lesser<std::int64_t>(end - first, word_bits * word_bits));
    const std::byte* from = column.data + (first + lane) * column.stride;
    const std::int64_t step = word_bits * column.stride;
    std::uint32_t mine = 0;
    const auto vote = [&](int word, bool within) {
      const std::uint32_t votes = __ballot_sync(~0U, within);
      if (word == lane) mine = votes;
    };
    if (column.data != nullptr && aligned && left == word_bits * word_bits) {
#pragma unroll 1
      for (int word = 0; word < word_bits; word += batch) {
        T x[batch];
#pragma unroll
        for (int b = 0; b < batch; ++b, from += step) x[b] = *reinterpret_cast<const T*>(from);
#pragma unroll
        for (int b = 0; b < batch; ++b) vote(word + b, is_within(x[b], range));
      }
    } else {
      for (int word = 0; word < word_bits; ++word, from += step) {
        vote(word,
             word * word_bits + lane < left && (column.data == nullptr || is_within(load_unaligned<T>(from), range)));
      }
    }
    if (lane * word_bits < left) {
      std::uint32_t& word = marks.mask[first / word_bits + lane];
      word = mine = is_first ? mine : mine & word;
      count += __popc(mine);
    }
  }
  count = reduce_block<plain_threads>(count, std::plus<>{});
  if (threadIdx.x == 0) marks.counts[blockIdx.x] = count;
}

auto* mark_kernel(Type type) {
  return visit_type(type, []<class T>(T) { return &mark<T>; });
}

/// As many of the kept columns as one launch can name.
struct Records {
  static constexpr int max_columns = 32;

  Number* data;
  std::int64_t capacity;
  int width;
  int first_column;
  int column_count;
  std::array<Column, max_columns> columns;
};

__global__ void __launch_bounds__(plain_threads)
    compact(Marks marks, List list, const __grid_constant__ Records records, Matches* matches) {
  using BlockScan = cub::BlockScan<int, plain_threads>;
  __shared__ typename BlockScan::TempStorage storage;
  __shared__ std::int64_t before;
  const ListLength length(list.capacity, list.length);

  std::int64_t earlier = 0;
  for (unsigned tile = threadIdx.x; tile < blockIdx.x; tile += plain_threads) earlier += marks.counts[tile];
  earlier = reduce_block<plain_threads>(earlier, std::plus<>{});
  if (threadIdx.x == 0) {
    before = earlier;
    if (blockIdx.x == gridDim.x - 1) *matches = {length.used, earlier + marks.counts[blockIdx.x], length.dropped()};
  }
  __syncthreads();

  const std::int64_t begin = blockIdx.x * marks.tile_length;
  const std::int64_t end = lesser(length.used, begin + marks.tile_length);
  std::int64_t written = before;
  for (std::int64_t first = begin; first < end && written < records.capacity; first += plain_threads * word_bits) {
    const std::int64_t mine = first + threadIdx.x * word_bits;
    std::uint32_t word = mine < end ? marks.mask[mine / word_bits] : 0;
    int offset = 0;
    int found = 0;
    BlockScan(storage).ExclusiveSum(__popc(word), offset, found);
    for (std::int64_t record = written + offset; word != 0 && record < records.capacity; word &= word - 1, ++record) {
      const std::int64_t particle = mine + __ffs(static_cast<int>(word)) - 1;
      Number* const to = records.data + record * records.width;
      to->integer = particle;
      for (int c = 0; c < records.column_count; ++c) {
        to[1 + records.first_column + c] = read_column(records.columns[c], particle);
      }
    }
    written += found;
    __syncthreads();
  }
}

}  // namespace

void run(const Select& job, const Queue& queue) {
  const Marks marks(job);
  const List list{job.count, job.length};
  const Shape shape{marks.tiles, plain_threads};
  for (std::size_t r = 0; r == 0 || r < job.ranges.size(); ++r) {
    const Select::Range range = job.ranges.empty() ? Select::Range{} : job.ranges[r];
    launch(mark_kernel(range.column.type), shape, queue, marks, list, range, r == 0);
  }
  const auto columns = static_cast<int>(job.keep.size());
  for (int first = 0; first == 0 || first < columns; first += Records::max_columns) {
    Records records{job.records, job.capacity, 1 + columns, first, std::min(columns - first, +Records::max_columns),
                    {}};
    std::copy_n(job.keep.begin() + first, records.column_count, records.columns.begin());
    launch(compact, shape, queue, marks, list, records, job.matches);
  }
}

void load_select_kernels() {
  for (const Type type : all_types) load(mark_kernel(type));
  load(compact);
}

}  // namespace fieldfold::kernels::cuda
