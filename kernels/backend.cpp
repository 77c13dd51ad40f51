#include "kernels/backend.hpp"

#include <fmt/format.h>

#include <array>

namespace fieldfold::kernels {

OutOfMemory::OutOfMemory(std::size_t bytes, std::string_view memory, std::string_view purpose)
    : std::runtime_error(
          fmt::format("out of memory: {} of {} were needed for {}", bytes_in_words(bytes), memory, purpose)) {}

std::string bytes_in_words(double bytes) {
  if (bytes < 1024) return fmt::format("{:.0f} bytes", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  double amount = bytes / 1024;
  for (; amount >= 1024 && unit + 1 < units.size(); amount /= 1024) ++unit;
  return fmt::format("{:.1f} {}", amount, units[unit]);
}

}  // namespace fieldfold::kernels
