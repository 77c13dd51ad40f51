#include "plugin/space/box.hpp"

#include <functional>
#include <map>
#include <utility>

namespace fieldfold::plugin {
namespace {

/// An axis of one index has no stride to speak of, and goes first.
Order densest_last(const Box& box, const Index& stride) {
  Order order = c_order;
  std::ranges::sort(order, std::greater(), [&](int axis) { return std::pair(box.extent(axis) == 1, stride[axis]); });
  return order;
}

}  // namespace

bool Box::contains(const Box& other) const { return intersect(*this, other) == other; }

Index Box::strides(const Order& order) const {
  Index stride{};
  stride[order[2]] = 1;
  stride[order[1]] = extent(order[2]);
  stride[order[0]] = extent(order[2]) * extent(order[1]);
  return stride;
}

Box intersect(const Box& a, const Box& b) {
  Box both;
  for (int axis = 0; axis < 3; ++axis) {
    both.lo[axis] = std::max(a.lo[axis], b.lo[axis]);
    both.hi[axis] = std::min(a.hi[axis], b.hi[axis]);
  }
  return both;
}

Box hull(const Box& a, const Box& b) {
  Box around;
  for (int axis = 0; axis < 3; ++axis) {
    around.lo[axis] = std::min(a.lo[axis], b.lo[axis]);
    around.hi[axis] = std::max(a.hi[axis], b.hi[axis]);
  }
  return around;
}

std::vector<Box> subtract(const std::vector<Box>& boxes, const Box& hole) {
  std::vector<Box> left;
  for (Box rest : boxes) {
    const Box cut = intersect(rest, hole);
    if (cut.empty()) {
      left.push_back(rest);
      continue;
    }
    for (int axis = 0; axis < 3; ++axis) {
      Box below = rest;
      Box above = rest;
      below.hi[axis] = rest.lo[axis] = cut.lo[axis];
      above.lo[axis] = rest.hi[axis] = cut.hi[axis];
      if (!below.empty()) left.push_back(below);
      if (!above.empty()) left.push_back(above);
    }
  }
  return left;
}

std::int64_t total_size(std::span<const Placed> boxes) {
  std::int64_t size = 0;
  for (const Placed& placed : boxes) size += placed.box.size();
  return size;
}

std::vector<Placed> join_boxes(const std::vector<Placed>& boxes) {
  std::map<std::int64_t, std::vector<Placed>> by_rank;
  for (const Placed& placed : boxes) by_rank[placed.rank].push_back(placed);
  std::vector<Placed> joined;
  for (const auto& [rank, own] : by_rank) {
    Box around = own[0].box;
    for (const Placed& placed : own) around = hull(around, placed.box);
    if (around.size() == total_size(own)) {
      joined.push_back({rank, around});
    } else {
      joined.insert(joined.end(), own.begin(), own.end());
    }
  }
  return joined;
}

void copy_overlap(const Block<const double>& from, const Block<double>& to) {
  const Box both = intersect(from.box, to.box);
  if (both.empty()) return;
  const Order order = densest_last(both, to.stride);
  const int along = order[2];

  // The copy often transposes, so it goes by tiles that are long wherever either side is dense.
  constexpr std::int64_t edge = 64;
  Index tile{1, 1, 1};
  tile[along] = tile[densest_last(both, from.stride)[2]] = edge;
  Box tiles;
  for (int axis = 0; axis < 3; ++axis) tiles.hi[axis] = (both.extent(axis) + tile[axis] - 1) / tile[axis];
  for_each_index(tiles, order, [&](const Index& which) {
    Box starts;
    for (int axis = 0; axis < 3; ++axis) {
      starts.lo[axis] = both.lo[axis] + which[axis] * tile[axis];
      starts.hi[axis] = std::min(starts.lo[axis] + tile[axis], both.hi[axis]);
    }
    const std::int64_t length = starts.extent(along);
    starts.hi[along] = starts.lo[along] + 1;
    for_each_index(starts, order, [&](const Index& start) {
      const double* source = from.data + from.box.offset(start, from.stride);
      double* target = to.data + to.box.offset(start, to.stride);
      for (std::int64_t i = 0; i < length; ++i) target[i * to.stride[along]] = source[i * from.stride[along]];
    });
  });
}

}  // namespace fieldfold::plugin
