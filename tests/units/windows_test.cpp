#include "plugin/time/windows.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "plugin/base/error.hpp"
#include "plugin/time/time_state.hpp"

namespace fieldfold::plugin {
namespace {

using input::Span;
using Kind = Action::Kind;
using testing::ElementsAre;

/// The actions of one average over steps of those lengths, from time zero on.
std::vector<Action> actions_of(const input::Average& average, const std::vector<double>& dts, std::int64_t sample = 1) {
  input::Config config;
  config.sample = sample;
  config.averages = {average};
  TimeState state;
  StepActions due;
  std::vector<Action> all;
  double time = 0;
  for (const double dt : dts) {
    state.advance(config, {.time = time += dt, .dt = dt}, due);
    all.insert(all.end(), due.actions[0].begin(), due.actions[0].end());
  }
  return all;
}

std::vector<std::string> in_words(const std::vector<Action>& actions) {
  std::vector<std::string> words;
  for (const Action& action : actions) {
    if (action.kind == Kind::add) words.push_back(fmt::format("{} to bin {}", action.weight, action.bin));
    if (action.kind == Kind::end_window) words.push_back(fmt::format("window at {}", action.end));
    if (action.kind == Kind::end) words.emplace_back("end");
  }
  return words;
}

TEST(Windows, SplitAStepAtTheStartAndAtTheEnd) {
  EXPECT_THAT(in_words(actions_of({.start = Span{1.5}, .end = Span{3.25}}, {1, 1, 1, 1, 1})),
              ElementsAre("0.5 to bin 0", "1 to bin 0", "0.25 to bin 0", "end"));
}

TEST(Windows, SplitAStepAtEachEdgeOfAWindow) {
  EXPECT_THAT(in_words(actions_of({.window = input::Window{{2}, {2}}}, {1, 4})),
              ElementsAre("1 to bin 0", "1 to bin 0", "window at 2", "2 to bin 0", "window at 4", "1 to bin 0"));
}

TEST(Windows, AShortWindowIsTheLastPartOfItsPeriod) {
  EXPECT_THAT(in_words(actions_of({.window = input::Window{{1}, {4}}}, {2, 2, 2, 2})),
              ElementsAre("1 to bin 0", "window at 4", "1 to bin 0", "window at 8"));
}

TEST(Windows, AnEdgeWithinRoundingMakesNoSliver) {
  const std::vector<Action> actions = actions_of({.window = input::Window{{0.3}, {0.3}}}, std::vector(300, 0.1));
  EXPECT_EQ(std::ranges::count(actions, Kind::add, &Action::kind), 300);
  EXPECT_EQ(std::ranges::count(actions, Kind::end_window, &Action::kind), 100);
}

TEST(Windows, ASampleTakesTheWeightOfTheStepsBeforeIt) {
  EXPECT_THAT(in_words(actions_of({}, {1, 2, 4, 8, 16}, 2)), ElementsAre("3 to bin 0", "12 to bin 0"));
}

TEST(Windows, EachPhaseBinGetsTheTimeThatLiesInIt) {
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 50; ++trial) {
    // Quarters are exact, and put no edge within rounding of a step's end.
    std::vector<double> dts(40);
    for (double& dt : dts) dt = static_cast<double>(1 + random() % 30) / 4;
    const auto bins = static_cast<int>(1 + random() % 6);
    const auto quarters = static_cast<int>(1 + random() % 9);
    std::vector<double> expected(bins);
    const double total = std::accumulate(dts.begin(), dts.end(), 0.0);
    for (int quarter = 0; quarter < 4 * total; ++quarter) expected[quarter / quarters % bins] += 0.25;

    std::vector<double> found(bins);
    for (const Action& action : actions_of({.phase = input::Phase{{bins * quarters / 4.0}, bins}}, dts)) {
      found[action.bin] += action.weight;
    }
    EXPECT_THAT(found, testing::Pointwise(testing::DoubleNear(1e-12), expected));
  }
}

TEST(Windows, AFadingWeightIsTheIntegralOfItsExponential) {
  constexpr double decay = 2;
  double weight = 0;
  for (const Action& action : actions_of({.decay = Span{decay}}, {0.5, 3, 0.25, 1.25})) {
    weight = weight * action.fade + action.weight;
  }
  EXPECT_NEAR(weight, decay * (1 - std::exp(-5 / decay)), 1e-14);
}

TEST(Windows, ABatchEndsOnceTheWeightHasGrownEnough) {
  double weight = 0;
  double batch_weight = 0;
  int batches = 0;
  for (const Action& action : actions_of({.has_error_bars = true}, std::vector(1000, 1.0))) {
    weight += action.kind == Kind::add ? action.weight : 0;
    if (action.kind != Kind::end_batch) continue;
    EXPECT_EQ(weight, std::floor(batch_growth * batch_weight) + 1);
    batch_weight = weight;
    ++batches;
  }
  EXPECT_GT(batches, 50);
}

TEST(Windows, RefuseAStepWithTooManyEdges) {
  EXPECT_THAT(
      [] {
        actions_of({.window = input::Window{{1e-4}, {1e-4}}}, {1});
      },
      testing::ThrowsMessage<Error>(testing::HasSubstr("10000 window or phase edges")));
}

}  // namespace
}  // namespace fieldfold::plugin
