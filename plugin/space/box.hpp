// Boxes of mesh indices, and values laid out over them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace fieldfold::plugin {

using Index = std::array<std::int64_t, 3>;
using Axes = std::array<bool, 3>;

/// The mesh's axes, from the slowest in memory to the fastest.
using Order = std::array<int, 3>;
inline constexpr Order c_order{0, 1, 2};

/// The indices from `lo` up to, not including, `hi`. An axis that the mesh lacks has the one index 0.
struct Box {
  Index lo{};
  Index hi{1, 1, 1};

  [[nodiscard]] std::int64_t extent(int axis) const { return std::max<std::int64_t>(hi[axis] - lo[axis], 0); }
  [[nodiscard]] Index extents() const { return {extent(0), extent(1), extent(2)}; }
  [[nodiscard]] std::int64_t size() const { return extent(0) * extent(1) * extent(2); }
  [[nodiscard]] bool empty() const { return extent(0) == 0 || extent(1) == 0 || extent(2) == 0; }
  [[nodiscard]] bool contains(const Box& other) const;
  [[nodiscard]] Index strides(const Order& order) const;
  /// The distance from the value at `lo` to the one at `index`.
  [[nodiscard]] std::int64_t offset(const Index& index, const Index& stride) const {
    return (index[0] - lo[0]) * stride[0] + (index[1] - lo[1]) * stride[1] + (index[2] - lo[2]) * stride[2];
  }
  /// The index of the value at that position, counted in C order.
  [[nodiscard]] Index unravel(std::int64_t position) const {
    return {lo[0] + position / extent(2) / extent(1), lo[1] + position / extent(2) % extent(1),
            lo[2] + position % extent(2)};
  }
  bool operator==(const Box&) const = default;

  void members(auto&& visit) {
    visit("lo", lo);
    visit("hi", hi);
  }
};

/// A box, and the rank that holds it.
struct Placed {
  std::int64_t rank = 0;
  Box box;
  bool operator==(const Placed&) const = default;
};

Box intersect(const Box& a, const Box& b);
Box hull(const Box& a, const Box& b);
/// Returns disjoint boxes that cover what the hole leaves.
std::vector<Box> subtract(const std::vector<Box>& boxes, const Box& hole);

std::int64_t total_size(std::span<const Placed> boxes);
/// Gives a rank one box where its boxes make one.
std::vector<Placed> join_boxes(const std::vector<Placed>& boxes);

template <class Visit>
void for_each_index(const Box& box, const Order& order, Visit visit) {
  const auto [slow, middle, fast] = order;
  Index at{};
  for (at[slow] = box.lo[slow]; at[slow] < box.hi[slow]; ++at[slow]) {
    for (at[middle] = box.lo[middle]; at[middle] < box.hi[middle]; ++at[middle]) {
      for (at[fast] = box.lo[fast]; at[fast] < box.hi[fast]; ++at[fast]) visit(at);
    }
  }
}

/// Values in host memory, one for each index of a box.
template <class Value>
struct Block {
  Box box;
  Index stride{};
  Value* data = nullptr;
};

void copy_overlap(const Block<const double>& from, const Block<double>& to);

}  // namespace fieldfold::plugin
