#include <fmt/format.h>
#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <new>
#include <set>

#include "peer_openmp.hpp"
#include "quiet_averager.hpp"
#include "table.hpp"

namespace bench {
namespace {

constexpr std::int64_t side = 320;
constexpr std::int64_t cells = side * side * side;
constexpr Timing timing{.steps = 16, .rounds = 3, .warm_up = 16};

/// Makes an array on huge pages, like fieldfold's own memory, and first touched by the threads that will use it.
template <class T, class Value>
std::shared_ptr<T> make_plane(Value value) {
  void* memory = nullptr;
  if (posix_memalign(&memory, 2 << 20, cells * sizeof(T)) != 0) throw std::bad_alloc();
  madvise(memory, cells * sizeof(T), MADV_HUGEPAGE);
  T* const plane = static_cast<T*>(memory);
#pragma omp parallel for schedule(static)
  for (std::int64_t i = 0; i < cells; ++i) plane[i] = static_cast<T>(value(i));
  return {plane, std::free};
}

template <class T>
void copy_in_parallel(const T* from, T* to) {
#pragma omp parallel
  {
    const std::int64_t first = cells * omp_get_thread_num() / omp_get_num_threads();
    const std::int64_t last = cells * (omp_get_thread_num() + 1) / omp_get_num_threads();
    std::copy(from + first, from + last, to + first);
  }
}

template <class T>
void standard_case(Table& table, int threads) {
  if (!table.begin(fmt::format("CPU, 320^3 {}, {} threads", type_name<T>(), threads))) return;
  omp_set_num_threads(threads);
  const std::array inputs{make_plane<T>(noise), make_plane<T>([](std::int64_t i) { return noise(i + cells); })};
  const auto input = [&](std::int64_t n) { return inputs[n % 2].get(); };
  const auto zero = [](std::int64_t) { return 0; };

  const auto spare = make_plane<T>(zero);
  table.add_copy(time_steps([&](std::int64_t n) { copy_in_parallel(input(n), spare.get()); }, timing));

  fieldfold::Averager averager = quiet_averager(standard_yaml());
  const auto ours = [&](std::int64_t n) {
    averager.step(n + 1, 1, fieldfold::field("x", input(n), {side, side, side}));
  };
  table.add("fieldfold", time_steps(ours, timing));

  const auto mean = make_plane<double>(zero);
  const auto moment = make_plane<double>(zero);
  const auto min = make_plane<T>([](std::int64_t) { return INFINITY; });
  const auto max = make_plane<T>([](std::int64_t) { return -INFINITY; });
  const auto time_peer = [&](auto peer) {
    const auto step = [&](std::int64_t n) {
      peer({input(n), mean.get(), moment.get(), min.get(), max.get(), cells, 1.0 / (n + 1)});
    };
    return time_steps(step, {.steps = 4, .rounds = 3, .warm_up = 2});
  };
  table.add("fused OpenMP loop", std::min(time_peer(step_with_openmp<T, false>), time_peer(step_with_openmp<T, true>)));
}

}  // namespace

void run_cpu_cases(Table& table) {
  for (const int threads : std::set{2, omp_get_max_threads()}) {
    standard_case<float>(table, threads);
    standard_case<double>(table, threads);
  }
}

}  // namespace bench
