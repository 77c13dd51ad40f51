// Where an array or a state is kept.
#pragma once

#include <array>

namespace fieldfold::plugin {

enum class MemorySpace { host, device };

inline constexpr std::array memory_spaces{MemorySpace::host, MemorySpace::device};

/// One value for each memory space.
template <class T>
struct PerSpace {
  T host{};
  T device{};

  T& operator[](MemorySpace space) { return space == MemorySpace::host ? host : device; }
  const T& operator[](MemorySpace space) const { return space == MemorySpace::host ? host : device; }
};

}  // namespace fieldfold::plugin
