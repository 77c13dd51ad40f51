// Checked use of the CUDA runtime from inside somebody else's process.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <string_view>

namespace fieldfold::kernels::cuda {

/// Throws a DeviceError that says what failed while `doing` what.
void check(cudaError_t status, std::string_view doing);

/// The context in which the solver uses that device.
CUcontext context_of(int device);

/// Makes a context current on this thread for a scope. Unlike a pair of cudaSetDevice calls, it creates no context on
/// device 0 in a thread that had none.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context) noexcept;
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  CUcontext context_;
  CUcontext previous_ = nullptr;
};

}  // namespace fieldfold::kernels::cuda
