#include <algorithm>
#include <span>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/tiles.cuh"

namespace fieldfold::kernels::cuda {
namespace {

using tuning::cuda::gather_run;
using tuning::cuda::plain_threads;

/// Adds up every `stride`th of `count` totals. Only thread 0 gets the result.
template <class T>
__device__ Totals add_up(const Totals* totals, std::int64_t count, std::int64_t stride) {
  const CombineTotals<T> combine;
  Totals mine = empty_totals<T>();
  for (std::int64_t i = threadIdx.x * stride; i < count; i += plain_threads * stride) mine = combine(mine, totals[i]);
  return reduce_block<plain_threads>(mine, combine);
}

/// A step with few tiles is left to the second kernel alone, which saves small meshes a launch.
constexpr bool has_runs(const Gather::Step& step) { return step.tile_count > gather_run; }

/// A block adds up `gather_run` consecutive tiles of one step, into the first of them.
template <class T>
__global__ void __launch_bounds__(plain_threads) gather_runs(const __grid_constant__ Gather job) {
  const Gather::Step& step = job.steps[blockIdx.x % job.count];
  const std::int64_t first = blockIdx.x / job.count * gather_run;
  if (!has_runs(step) || first >= step.tile_count) return;
  Totals* const tiles = step.tiles + blockIdx.y * step.tile_count + first;
  const Totals all = add_up<T>(tiles, lesser(step.tile_count - first, +gather_run), 1);
  if (threadIdx.x == 0) *tiles = all;
}

template <class T>
__global__ void __launch_bounds__(plain_threads) gather_steps(const __grid_constant__ Gather job) {
  const Gather::Step& step = job.steps[blockIdx.x];
  const Totals all =
      add_up<T>(step.tiles + blockIdx.y * step.tile_count, step.tile_count, has_runs(step) ? gather_run : 1);
  if (threadIdx.x == 0) step.totals[blockIdx.y] = all;
}

auto kernels_for(Type type) {
  return visit_type(type, []<class T>(T) { return std::array{&gather_runs<T>, &gather_steps<T>}; });
}

}  // namespace

void run(const Gather& job, const Queue& queue) {
  std::int64_t runs = 0;
  for (const Gather::Step& step : std::span(job.steps).first(job.count)) {
    if (has_runs(step)) runs = std::max(runs, divide_up(step.tile_count, gather_run));
  }
  const auto [of_runs, of_steps] = kernels_for(job.type);
  launch(of_runs, {runs * job.count, plain_threads, job.components}, queue, job);
  launch(of_steps, {job.count, plain_threads, job.components}, queue, job);
}

void load_gather_kernels() {
  for (const Type type : all_types) {
    for (auto* const kernel : kernels_for(type)) load(kernel);
  }
}

}  // namespace fieldfold::kernels::cuda
