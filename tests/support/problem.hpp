// A simulation as mathematics: a grid, fields that are functions of the step, and a clock.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tests/support/averager.hpp"

namespace fieldfold::test {

using Index = std::array<std::int64_t, 3>;

/// Calls `visit` in C order for every index from `lo` up to, but without, `hi`.
template <class Visit>
void for_each_index(const Index& lo, const Index& hi, Visit visit) {
  for (std::int64_t i = lo[0]; i < hi[0]; ++i) {
    for (std::int64_t j = lo[1]; j < hi[1]; ++j) {
      for (std::int64_t k = lo[2]; k < hi[2]; ++k) visit(Index{i, j, k});
    }
  }
}

struct Grid {
  std::vector<std::int64_t> cells;
  std::array<double, 3> origin{};
  std::array<double, 3> spacing{1, 1, 1};
  std::array<bool, 3> periodic{};
  std::array<std::vector<double>, 3> edges{};
  std::vector<double> volumes;  ///< The cells' volumes, which make the grid a flat list.
  bool is_moving = false;

  [[nodiscard]] int dimensions() const { return static_cast<int>(cells.size()); }
  [[nodiscard]] double edge(int axis, std::int64_t i) const;
};

/// Steps count from 1.
using Signal = std::function<double(int step, const Index& index, int component)>;

/// Returns noise spread evenly from `low` to `high`, and independent for each seed, step, index and component.
Signal noise(std::uint64_t seed, double low, double high);
/// Returns `signal`, but for that share of its values, which are `fill`.
Signal with_holes(Signal signal, double fill, double share);

struct Field {
  std::string name = "x";
  Signal signal = noise(1, -50, 150);
  std::int32_t type = FIELDFOLD_FLOAT64;
  int components = 1;
  std::array<bool, 3> node{};
};

/// Returns steps of length 1.
std::vector<Tick> even_steps(int count);
/// Returns steps of whole eighths from 1/8 to 2, so that the clock is exact.
std::vector<Tick> uneven_steps(int count, std::uint64_t seed = 0);

struct Problem {
  Grid grid;
  std::vector<Field> fields{Field{}};
  std::vector<Tick> ticks = uneven_steps(21);

  [[nodiscard]] int steps() const { return static_cast<int>(ticks.size()); }
  [[nodiscard]] const Field& field(const std::string& name) const;
  /// Returns a field's extent, which is 1 along the axes that the grid lacks.
  [[nodiscard]] Index extent(const Field& field) const;
  [[nodiscard]] double position(const Field& field, int axis, std::int64_t i) const;
  /// The length that a value stands for. It is 0 for the node that a periodic axis repeats.
  [[nodiscard]] double width(const Field& field, int axis, std::int64_t i) const;
  /// Returns a field's value, rounded to its type.
  [[nodiscard]] double value(const Field& field, int step, Index index, int component) const;
};

}  // namespace fieldfold::test
