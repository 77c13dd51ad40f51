#include "plugin/space/geometry.hpp"

#include <algorithm>
#include <cmath>

namespace fieldfold::plugin {
namespace {

/// Of a cell's width.
constexpr double edge_rounding = 1e-3;
/// Of a volume. A solver may have worked it out from points that it read as text.
constexpr double volume_rounding = 1e-4;
/// Of the centres' distance from the origin.
constexpr double centre_rounding = 1e-6;

/// Two numbers from -1 to 1, by the finaliser of SplitMix64. Checkpoints depend on them.
std::array<double, 2> factors_of(std::int64_t id) {
  auto bits = static_cast<std::uint64_t>(id) + 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  bits ^= bits >> 31;
  return {static_cast<std::int32_t>(bits) * 0x1p-31, static_cast<std::int32_t>(bits >> 32) * 0x1p-31};
}

struct Moments {
  double count = 0;
  double square = 0;
  std::array<double, 3> sums{};

  void add(const Moments& more) {
    count += more.count;
    square += more.square;
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += more.sums[i];
  }
  /// Scaled so that each is of the size of one cell's value.
  [[nodiscard]] std::array<double, 3> scaled() const {
    return {sums[0] / count, sums[1] / std::sqrt(count), sums[2] / std::sqrt(count)};
  }
};

std::vector<Digest> digests_of(const List& list, Ranks& ranks) {
  // The volume's logarithm, so that the smallest cells count too, and then x, y and z.
  std::array<Moments, 4> all{};
  for (std::int64_t cell = 0; cell < list.count; ++cell) {
    const std::array<double, 2> factors = factors_of(list.id(list.first + cell));
    const auto add = [&](Moments& to, double x) { to.add({1, x * x, {x, x * factors[0], x * factors[1]}}); };
    const double volume = list.volumes.empty() ? 1 : list.volumes[cell];
    add(all[0], std::log(std::max(volume, std::numeric_limits<double>::min())));
    for (int axis = 0; axis < 3 && !list.centres.empty(); ++axis) add(all[1 + axis], list.centres[3 * cell + axis]);
  }
  all = ranks.all_reduce(all, [](auto& into, const auto& later) {
    for (std::size_t i = 0; i < into.size(); ++i) into[i].add(later[i]);
  });

  std::vector<Digest> digests;
  if (all[0].count > 0) digests.push_back({"volumes", all[0].scaled(), volume_rounding});
  if (all[1].count == 0) return digests;
  const double reach = std::sqrt((all[1].square + all[2].square + all[3].square) / all[1].count);
  for (int axis = 0; axis < 3; ++axis) {
    digests.push_back({fmt::format("{} coordinates", "xyz"[axis]), all[1 + axis].scaled(), centre_rounding * reach});
  }
  return digests;
}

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

Geometry geometry_of(const Grid& grid, Ranks& ranks) {
  if (grid.is_list) return {grid.is_moving, {}, digests_of(grid.list, ranks)};
  return {grid.is_moving, {grid.axes.begin(), grid.axes.begin() + grid.dimensions}};
}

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
