#pragma once

#include <cstddef>
#include <map>
#include <memory>

#include "device.cuh"

namespace bench {

/// Keeps Thrust's temporary memory between calls, one block of each size, so that Thrust is not timed on cudaMalloc.
class Scratch {
 public:
  using value_type = char;

  char* allocate(std::ptrdiff_t bytes) {
    std::shared_ptr<char>& block = blocks_[bytes];
    if (!block) block = device_array<char>(bytes);
    return block.get();
  }
  void deallocate(char* /*block*/, std::size_t /*bytes*/) {}

 private:
  std::map<std::ptrdiff_t, std::shared_ptr<char>> blocks_;
};

}  // namespace bench
