// The platform of the real library, which FIELDFOLD_LIBRARY names: the CPU, and a GPU if there is one.
#include <fieldfold/loader.h>
#ifdef FIELDFOLD_TEST_CUDA
#include <cuda_runtime_api.h>
#endif

#include <stdexcept>

#include "tests/support/platform.hpp"

namespace fieldfold::test {

const fieldfold_api& api() {
  static const fieldfold_api* const table = [] {
    fieldfold_library library;
    if (fieldfold_load(&library, nullptr) != FIELDFOLD_OK) throw std::runtime_error(library.message);
    return library.api;
  }();
  return *table;
}

std::vector<std::string> backend_names() { return {"host", "cuda"}; }

#ifdef FIELDFOLD_TEST_CUDA
namespace {

void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

class Gpu final : public Device {
 public:
  // A stream that the default one does not wait for, so that work on the wrong stream is a race.
  Gpu() { require(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking)); }

  [[nodiscard]] std::int32_t memory() const override { return FIELDFOLD_CUDA; }
  [[nodiscard]] void* stream() const override { return stream_; }
  std::shared_ptr<std::byte> allocate(std::size_t bytes) override {
    void* memory = nullptr;
    require(cudaMalloc(&memory, bytes));
    return {static_cast<std::byte*>(memory), cudaFree};
  }
  void write(void* to, const void* from, std::size_t bytes) override {
    require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_));
  }
  void fill(void* to, int byte, std::size_t bytes) override { require(cudaMemsetAsync(to, byte, bytes, stream_)); }
  void read(void* to, const void* from, std::size_t bytes) override {
    require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_));
    require(cudaStreamSynchronize(stream_));
  }

 private:
  cudaStream_t stream_ = nullptr;
};

}  // namespace

Device* accelerator() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) return nullptr;
  static Gpu gpu;
  return &gpu;
}
#else
Device* accelerator() { return nullptr; }
#endif

}  // namespace fieldfold::test
