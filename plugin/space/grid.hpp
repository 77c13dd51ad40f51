// The grid's geometry.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "fieldfold/fieldfold.h"
#include "input/config.hpp"
#include "plugin/space/box.hpp"

namespace fieldfold::plugin {

struct Axis {
  int letter = 0;  ///< 0 to 2 for x, y, z.
  std::int64_t cells = 1;
  double origin = 0;
  double spacing = 1;
  std::vector<double> edges;  ///< Of a stretched axis.
  bool periodic = false;

  [[nodiscard]] char name() const { return static_cast<char>('x' + letter); }
  [[nodiscard]] double edge(std::int64_t index) const;
  [[nodiscard]] double position(std::int64_t index, bool on_nodes) const;
  /// The length that a value stands for: at a wall node, half a cell's.
  [[nodiscard]] double width(std::int64_t index, bool on_nodes) const;

  void members(auto&& visit) {
    visit("letter", letter);
    visit("cells", cells);
    visit("origin", origin);
    visit("spacing", spacing);
    visit("edges", edges);
    visit("periodic", periodic);
  }
};

/// A flat list of cells is a line along which the ranks' lists follow each other.
struct List {
  std::int64_t first = 0;  ///< This rank's part of that line.
  std::int64_t count = 0;
  std::vector<double> volumes;  ///< Any of these may be empty.
  std::vector<std::int64_t> ids;
  std::vector<float> centres;  ///< Three for each cell. They serve only to recognise it.

  /// What the user calls the cell at that place on the line.
  [[nodiscard]] std::int64_t id(std::int64_t index) const { return ids.empty() ? index : ids[index - first]; }
};

struct Grid {
  int dimensions = 0;  ///< Zero until it is known.
  std::array<Axis, 3> axes{Axis{.letter = 0}, Axis{.letter = 1}, Axis{.letter = 2}};
  bool is_list = false;
  List list;
  bool is_moving = false;

  /// All the values of a field.
  [[nodiscard]] Box box(const Axes& on_nodes) const;
  /// Of one value, along the given axes only.
  [[nodiscard]] double volume(const Index& at, const Axes& on_nodes, const Axes& along) const;
};

Grid read_grid(const fieldfold_grid& given);

/// What an average's `region` and `collapse` make of one field's values.
struct Region {
  Box box;
  Axes collapsed{};
  Axes dropped{};  ///< Collapsed, cut at one index, or not the grid's.
};

Region resolve_region(const Grid& grid, const Axes& on_nodes, const input::Average& average);

}  // namespace fieldfold::plugin
