// Threads, and vectors as wide as the processor has them.
#pragma once

#include <cstdint>
#include <functional>

namespace fieldfold::kernels::cpu {

/// Bounds the teams that this thread starts from now on. OpenMP's own setting is the solver's, and stays.
void limit_threads(int most);

/// Shares the tasks below `tasks` among as many threads as `values` are worth, and calls `body(first, last)` on each.
/// The caller's own arithmetic must be the default already.
void share_out(std::int64_t tasks, std::int64_t values, const std::function<void(std::int64_t, std::int64_t)>& body);

#ifdef __x86_64__
template <class Body>
[[gnu::target("avx512f,avx512vl,avx512dq,avx512bw,fma"), gnu::flatten]] void with_avx512(const Body& body) {
  body();
}

template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_avx2(const Body& body) {
  body();
}
#endif

/// Runs `body`, and all that it calls, compiled for this processor's widest vectors.
template <class Body>
void vectorised(const Body& body) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl")) return with_avx512(body);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return with_avx2(body);
#endif
  body();
}

}  // namespace fieldfold::kernels::cpu
