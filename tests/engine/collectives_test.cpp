// Collectives between threads that stand for ranks, with failures in the middle of them.
#include <gtest/gtest.h>

#include <condition_variable>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "plugin/base/node.hpp"
#include "plugin/base/ranks.hpp"

namespace fieldfold::plugin {
namespace {

/// Runs `work` on that many ranks. A receive that nothing answers fails after a while, where MPI would hang.
void on_ranks(int count, const std::function<void(Ranks&)>& work) {
  struct Network {
    std::mutex mutex;
    std::condition_variable arrived;
    std::map<std::pair<int, int>, std::deque<std::string>> messages;
  } network;
  struct End {
    Network& network;
    int rank;
  };
  const auto send = [](void* context, std::int32_t to, const void* data, std::size_t bytes) {
    auto& [network, rank] = *static_cast<End*>(context);
    const std::lock_guard lock(network.mutex);
    network.messages[{rank, to}].emplace_back(static_cast<const char*>(data), bytes);
    network.arrived.notify_all();
    return 0;
  };
  const auto receive = [](void* context, std::int32_t from, void* data, std::size_t bytes) {
    auto& [network, rank] = *static_cast<End*>(context);
    std::unique_lock lock(network.mutex);
    std::deque<std::string>& queue = network.messages[{from, rank}];
    if (!network.arrived.wait_for(lock, std::chrono::seconds(30), [&] { return !queue.empty(); })) return 1;
    EXPECT_EQ(queue.front().size(), bytes);
    queue.front().copy(static_cast<char*>(data), bytes);
    queue.pop_front();
    return 0;
  };
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] {
      End end{network, rank};
      Ranks ranks({sizeof(fieldfold_ranks), rank, count, send, receive, &end});
      work(ranks);
    });
  }
}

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
