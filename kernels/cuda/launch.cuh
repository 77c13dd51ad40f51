// Checked launches.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstddef>
#include <type_traits>

#include "kernels/cuda/run.hpp"
#include "kernels/cuda/runtime.hpp"
#include "kernels/math/portable.hpp"

namespace fieldfold::kernels::cuda {

inline constexpr std::array all_types{Type::float64, Type::float32, Type::int32, Type::int64};

struct Shape {
  std::int64_t blocks;
  int threads;
  int layers = 1;  ///< The extent of the launch grid along y.
  std::size_t shared_bytes = 0;
};

/// Does nothing for an empty grid.
template <class... Parameters>
void launch(void (*kernel)(Parameters...), const Shape& shape, const Queue& queue,
            const std::type_identity_t<Parameters>&... arguments) {
  if (shape.blocks == 0) return;
  void* pointers[] = {const_cast<Parameters*>(&arguments)...};
  // Up to CUDA 12.4 the overload for a typed kernel takes `const T*`, which no function matches.
  check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), dim3(static_cast<unsigned>(shape.blocks), shape.layers),
                         shape.threads, pointers, shape.shared_bytes, queue.stream),
        "to launch a kernel");
}

template <class Kernel>
void load(Kernel* kernel) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "to load a kernel");
}

}  // namespace fieldfold::kernels::cuda
