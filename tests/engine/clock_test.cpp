// Clocks that are rounded, and steps that come twice.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "tests/support/fixture.hpp"

namespace fieldfold::test {
namespace {

FIELDFOLD_ON_EACH_BACKEND(Clocks);

const std::string windows = "averages: {a: {fields: [x], statistics: [mean, max], window: {length: {steps: 50}}}}\n";

double as_float32(double time) { return static_cast<float>(time); }

double in_six_digits(double time) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%g", time);
  return std::stod(text.data());
}

TEST_P(Clocks, ACoarseOneLosesNoNumberedStepEvenAcrossRestarts) {
  for (const auto& [round, start] : {std::pair{&as_float32, 0x1p24}, {&in_six_digits, 1e5}, {&in_six_digits, 0.0}}) {
    for (const int stride : {1, 10}) {
      const std::vector<Tick> exact = uneven_steps(200);
      Problem problem{{{2}}, {{}}, exact};
      for (int step = 0; step < 200; ++step) {
        problem.ticks[step] = {round(start + exact[step].time / 8), exact[step].dt / 8, 0, (step + 1L) * stride};
      }
      const Results expected = Solver({{{2}}, {{}}, exact}, windows + no_output, host()).run().results();
      remove_directory(out);
      // The second run goes back to a checkpoint, and the third replays steps.
      for (const auto& [first, last] : {std::pair{1, 80}, {61, 170}, {166, 200}}) {
        Solver solver(problem, windows + "diagnostics: {x: [sum]}\ncheckpoint: {every: {steps: 20}}\n", device());
        solver.advance(first, last).close();
        EXPECT_EQ(solver.warnings(), "");
        EXPECT_TRUE(last < 200 || same_bits(solver.results(), expected)) << start << ", stride " << stride;
      }
      const Values times = read_table(out + "/diagnostics.csv").at("time");
      ASSERT_EQ(times.size(), 200U);
      EXPECT_EQ(std::ranges::adjacent_find(times, std::greater_equal()), times.end());
      EXPECT_NEAR(times.back(), start + exact.back().time / 8, start == 0 ? 0 : 0.25);
    }
  }
}

TEST_P(Clocks, OneThatAddsUpRoundedStepsStillWeighsEachByItsDt) {
  // The first clock runs fast, and the second stands still.
  for (const double dt : {1.25, 0.75}) {
    Averager averager("averages: {a: {fields: [x]}}\n" + no_output);
    float time = 0x1p24;
    for (int step = 1; step <= 40; ++step) {
      time += static_cast<float>(dt);
      feed_cells(averager, {time, dt, 0, step}, {1.0 * step});
    }
    EXPECT_TRUE(near({value_of(averager)}, {20.5})) << dt;
  }
}

TEST_P(Clocks, AnExactOneOfFewDigitsStillHasGaps) {
  Averager averager("diagnostics: {x: [sum]}\n");
  for (const int step : {100'001, 100'003, 100'004}) feed_cells(averager, {1.0 * step, 1, 0, step}, {1});
  averager.close();
  EXPECT_EQ(read_table(out + "/diagnostics.csv").at("time"), Values({100'001, 100'003, 100'004}));
}

TEST_P(Clocks, AStepThatComesAgainWithOtherValuesIsRefused) {
  for (const std::string yaml :
       {"averages: {a: {fields: [x]}}\n", "diagnostics: {x: [max]}\n", "selections: {s: {where: {x: [0, 4]}}}\n"}) {
    for (const Tick& tick : {Tick{2, 1}, Tick{2, 1, 0, 2}, Tick{2, 0, FIELDFOLD_STEP_NO_DT}}) {
      Averager averager(yaml + no_output);
      feed_cells(averager, {1, 1}, {1, 1, 1});
      feed_cells(averager, tick, {1, 3, 9});
      EXPECT_TRUE(averager.needs(tick, "x"));
      feed_cells(averager, tick, {1, 3, 9});
      feed_cells(averager, {2, 0}, {0, 0, 0});
      EXPECT_TRUE(fails(
          [&] {
            feed_cells(averager, tick, {1, 5, 9});
          },
          FIELDFOLD_ERROR_ARGUMENT, {"accepted", "numbers"}))
          << yaml;
      feed_cells(averager, {3, 1}, {1, 2, 2});
      if (yaml.starts_with("averages")) {
        EXPECT_TRUE(near(averager.read("a", "x", "mean"), {1, 2, 4}));
      }
    }
  }
}

TEST_P(Clocks, AStepThatIsRedoneWithALongerDtIsRefused) {
  Averager averager("averages: {a: {fields: [x]}}\n" + no_output);
  feed_cells(averager, {1, 1, 0, 1}, {1});
  EXPECT_TRUE(fails([&] { feed_cells(averager, {1.5, 1.5, 0, 1}, {2}); }, FIELDFOLD_ERROR_ARGUMENT, {"accepted"}));
}

TEST_P(Clocks, ALentBufferIsPassedOnce) {
  // With a checkpoint between, the first sample is safe when the solver overwrites it.
  for (const bool is_folded : {false, true}) {
    remove_directory(out);
    const Problem problem{{{64}}, {{}}, even_steps(3)};
    Solver solver(problem, "averages: {a: {fields: [x]}}\n", device(), {.lent = true});
    const std::vector<fieldfold_array> arrays = solver.compute(1);
    solver.step(problem.ticks[0], arrays, device().stream());
    if (is_folded) solver.checkpoint();
    EXPECT_TRUE(
        fails([&] { solver.step(problem.ticks[1], arrays, device().stream()); }, FIELDFOLD_ERROR_ARGUMENT, {"`lend`"}));
    if (is_folded) {
      EXPECT_TRUE(agree(solver.advance(2, 3).results(), expected_results(problem, {.statistics = {"mean"}}, 3)));
    } else {
      EXPECT_TRUE(fails([&] { solver.results(); }, FIELDFOLD_ERROR_ARGUMENT, {"only closes"}));
    }
  }
}

}  // namespace
}  // namespace fieldfold::test
