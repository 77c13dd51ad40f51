#include <random>

#include "plugin/space/layout.hpp"
#include "threads.hpp"

namespace fieldfold::plugin {
namespace {

constexpr double nobodys = -1;

double value_at(const Index& at, int plane) {
  return static_cast<double>(((plane * 20 + at[0]) * 20 + at[1]) * 20 + at[2]);
}

/// Cuts the box at random, deals the parts to the ranks, and leaves out about one in six.
std::vector<Placed> deal(const Box& whole, int ranks, std::mt19937_64& random) {
  std::vector<Box> parts{whole};
  for (int cut = 0; cut < 8; ++cut) {
    Box& lower = parts[random() % parts.size()];
    const auto axis = static_cast<int>(random() % 3);
    if (lower.extent(axis) < 2) continue;
    Box upper = lower;
    lower.hi[axis] = upper.lo[axis] =
        lower.lo[axis] + 1 + static_cast<std::int64_t>(random() % (lower.extent(axis) - 1));
    parts.push_back(upper);
  }
  std::vector<Placed> dealt;
  for (const Box& part : parts) {
    if (random() % 6 != 0) dealt.push_back({static_cast<std::int64_t>(random() % ranks), part});
  }
  std::ranges::stable_sort(dealt, {}, &Placed::rank);
  return dealt;
}

std::vector<double> plane_of(const Layout& layout, int plane) {
  std::vector<double> values(layout.count);
  for (const Layout::Patch& patch : layout.patches) {
    const Block<double> block = layout.block(patch, values.data());
    for_each_index(patch.box, c_order,
                   [&](const Index& at) { block.data[block.box.offset(at, block.stride)] = value_at(at, plane); });
  }
  return values;
}

TEST(Routes, BringEachWantedValueFromTheRankThatHoldsIt) {
  std::mt19937_64 random(11);
  const Box whole{{}, {7, 5, 9}};
  const Box region{{1, 0, 2}, {7, 4, 9}};
  for (int trial = 0; trial < 40; ++trial) {
    const int count = 1 + trial % 4;
    const std::vector<Placed> held = deal(whole, count, random);
    const std::vector<Placed> wanted = deal(region, count, random);
    const auto is_held = [&](const Index& at) {
      return std::ranges::any_of(held, [&](const Placed& each) {
        return each.box.contains({at, {at[0] + 1, at[1] + 1, at[2] + 1}});
      });
    };
    on_ranks(count, [&](Ranks& ranks) {
      const Layout layout(region, trial % 2 == 0 ? c_order : Order{2, 0, 1}, held, ranks.rank());
      const std::array values{plane_of(layout, 0), plane_of(layout, 1)};
      const std::array planes{values[0].data(), values[1].data()};
      const auto deliveries = Routes(layout, wanted, ranks.rank()).exchange(layout, planes, ranks);
      for (const auto& [rank, box] : wanted) {
        for (int plane = 0; plane < 2 && rank == ranks.rank(); ++plane) {
          std::vector<double> expected;
          for_each_index(box, c_order,
                         [&](const Index& at) { expected.push_back(is_held(at) ? value_at(at, plane) : nobodys); });
          std::vector<double> found(box.size(), nobodys);
          Routes::fill(layout, planes, deliveries, plane, {box, box.strides(c_order), found.data()});
          EXPECT_EQ(found, expected) << "trial " << trial;
        }
      }
    });
  }
}

TEST(Routes, SendNothingToARankThatHasItsValues) {
  // The two boxes share a layer of nodes.
  const std::vector<Placed> boxes{{0, {{0, 0, 0}, {5, 3, 1}}}, {1, {{4, 0, 0}, {9, 3, 1}}}};
  const Box whole = hull(boxes[0].box, boxes[1].box);
  for (const int rank : {0, 1}) {
    const Layout layout(whole, c_order, boxes, rank);
    EXPECT_FALSE(Routes(layout, boxes, rank).sends());
    EXPECT_EQ(Routes(layout, std::array{Placed{0, whole}}, rank).sends(), rank == 1);
  }
}

}  // namespace
}  // namespace fieldfold::plugin
