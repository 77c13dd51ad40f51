#include "plugin/diagnostics/fingerprint.hpp"

#include <algorithm>
#include <cmath>

namespace fieldfold::plugin {
namespace {

/// The rounding of a sum, as a share of its terms. Adding a tile's values one by one costs at most a tenth of this.
constexpr double rounding = 1e-10;

/// A sum that has overflowed tells nothing.
bool is_near(double first, double second, double scale) { return !(std::abs(first - second) > rounding * scale); }

}  // namespace

bool Fingerprint::agrees_with(const Fingerprint& other) const {
  const bool is_alike = has_volumes == other.has_volumes;
  if (count != other.count) return !is_alike;
  const double size = std::max(std::abs(min), std::abs(max));
  return is_near(min, other.min, size) && is_near(max, other.max, size) &&
         is_near(sum, other.sum, size * static_cast<double>(count)) &&
         (!is_alike || is_near(square, other.square, square));
}

std::string first_difference(const Fingerprints& expected, const Fingerprints& found) {
  for (const Fingerprint& print : found) {
    const auto namesake = std::ranges::find(expected, print.name, &Fingerprint::name);
    if (namesake != expected.end() && !namesake->agrees_with(print)) return print.name;
  }
  return {};
}

}  // namespace fieldfold::plugin
