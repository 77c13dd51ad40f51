// Where a tally or a collector lives. kokkos.hpp adds KokkosMemory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <string>

#ifdef __CUDACC__
#include <cuda_runtime.h>
#endif

#include <fieldfold/error.hpp>

namespace fieldfold {

struct HostMemory {
  static constexpr std::int32_t space = FIELDFOLD_HOST;
  /// Allocations align to a cache line, so that threads that update one counter do not slow those that update another.
  static constexpr std::align_val_t alignment{64};

  void* allocate(std::size_t bytes) const { return ::operator new(bytes, alignment); }
  void release(void* data) const { ::operator delete(data, alignment); }
  void zero(void* data, std::size_t bytes) const { std::memset(data, 0, bytes); }
  void copy_to_host(void* to, const void* from, std::size_t bytes) const { std::memcpy(to, from, bytes); }
  void check_launches() const {}
};

#ifdef __CUDACC__
/// Memory on the current device. Clearing and reading are ordered on `stream`.
struct CudaMemory {
  static constexpr std::int32_t space = FIELDFOLD_CUDA;
  cudaStream_t stream = nullptr;

  void* allocate(std::size_t bytes) const {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes), "cannot allocate a tally or collector");
    return data;
  }
  void release(void* data) const { cudaFree(data); }
  void zero(void* data, std::size_t bytes) const {
    check(cudaMemsetAsync(data, 0, bytes, stream), "cannot clear a tally or collector");
  }
  void copy_to_host(void* to, const void* from, std::size_t bytes) const {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream), "cannot read a tally or collector");
    check(cudaStreamSynchronize(stream), "cannot read a tally or collector");
  }
  /// A kernel that never started would otherwise read as a total of zero.
  void check_launches() const { check(cudaPeekAtLastError(), "a launch failed before a tally or collector was used"); }

 private:
  static void check(cudaError_t error, const char* what) {
    if (error == cudaSuccess) return;
    cudaGetLastError();  // Clears the error, so that it is reported once.
    throw Error(error == cudaErrorMemoryAllocation ? FIELDFOLD_ERROR_MEMORY : FIELDFOLD_ERROR_DEVICE,
                std::string(what) + ": " + cudaGetErrorString(error));
  }
};
#endif

namespace detail {

template <class T, class Memory>
class Buffer {
  static_assert(alignof(T) <= 64, "a record may be aligned to at most 64 bytes");

 public:
  Buffer(const Memory& memory, std::size_t size) : data_(nullptr, Release{memory}), size_(size) {
    if (size > PTRDIFF_MAX / sizeof(T)) {
      throw Error(FIELDFOLD_ERROR_MEMORY, "no memory can hold " + std::to_string(size) + " records");
    }
    // The allocation is never empty, so that a member of the first record has an address.
    data_.reset(static_cast<T*>(memory.allocate(std::max<std::size_t>(size, 1) * sizeof(T))));
  }

  T* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  void zero() { memory().zero(data(), size_ * sizeof(T)); }
  void check_launches() const { memory().check_launches(); }

  T front() const {
    check_launches();
    T value;
    memory().copy_to_host(&value, data(), sizeof(T));
    return value;
  }

 private:
  struct Release {
    void operator()(T* data) const { memory.release(data); }
    Memory memory;
  };

  const Memory& memory() const { return data_.get_deleter().memory; }

  std::unique_ptr<T, Release> data_;
  std::size_t size_;
};

}  // namespace detail
}  // namespace fieldfold
