// The wall clock's checkpoints, without a wall clock.
#include "plugin/checkpoint/retention.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

namespace fieldfold::plugin {
namespace {

/// The seconds at which checkpoints of that size and cost begin, within a day.
std::vector<double> beginnings(const input::Checkpoint& config, double bytes, double cost) {
  CheckpointTimer timer(config, bytes);
  std::vector<double> all;
  for (int second = 0; second < 86'400; ++second) {
    if (!timer.is_due(second)) continue;
    all.push_back(second);
    timer.note(second, second + cost);
  }
  return all;
}

TEST(CheckpointTimer, DoublesItsIntervalUpToAQuarterOfAnHour) {
  std::vector<double> first = beginnings({}, 0, 0);
  first.resize(9);
  EXPECT_EQ(first, std::vector<double>({10, 30, 70, 150, 310, 630, 1270, 2170, 3070}));
}

TEST(CheckpointTimer, TakesAtMostOnePartInFifty) {
  constexpr double cost = 40;
  const std::vector<double> all = beginnings({}, 20e9, cost);
  ASSERT_GT(all.size(), 10U);
  for (std::size_t i = 0; i < all.size(); ++i) EXPECT_LE(static_cast<double>(i + 1) * cost, 0.02 * (all[i] + cost));
}

TEST(CheckpointTimer, YieldsToTheSolverUnlessTheYamlSetsIt) {
  for (const bool is_set : {false, true}) {
    CheckpointTimer timer({.every_seconds = is_set ? std::optional(5.0) : std::nullopt}, 0);
    timer.yield_to_solver();
    EXPECT_EQ(timer.is_due(1000), is_set);
  }
  EXPECT_TRUE(beginnings({.every = input::Span{1}}, 0, 0).empty());
}

TEST(Retention, KeepsAnAutomaticCheckpointForEachDoublingOfAgeAndTheOneResumedFrom) {
  std::vector<Listing> kept;
  for (int step = 1; step <= 3000; ++step) {
    kept.push_back({{.clock = {.last = {.count = step}}, .is_automatic = true}, std::to_string(step)});
    const std::vector<char> stays = choose_kept(kept, 5, "77", [](const std::string&) { return false; });
    std::size_t index = 0;
    std::erase_if(kept, [&](const Listing&) { return stays[index++] == 0; });

    ASSERT_LE(kept.size(), std::bit_width(static_cast<unsigned>(step)) + 2U);
    ASSERT_EQ(kept.front().path, "1");
    ASSERT_EQ(std::ranges::count(kept, "77", &Listing::path), step >= 77 ? 1 : 0);
    // A solver that goes back by some steps finds a checkpoint that is not many times as far back.
    for (std::size_t i = 1; i < kept.size(); ++i) {
      ASSERT_LE(step - kept[i - 1].clock.last.count, 4 * (step - kept[i].clock.last.count + 1));
    }
  }
}

TEST(Retention, AFileThatIsOverwrittenKeepsTwoCheckpoints) {
  std::vector<Listing> all(5, {{.kept_for = {"restart.h5"}}});
  all[0].kept_for = {"first.h5"};
  EXPECT_EQ(choose_kept(all, 1, "", [](const std::string&) { return true; }), std::vector<char>({1, 0, 0, 1, 1}));
}

}  // namespace
}  // namespace fieldfold::plugin
