// Consecutive values that move together.
#pragma once

#include "kernels/math/portable.hpp"

namespace fieldfold::kernels {

/// The size of a GPU's widest load. Every input plane is aligned to it.
inline constexpr int pack_bytes = 16;
template <class T>
inline constexpr int pack_size = pack_bytes / sizeof(T);

template <class T, int Size = pack_size<T>>
struct alignas(lesser<int>(pack_bytes, Size * sizeof(T))) Pack {
  T values[Size];
};

}  // namespace fieldfold::kernels
