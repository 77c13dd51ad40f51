// One axis of a structured mesh.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "input/config.hpp"

namespace fieldfold::plugin {

struct Axis {
  int letter = 0;  ///< The numbers 0 to 2 stand for x, y and z.
  std::int64_t cells = 1;
  double origin = 0;
  double spacing = 1;
  std::vector<double> edges;  ///< The cells' edges, which only a stretched axis has.
  bool periodic = false;

  [[nodiscard]] char name() const { return static_cast<char>('x' + letter); }
  [[nodiscard]] double edge(std::int64_t index) const;
  [[nodiscard]] double position(std::int64_t index, bool on_nodes) const;
  /// The length that a value stands for: at a wall node, half a cell's.
  [[nodiscard]] double width(std::int64_t index, bool on_nodes) const;
  /// The indices of the values that the average's `region` keeps, from the first up to the second.
  [[nodiscard]] std::array<std::int64_t, 2> cut(bool on_nodes, const input::Average& average) const;

  void members(auto&& visit) {
    visit("letter", letter);
    visit("cells", cells);
    visit("origin", origin);
    visit("spacing", spacing);
    visit("edges", edges);
    visit("periodic", periodic);
  }
};

}  // namespace fieldfold::plugin
