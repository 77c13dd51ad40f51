#include "kernels/cpu/parallel.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>

#include "kernels/default_arithmetic.hpp"
#include "kernels/tuning.hpp"

namespace fieldfold::kernels::cpu {
namespace {

// A forked child has none of its parent's threads, and libgomp would wait for them for ever.
bool is_forked = false;
[[maybe_unused]] const int fork_watch = pthread_atfork(nullptr, nullptr, [] { is_forked = true; });

thread_local int most_threads = 1;

}  // namespace

void limit_threads(int most) { most_threads = most; }

void share_out(std::int64_t tasks, std::int64_t values, const std::function<void(std::int64_t, std::int64_t)>& body) {
  const auto threads = static_cast<int>(
      std::min<std::int64_t>({tasks, values / tuning::cpu::values_per_thread, omp_get_max_threads(), most_threads}));
  if (threads <= 1 || is_forked) return body(0, tasks);
#pragma omp parallel num_threads(threads)
  {
    const DefaultArithmetic arithmetic;
    const int thread = omp_get_thread_num();
    const int team = omp_get_num_threads();
    body(tasks * thread / team, tasks * (thread + 1) / team);
  }
}

}  // namespace fieldfold::kernels::cpu
