// Threads that stand for ranks.
#pragma once

#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "plugin/base/ranks.hpp"

namespace fieldfold::plugin {

/// Runs `work` on that many ranks. A receive that nothing answers fails after a while, where MPI would hang.
inline void on_ranks(int count, const std::function<void(Ranks&)>& work) {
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

}  // namespace fieldfold::plugin
