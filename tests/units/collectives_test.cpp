// Collectives between threads that stand for ranks, with failures in the middle of them.
#include <gtest/gtest.h>

#include "plugin/base/node.hpp"
#include "threads.hpp"

namespace fieldfold::plugin {
namespace {

TEST(Collectives, AThrowInTheMiddleReachesEveryRank) {
  for (const int thrower : {0, 2, 4}) {
    on_ranks(6, [&](Ranks& ranks) {
      try {
        ranks.together([&] {
          ranks.all_reduce(1, [&](int& into, int later) {
            if (ranks.rank() == thrower) throw std::bad_alloc();
            into += later;
          });
        });
        ADD_FAILURE() << "rank " << ranks.rank() << " has seen no failure";
      } catch (const Error& error) {
        EXPECT_EQ(error.what(), fmt::format("rank {}: out of host memory", thrower));
      }
    });
  }
}

TEST(Collectives, CarryLongMessages) {
  on_ranks(3, [](Ranks& ranks) {
    const std::string all = ranks.first_of(ranks.rank() == 2 ? std::string(700'001, 'x') : "");
    EXPECT_EQ(all, std::string(700'001, 'x'));
  });
}

TEST(Node, RanksShareItsCoresAndItsMemoryByTheirNeeds) {
  on_ranks(4, [](Ranks& ranks) {
    EXPECT_DOUBLE_EQ(share_of_cores(ranks), 0.25);
    const double need = ranks.rank() + 1;
    const std::vector<kernels::Headroom> pools{{"node", 1000}, {"", 350}};
    EXPECT_DOUBLE_EQ(share_of_memory(pools, need, ranks), std::min(100 * need, 350.0));
  });
}

}  // namespace
}  // namespace fieldfold::plugin
