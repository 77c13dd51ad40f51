#include "plugin/space/cell_list.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace fieldfold::plugin {
namespace {

/// A volume may be off by this share, since a solver may have worked it out from points that it read as text.
constexpr double volume_rounding = 1e-4;
/// A centre may be off by this share of the centres' distance from the origin.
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
  /// The sums, scaled so that each is of the size of one cell's value.
  [[nodiscard]] std::array<double, 3> scaled() const {
    return {sums[0] / count, sums[1] / std::sqrt(count), sums[2] / std::sqrt(count)};
  }
};

}  // namespace

CellList::CellList(const fieldfold_grid& given)
    : count_(given.cells[0]), total_(count_), is_moving_(given.is_moving != 0) {
  if (given.dimensions > 1) refuse("a list of cells has 1 dimension, not {}", given.dimensions);
  if (count_ < 0) refuse("the list has {} cells", count_);
  if (given.volumes != nullptr) volumes_.assign(given.volumes, given.volumes + count_);
  if (given.ids != nullptr) ids_.assign(given.ids, given.ids + count_);
  if (given.centres != nullptr) centres_.assign(given.centres, given.centres + 3 * count_);
  for (std::size_t cell = 0; cell < volumes_.size(); ++cell) {
    const double volume = volumes_[cell];
    if (!std::isfinite(volume) || volume < 0) refuse("cell {} has the volume {}", cell, volume);
  }
  std::vector<std::int64_t> sorted = ids_;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    refuse("two cells have the id {}", *twice);
  }
}

void CellList::join(Ranks& ranks) {
  const auto counts = ranks.all_gather<std::int64_t>({count_});
  first_ = std::reduce(counts.begin(), counts.begin() + ranks.rank());
  total_ = std::reduce(counts.begin(), counts.end());
}

void CellList::place(View& view, std::string_view name) const {
  Mesh::place(view, name);
  view.box.lo[0] += first_;
  view.box.hi[0] += first_;
}

void CellList::check_arrays(const Variable& variable, std::span<const ArrayShape> arrays) const {
  if (variable.on_nodes[0]) refuse("{} is on nodes, which a flat list of cells does not have", variable.name);
  std::int64_t cells = 0;
  for (const Box& box : variable.boxes) {
    cells += box.size();
    if (!box.empty() && (box.lo[0] < first_ || box.hi[0] > first_ + count_)) {
      refuse("{} has the shape ({}) at {}, which leaves the list's {} cells", variable.name, box.size(),
             box.lo[0] - first_, count_);
    }
  }
  if (std::ranges::none_of(arrays, &ArrayShape::is_box) && cells != count_)
    refuse("{} has the shape ({}), but the list has {} cells", variable.name, cells, count_);
  variable.check_overlaps();
}

Geometry CellList::geometry(Ranks& ranks) const {
  // The quantities are the volume's logarithm, so that the smallest cells count too, and then x, y and z.
  std::array<Moments, 4> all{};
  for (std::int64_t cell = 0; cell < count_; ++cell) {
    const std::array<double, 2> factors = factors_of(id(first_ + cell));
    const auto add = [&](Moments& to, double x) { to.add({1, x * x, {x, x * factors[0], x * factors[1]}}); };
    const double volume = volumes_.empty() ? 1 : volumes_[cell];
    add(all[0], std::log(std::max(volume, std::numeric_limits<double>::min())));
    for (int axis = 0; axis < 3 && !centres_.empty(); ++axis) add(all[1 + axis], centres_[3 * cell + axis]);
  }
  all = ranks.all_reduce(all, [](auto& into, const auto& later) {
    for (std::size_t i = 0; i < into.size(); ++i) into[i].add(later[i]);
  });

  Geometry geometry{is_moving_};
  if (all[0].count > 0) geometry.digests.push_back({"volumes", all[0].scaled(), volume_rounding});
  if (all[1].count == 0) return geometry;
  const double reach = std::sqrt((all[1].square + all[2].square + all[3].square) / all[1].count);
  for (int axis = 0; axis < 3; ++axis) {
    geometry.digests.push_back(
        {fmt::format("{} coordinates", "xyz"[axis]), all[1 + axis].scaled(), centre_rounding * reach});
  }
  return geometry;
}

}  // namespace fieldfold::plugin
