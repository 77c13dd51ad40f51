// The library under test, and the memories that a solver can keep its arrays in.
#pragma once

#include <fieldfold/fieldfold.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace fieldfold::test {

/// One memory space and one stream, as a solver uses them.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual std::int32_t memory() const = 0;
  [[nodiscard]] virtual void* stream() const = 0;
  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;
  /// Queues a write on the stream, like a solver's kernel. `from` may change as soon as this returns.
  virtual void write(void* to, const void* from, std::size_t bytes) = 0;
  /// Queues a fill on the stream.
  virtual void fill(void* to, int byte, std::size_t bytes) = 0;
  /// Waits for the stream, and reads the bytes.
  virtual void read(void* to, const void* from, std::size_t bytes) = 0;

  template <class T>
  std::shared_ptr<std::byte> copy_of(const std::vector<T>& values) {
    auto copy = allocate(values.size() * sizeof(T));
    write(copy.get(), values.data(), values.size() * sizeof(T));
    return copy;
  }
};

/// A byte that makes every float NaN, so that reading memory filled with it cannot go unnoticed.
inline constexpr int poison = 0xff;

Device& host();

// A test program takes the next three from loaded.cpp or from delayed.cpp.

const fieldfold_api& api();
std::vector<std::string> backend_names();
/// Returns the accelerator, or null if this machine has none.
Device* accelerator();

}  // namespace fieldfold::test
