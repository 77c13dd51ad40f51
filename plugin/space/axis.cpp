#include "plugin/space/axis.hpp"

#include <algorithm>
#include <cmath>

#include "plugin/base/error.hpp"

namespace fieldfold::plugin {
namespace {

/// Rounding may have moved a coordinate that the user typed by this share of a cell's width.
constexpr double slack = 1e-9;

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

std::array<std::int64_t, 2> Axis::cut(bool on_nodes, const input::Average& average) const {
  const input::Cut& cut = average.region[letter];
  const std::int64_t last = cells - (on_nodes ? 0 : 1);
  const double first_edge = edge(0);
  const double last_edge = edge(cells);
  const double margin = slack * (last_edge - first_edge) / static_cast<double>(cells);
  const auto outside = [&] {
    fail(FIELDFOLD_ERROR_CONFIG, "{}: the region of '{}' holds no value along {}, where the grid runs from {} to {}",
         average.where, average.name, name(), first_edge, last_edge);
  };
  if (cut.kind == input::Cut::Kind::range) {
    const std::array range{count_below(*this, on_nodes, cut.low - margin),
                           count_below(*this, on_nodes, std::nextafter(cut.high + margin, INFINITY))};
    if (range[0] >= range[1]) outside();
    return range;
  }
  const double at = cut.kind == input::Cut::Kind::centre ? (first_edge + last_edge) / 2 : cut.low;
  if (at < first_edge - margin || at > last_edge + margin) outside();
  const std::int64_t above = std::min(count_below(*this, on_nodes, at), last);
  const std::int64_t below = std::max<std::int64_t>(above - 1, 0);
  const bool lower = at - position(below, on_nodes) <= position(above, on_nodes) - at + margin;
  const std::int64_t nearest = lower ? below : above;
  return {nearest, nearest + 1};
}

}  // namespace fieldfold::plugin
