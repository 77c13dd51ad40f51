#include "plugin/time/clock.hpp"

#include <gmock/gmock.h>

#include <random>

#include "plugin/base/error.hpp"

namespace fieldfold::plugin {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;
using testing::Optional;
using testing::ThrowsMessage;

fieldfold_step step(double time, double dt, std::int64_t number = 0) {
  return {.time = time, .dt = dt, .number = number};
}
fieldfold_step step_without_dt(double time) { return {.time = time, .flags = FIELDFOLD_STEP_NO_DT}; }

auto is_interval(double begin, double end, std::int64_t count) {
  return Optional(FieldsAre(begin, end, end - begin, count));
}

TEST(Clock, AStepStandsForTheTimeThatEndsWithIt) {
  Clock clock;
  EXPECT_THAT(clock.advance(step(3, 1)), is_interval(2, 3, 1));
  EXPECT_THAT(clock.advance(step(3.5, 0.5)), is_interval(3, 3.5, 2));
  EXPECT_EQ(clock.begin, 2);
  EXPECT_EQ(clock.usual_step(), 0.75);
}

TEST(Clock, WithoutDtTheFirstCallOnlySetsIt) {
  Clock clock;
  EXPECT_FALSE(clock.advance(step_without_dt(10)));
  EXPECT_THAT(clock.advance(step_without_dt(12)), is_interval(10, 12, 1));
  EXPECT_FALSE(clock.advance(step(20, 0)));
  EXPECT_THAT(clock.advance(step_without_dt(21)), is_interval(20, 21, 2));
  EXPECT_EQ(clock.lost, 8);
}

TEST(Clock, CutsOffAnOverlapAndLeavesOutAGap) {
  Clock clock;
  clock.advance(step(1, 1));
  EXPECT_THAT(clock.advance(step(1.5, 1)), is_interval(1, 1.5, 2));
  EXPECT_THAT(clock.advance(step(5, 1)), is_interval(4, 5, 3));
  EXPECT_EQ(clock.lost, 2.5);
}

TEST(Clock, PassesOverARepeatAndRefusesThePast) {
  Clock clock;
  clock.advance(step(1, 1, 1));
  clock.advance(step(2, 1, 2));
  EXPECT_TRUE(clock.is_repeated_by(step(2, 1, 2)));
  EXPECT_FALSE(clock.advance(step(2, 1, 2)));
  EXPECT_THAT([&] { clock.advance(step(1.5, 0.5, 3)); }, ThrowsMessage<Error>(HasSubstr("gone back")));
  EXPECT_THAT([&] { clock.advance(step(2.5, 1.5, 2)); }, ThrowsMessage<Error>(HasSubstr("come again")));
  EXPECT_THAT(clock.advance(step(3, 1, 3)), is_interval(2, 3, 3));
}

TEST(Clock, LosesNoStepOfATimeThatIsRoundedToFloat32) {
  std::mt19937_64 random(5);
  std::uniform_real_distribution<double> length(0.5e-4, 1.5e-4);
  for (const double start : {0.0, 100.0, 4000.0}) {
    Clock clock;
    double time = start;
    double covered = 0;
    for (std::int64_t number = 1; number <= 20'000; ++number) {
      const double dt = length(random);
      time += dt;
      const double before = clock.time;
      const Interval interval = clock.advance(step(static_cast<float>(time), dt, number)).value_or(Interval{});
      ASSERT_EQ(interval.length, dt) << start << " " << number;
      ASSERT_TRUE(number == 1 || interval.begin == before);
      covered += interval.length;
    }
    EXPECT_EQ(clock.lost, 0);
    EXPECT_NEAR(covered, time - start, 1e-8);
    EXPECT_NEAR(clock.time, time, 1e-3);
  }
}

TEST(Clock, TicksOnceForEachPeriodFromItsBeginning) {
  const auto ticks = [](input::Span every) {
    Clock clock;
    std::vector<int> numbers;
    for (int number = 1; number <= 10; ++number) {
      const Interval earlier = clock.last;
      clock.advance(step(7 + 0.1 * number, 0.1));
      if (clock.has_ticked(every, earlier)) numbers.push_back(number);
    }
    return numbers;
  };
  EXPECT_EQ(ticks({0.3}), (std::vector{3, 6, 9}));
  EXPECT_EQ(ticks({0.25}), (std::vector{3, 5, 8, 10}));
  EXPECT_EQ(ticks({4, input::Unit::steps}), (std::vector{4, 8}));
}

}  // namespace
}  // namespace fieldfold::plugin
