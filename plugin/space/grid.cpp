#include "plugin/space/grid.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "plugin/base/error.hpp"

namespace fieldfold::plugin {
namespace {

/// Of a cell's width: how far rounding may have moved a coordinate that the user typed.
constexpr double slack = 1e-9;
/// Keeps every product of extents and bytes within 64 bits.
constexpr double max_cells = 0x1p52;

List read_list(const fieldfold_grid& given) {
  List list{.count = given.cells[0]};
  if (given.dimensions > 1) refuse("a list of cells has 1 dimension, not {}", given.dimensions);
  if (list.count < 0) refuse("the list has {} cells", list.count);
  if (given.volumes != nullptr) list.volumes.assign(given.volumes, given.volumes + list.count);
  if (given.ids != nullptr) list.ids.assign(given.ids, given.ids + list.count);
  if (given.centres != nullptr) list.centres.assign(given.centres, given.centres + 3 * list.count);
  for (std::size_t cell = 0; cell < list.volumes.size(); ++cell) {
    const double volume = list.volumes[cell];
    if (!std::isfinite(volume) || volume < 0) refuse("cell {} has the volume {}", cell, volume);
  }
  std::vector<std::int64_t> sorted = list.ids;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    refuse("two cells have the id {}", *twice);
  }
  return list;
}

void read_axis(const fieldfold_grid& given, int index, Axis& axis) {
  axis.cells = given.cells[index];

  axis.spacing = given.spacing[index] == 0 ? 1 : given.spacing[index];
  axis.periodic = given.periodic[index] != 0;
  if (axis.cells < 1) refuse("the grid has {} cells along {}", axis.cells, axis.name());

  if (!std::isfinite(axis.spacing) || axis.spacing < 0) {
    refuse("the grid's spacing along {} is {}", axis.name(), axis.spacing);
  }
  if (given.edges[index] == nullptr) return;
  axis.edges.assign(given.edges[index], given.edges[index] + axis.cells + 1);
  for (std::int64_t cell = 0; cell < axis.cells; ++cell) {
    const double width = axis.width(cell, false);
    if (!std::isfinite(width) || width <= 0) {
      refuse("the edges along {} must rise, but {} follows {}", axis.name(), axis.edge(cell + 1), axis.edge(cell));
    }
  }
}

/// How many values lie below the coordinate.
std::int64_t count_below(const Axis& axis, bool on_nodes, double coordinate) {
  std::int64_t low = 0;
  std::int64_t high = axis.cells + (on_nodes ? 1 : 0);
  while (low < high) {
    const std::int64_t middle = low + (high - low) / 2;
    if (axis.position(middle, on_nodes) < coordinate) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

std::array<std::int64_t, 2> resolve_cut(const Axis& axis, bool on_nodes, const input::Cut& cut,
                                        const input::Average& average) {
  const std::int64_t last = axis.cells - (on_nodes ? 0 : 1);
  const double first_edge = axis.edge(0);
  const double last_edge = axis.edge(axis.cells);
  const double margin = slack * (last_edge - first_edge) / static_cast<double>(axis.cells);
  const auto outside = [&] {
    fail(FIELDFOLD_ERROR_CONFIG, "{}: the region of '{}' holds no value along {}, where the grid runs from {} to {}",
         average.where, average.name, axis.name(), first_edge, last_edge);
  };
  if (cut.kind == input::Cut::Kind::range) {
    const std::array range{count_below(axis, on_nodes, cut.low - margin),
                           count_below(axis, on_nodes, std::nextafter(cut.high + margin, INFINITY))};
    if (range[0] >= range[1]) outside();
    return range;
  }
  const double at = cut.kind == input::Cut::Kind::centre ? (first_edge + last_edge) / 2 : cut.low;
  if (at < first_edge - margin || at > last_edge + margin) outside();
  const std::int64_t above = std::min(count_below(axis, on_nodes, at), last);
  const std::int64_t below = std::max<std::int64_t>(above - 1, 0);
  const bool lower = at - axis.position(below, on_nodes) <= axis.position(above, on_nodes) - at + margin;
  const std::int64_t nearest = lower ? below : above;
  return {nearest, nearest + 1};
}

}  // namespace

double Axis::edge(std::int64_t index) const {
  return edges.empty() ? origin + static_cast<double>(index) * spacing : edges[index];
}

double Axis::position(std::int64_t index, bool on_nodes) const {
  if (on_nodes) return edge(index);
  return edges.empty() ? origin + (static_cast<double>(index) + 0.5) * spacing : (edges[index] + edges[index + 1]) / 2;
}

double Axis::width(std::int64_t index, bool on_nodes) const {
  const auto of_cell = [&](std::int64_t cell) {
    if (periodic) cell = (cell + cells) % cells;
    if (cell < 0 || cell >= cells) return 0.0;
    return edges.empty() ? spacing : edges[cell + 1] - edges[cell];
  };
  return on_nodes ? (of_cell(index - 1) + of_cell(index)) / 2 : of_cell(index);
}

Box Grid::box(const Axes& on_nodes) const {
  Box all;
  for (int axis = 0; axis < dimensions; ++axis) all.hi[axis] = axes[axis].cells + (on_nodes[axis] ? 1 : 0);
  return all;
}

double Grid::volume(const Index& at, const Axes& on_nodes, const Axes& along) const {
  if (is_list) return list.volumes.empty() ? 1 : list.volumes[at[0] - list.first];
  double product = 1;
  for (int axis = 0; axis < dimensions; ++axis) {
    if (along[axis]) product *= axes[axis].width(at[axis], on_nodes[axis]);
  }
  return product;
}

Grid read_grid(const fieldfold_grid& given) {
  Grid grid{.is_moving = given.is_moving != 0};
  grid.is_list = given.is_list != 0 || given.volumes != nullptr || given.ids != nullptr;
  if (grid.is_list) {
    grid.dimensions = 1;
    grid.list = read_list(given);
    grid.axes[0].cells = grid.list.count;
    return grid;
  }
  if (given.dimensions < 1 || given.dimensions > 3) refuse("a grid has 1 to 3 dimensions, not {}", given.dimensions);
  grid.dimensions = given.dimensions;

  std::string letters = given.axes != nullptr ? given.axes : std::string("xyz", grid.dimensions);
  const bool one_each = std::ssize(letters) == grid.dimensions;
  for (const char letter : {'x', 'y', 'z'}) {
    if (letters.find(letter) == std::string::npos) letters += letter;
  }
  if (!one_each || letters.size() != 3) {
    refuse("the axes '{}' are not {} different letters of x, y and z", given.axes, grid.dimensions);
  }
  double cells = 1;
  for (int axis = 0; axis < 3; ++axis) {
    grid.axes[axis].letter = letters[axis] - 'x';
    grid.axes[axis].origin = given.origin[axis];
    if (!std::isfinite(given.origin[axis]))
      refuse("the grid's origin along {} is {}", letters[axis], given.origin[axis]);
    if (axis < grid.dimensions) read_axis(given, axis, grid.axes[axis]);
    cells *= static_cast<double>(grid.axes[axis].cells);
  }
  if (cells > max_cells) refuse("the grid has {:.3g} cells, which is more than fieldfold can number", cells);
  return grid;
}

Region resolve_region(const Grid& grid, const Axes& on_nodes, const input::Average& average) {
  Region region{.box = grid.box(on_nodes)};
  for (int index = 0; index < 3; ++index) {
    const Axis& axis = grid.axes[index];
    const input::Cut& cut = average.region[axis.letter];
    const bool is_cut = cut.kind != input::Cut::Kind::all;
    region.collapsed[index] = average.collapse[axis.letter];
    if (index >= grid.dimensions && (is_cut || region.collapsed[index])) {
      fail(FIELDFOLD_ERROR_CONFIG, "{}: the {} of '{}' names the axis {}, which the grid does not have", average.where,
           is_cut ? "region" : "collapse", average.name, axis.name());
    }
    if (is_cut && grid.is_list) {
      fail(FIELDFOLD_ERROR_CONFIG, "{}: '{}' has a region, but a flat list of cells has no coordinates", average.where,
           average.name);
    }
    if (is_cut) {
      const auto [lo, hi] = resolve_cut(axis, on_nodes[index], cut, average);
      region.box.lo[index] = lo;
      region.box.hi[index] = hi;
    }
    region.dropped[index] =
        index >= grid.dimensions || region.collapsed[index] || (is_cut && cut.kind != input::Cut::Kind::range);
  }
  return region;
}

}  // namespace fieldfold::plugin
