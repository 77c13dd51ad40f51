// The C interface's structs, which may be shorter or longer than this release's.
#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>

#include "plugin/base/error.hpp"

namespace fieldfold::plugin {

/// What the solver's struct lacks is zero. What it has beyond ours must be zero too, or we would ignore a request.
template <class T>
T copy_in(const T* theirs, std::string_view what) {
  constexpr std::size_t plausible_size = 4096;
  if (theirs == nullptr) refuse("{} is a null pointer", what);
  const std::size_t size = theirs->size;
  if (size <= sizeof size || size > plausible_size) refuse("{} has `size` {}: set it to the struct's size", what, size);
  const auto* bytes = reinterpret_cast<const char*>(theirs);
  if (size > sizeof(T) && std::any_of(bytes + sizeof(T), bytes + size, [](char byte) { return byte != 0; })) {
    refuse("{} sets a member that only a newer fieldfold knows", what);
  }
  T ours{};
  std::memcpy(&ours, theirs, std::min(size, sizeof(T)));
  return ours;
}

/// Copies ours into a struct that `copy_in` has accepted.
template <class T>
void copy_out(T ours, T* theirs) {
  ours.size = theirs->size;
  std::memcpy(theirs, &ours, std::min(ours.size, sizeof(T)));
}

}  // namespace fieldfold::plugin
