// The two updates behind tally.hpp. On a GPU the threads of a warp that arrive together share one atomic. Nothing waits
// for a thread that may never come, so divergence, early returns and partial warps are all safe.
#pragma once

#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define FIELDFOLD_FUNCTION __host__ __device__ inline
#else
#define FIELDFOLD_FUNCTION inline
#endif

namespace fieldfold::detail {

#ifdef __CUDA_ARCH__

/// The lanes that are here now and hold the same key. Unless told otherwise, nvcc 12 compiles for compute capability
/// 5.2, which has no instruction for this.
__device__ inline unsigned lanes_with(unsigned long long key) {
  const unsigned here = __activemask();
#if __CUDA_ARCH__ >= 700
  return __match_any_sync(here, key);
#else
  unsigned mine = 0;
  for (unsigned rest = here; rest != 0;) {
    const bool is_mine = __shfl_sync(here, key, __ffs(rest) - 1) == key;
    const unsigned group = __ballot_sync(here, is_mine);
    if (is_mine) mine = group;
    rest &= ~group;
  }
  return mine;
#endif
}

__device__ inline void add_atomically(unsigned long long* total, unsigned long long value) { atomicAdd(total, value); }

__device__ inline void add_atomically(double* total, double value) {
#if __CUDA_ARCH__ >= 600
  atomicAdd(total, value);
#else
  // Bits are compared, so that a NaN ends the loop too.
  auto* bits = reinterpret_cast<unsigned long long*>(total);
  unsigned long long seen = *bits;
  unsigned long long expected;
  do {
    expected = seen;
    seen = atomicCAS(bits, expected, __double_as_longlong(__longlong_as_double(expected) + value));
  } while (seen != expected);
#endif
}

/// The lanes that are here now and aim at the same address.
struct Peers {
  __device__ explicit Peers(const void* address) : mask(lanes_with(reinterpret_cast<unsigned long long>(address))) {
    unsigned lower_lanes;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lower_lanes));
    rank = __popc(mask & lower_lanes);
  }

  template <class T>
  __device__ T sum(T value) const {
    if (mask == ~0U) {
      for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(mask, value, distance);
      return value;
    }
    T total = 0;
    for (unsigned rest = mask; rest != 0; rest &= rest - 1) total += __shfl_sync(mask, value, __ffs(rest) - 1);
    return total;
  }

  unsigned mask;
  int rank;
};

#endif

template <class T>
FIELDFOLD_FUNCTION void add(T* total, T value) {
#ifdef __CUDA_ARCH__
  using Word = std::conditional_t<std::is_integral_v<T>, unsigned long long, T>;
  const Peers peers(total);
  const Word sum = peers.sum(static_cast<Word>(value));
  if (peers.rank == 0) add_atomically(reinterpret_cast<Word*>(total), sum);
#else
  // These are the compiler's atomics, not OpenMP's, so that they hold for any kind of thread.
  if constexpr (std::is_integral_v<T>) {
    __atomic_fetch_add(total, value, __ATOMIC_RELAXED);
  } else {
    T seen;
    T sum;
    __atomic_load(total, &seen, __ATOMIC_RELAXED);
    do {
      sum = seen + value;
    } while (!__atomic_compare_exchange(total, &seen, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  }
#endif
}

/// Increments the counter, and returns a value that no other caller gets.
FIELDFOLD_FUNCTION std::uint64_t take_ticket(std::uint64_t* counter) {
#ifdef __CUDA_ARCH__
  const Peers peers(counter);
  unsigned long long first = 0;
  if (peers.rank == 0) first = atomicAdd(reinterpret_cast<unsigned long long*>(counter), __popc(peers.mask));
  return __shfl_sync(peers.mask, first, __ffs(peers.mask) - 1) + peers.rank;
#else
  return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
#endif
}

}  // namespace fieldfold::detail
