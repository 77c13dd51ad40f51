#include "plugin/space/geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fieldfold::plugin {
namespace {

/// An edge may be off by this share of a cell's width.
constexpr double edge_rounding = 1e-3;

std::string letters_of(const Geometry& geometry) {
  std::string letters;
  for (const Axis& axis : geometry.axes) letters += axis.name();
  return letters.empty() ? "those of a flat list" : letters;
}

std::string difference(const Axis& saved, const Axis& now, bool is_moving) {
  if (saved.cells != now.cells)
    return fmt::format("it had {} cells along {} and now has {}", saved.cells, now.name(), now.cells);
  if (saved.periodic != now.periodic)
    return fmt::format("{} is {} periodic", now.name(), now.periodic ? "now" : "no longer");
  const std::int64_t stride = saved.edges.empty() && now.edges.empty() ? now.cells : 1;
  for (std::int64_t i = 0; i <= now.cells && !is_moving; i += stride) {
    if (std::abs(saved.edge(i) - now.edge(i)) <= edge_rounding * now.width(i, true)) continue;
    return fmt::format("its edge {} along {} was at {} and is now at {}", i, now.name(), saved.edge(i), now.edge(i));
  }
  return {};
}

}  // namespace

std::string difference(const Geometry& saved, const Geometry& now) {
  const auto is_known = [](const Geometry& geometry) { return !geometry.axes.empty() || !geometry.digests.empty(); };
  if (!is_known(saved) || !is_known(now)) return {};
  if (letters_of(saved) != letters_of(now)) {
    return fmt::format("its axes were {} and are now {}", letters_of(saved), letters_of(now));
  }
  const bool is_moving = saved.is_moving || now.is_moving;
  for (std::size_t axis = 0; axis < now.axes.size(); ++axis) {
    if (std::string found = difference(saved.axes[axis], now.axes[axis], is_moving); !found.empty()) return found;
  }
  for (const Digest& digest : now.digests) {
    const auto before = std::ranges::find(saved.digests, digest.quantity, &Digest::quantity);
    const auto is_near = [&](double a, double b) { return !(std::abs(a - b) > digest.tolerance); };
    if (is_moving || before == saved.digests.end() || std::ranges::equal(before->sums, digest.sums, is_near)) continue;
    return fmt::format("its cells have other {}, or come in another order without their ids", digest.quantity);
  }
  return {};
}

}  // namespace fieldfold::plugin
