// The 64-bit XXH3 checksum.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace fieldfold::plugin {

class Checksum {
 public:
  Checksum() { XXH3_64bits_reset(&state_); }

  Checksum& add(std::string_view bytes) {
    XXH3_64bits_update(&state_, bytes.data(), bytes.size());
    return *this;
  }
  [[nodiscard]] std::uint64_t value() const { return XXH3_64bits_digest(&state_); }

 private:
  XXH3_state_t state_{};
};

}  // namespace fieldfold::plugin
