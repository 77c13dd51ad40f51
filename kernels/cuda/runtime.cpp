#include "kernels/cuda/runtime.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <array>
#include <atomic>
#include <cstring>

#include "kernels/backend.hpp"

namespace fieldfold::kernels {
namespace {

/// The few functions of the driver that the runtime has no match for. The plugin must load without it.
struct Driver {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  decltype(&cuCtxGetCurrent) get_context = find<decltype(get_context)>("cuCtxGetCurrent");
  decltype(&cuCtxSetCurrent) set_context = find<decltype(set_context)>("cuCtxSetCurrent");
  decltype(&cuPointerGetAttributes) attributes = find<decltype(attributes)>("cuPointerGetAttributes");

  template <class Function>
  Function find(const char* name) const {
    return library != nullptr ? reinterpret_cast<Function>(dlsym(library, name)) : nullptr;
  }
};

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

/// Every step on host arrays asks this, and dlopen with RTLD_NOLOAD would search the file system each time.
bool is_driver_loaded() {
  static std::atomic<bool> loaded = false;
  const auto is_driver = [](dl_phdr_info* object, std::size_t, void*) -> int {
    return std::strstr(object->dlpi_name, "/libcuda.so") != nullptr;
  };
  if (!loaded && dl_iterate_phdr(is_driver, nullptr) != 0) loaded = true;
  return loaded;
}

struct Whereabouts {
  unsigned type = 0;  ///< The memory type, or zero for memory that the driver does not know.
  unsigned is_managed = 0;
  int device = 0;
};

Whereabouts locate(const void* pointer) {
  Whereabouts found;
  if (!is_driver_loaded() || driver().attributes == nullptr) return found;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, names.size()> answers{&found.type, &found.is_managed, &found.device};
  // It fails if nobody has started the driver, and then there is no device memory.
  const CUresult status =
      driver().attributes(names.size(), names.data(), answers.data(), reinterpret_cast<CUdeviceptr>(pointer));
  return status == CUDA_SUCCESS ? found : Whereabouts{};
}

}  // namespace

std::optional<int> device_of(const void* pointer) {
  const Whereabouts found = locate(pointer);
  return found.type != 0 ? std::optional(found.device) : std::nullopt;
}

bool is_device_only(const void* pointer) {
  const Whereabouts found = locate(pointer);
  return found.type == CU_MEMORYTYPE_DEVICE && found.is_managed == 0;
}

namespace cuda {

void check(cudaError_t status, std::string_view doing) {
  if (status != cudaSuccess) throw DeviceError(fmt::format("CUDA failed {}: {}", doing, cudaGetErrorString(status)));
}

CUcontext context_of(int device) {
  int current = 0;
  check(cudaGetDevice(&current), "to find the current device");
  CUcontext solvers = nullptr;
  driver().get_context(&solvers);
  if (solvers != nullptr && current == device) return solvers;
  check(cudaSetDevice(device), fmt::format("to start device {}", device));
  CUcontext primary = nullptr;
  driver().get_context(&primary);
  driver().set_context(solvers);
  return primary;
}

// These calls fail only once the driver is shutting down, and then the call that needed the context reports it.
ContextScope::ContextScope(CUcontext context) noexcept : context_(context) {
  driver().get_context(&previous_);
  if (previous_ != context_) driver().set_context(context_);
}

ContextScope::~ContextScope() {
  if (previous_ != context_) driver().set_context(previous_);
}

}  // namespace cuda
}  // namespace fieldfold::kernels
