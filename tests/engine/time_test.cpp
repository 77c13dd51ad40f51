// The clock, windows and phases: which samples count, and how much.
#include <cmath>
#include <numbers>

#include "tests/support/fixture.hpp"

namespace fieldfold::test {
namespace {

FIELDFOLD_ON_EACH_BACKEND(Time);

const Problem small{{{3, 2}}, {{}}, uneven_steps(45)};

std::string average(const std::string& keys = {}) { return "averages: {a: {fields: [x], " + keys + "}}\n"; }

TEST_P(Time, WeighsEachSampleByItsInterval) {
  Averager averager(average("statistics: [mean, variance]") + no_output);
  feed(averager, {100, 0, 4}, 0, {0, 1, 3});
  EXPECT_TRUE(near({value_of(averager), value_of(averager, "variance")}, {3, 3}));
}

TEST_P(Time, RunsFromThePreviousCallWithoutDt) {
  Averager averager(average() + no_output);
  for (const double time : {10, 11, 14}) feed_cells(averager, {time, 0, FIELDFOLD_STEP_NO_DT}, {time});
  EXPECT_TRUE(near({value_of(averager)}, {13.25}));
}

TEST_P(Time, IgnoresARepeatCutsAnOverlapAndSkipsAGap) {
  Averager averager(average() + no_output);
  feed_cells(averager, {2, 2}, {1});
  feed_cells(averager, {2, 2}, {1});
  feed_cells(averager, {3, 2.5}, {4});
  feed_cells(averager, {10, 1}, {10});
  EXPECT_TRUE(near({value_of(averager)}, {4}));
  EXPECT_EQ(averager.describe("a", "x", "mean").samples, 3);
}

TEST_P(Time, SplitsAStepAtStartAndEnd) {
  EXPECT_TRUE(is_right(small, {.start = in_time(3.3), .end = in_time(20.7)}));
  EXPECT_TRUE(is_right(small, {.start = in_steps(4), .end = in_steps(19)}));
  EXPECT_TRUE(is_right(small, {.start = in_steps(4), .end = in_time(20.7)}));
}

TEST_P(Time, BeforeTheStartThereIsNoResultAndNoFile) {
  Averager averager(average("start: 10"));
  feed(averager, {5});
  EXPECT_TRUE(fails([&] { value_of(averager); }, FIELDFOLD_ERROR_NO_RESULT));
  averager.close();
  for (const std::string& file : list_files(out)) EXPECT_FALSE(file.starts_with("a")) << file;
}

TEST_P(Time, EveryWindowIsRightAfterEveryStep) {
  for (const Recipe& recipe : {
           Recipe{.length = in_time(4.25)},
           Recipe{.length = in_time(0.375)},
           Recipe{.start = in_time(2.5), .length = in_time(1.5), .every = in_time(5)},
           Recipe{.length = in_time(9), .every = in_time(2.25)},
           Recipe{.start = in_steps(3), .length = in_steps(5)},
           Recipe{.length = in_steps(2), .every = in_steps(7)},
           Recipe{.length = in_steps(12), .every = in_steps(3)},
           Recipe{.end = in_time(17.5), .length = in_time(5)},
           Recipe{.statistics = {"mean", "variance", "kurtosis"}, .decay = in_time(3)},
           Recipe{.statistics = {"mean", "variance"}, .decay = in_steps(4)},
           Recipe{.start = in_time(0.75), .period = in_time(2.5), .bins = 4},
           Recipe{.period = in_steps(6), .bins = 3},
           Recipe{.length = in_time(12), .every = in_time(6), .period = in_time(3), .bins = 2},
           Recipe{.length = in_time(7), .sample = 3},
           Recipe{.length = in_time(3), .equal_weights = true},
       }) {
    Solver solver(small, recipe.yaml() + no_output, device());
    for (int step = 1; step <= small.steps(); ++step) {
      const auto verdict = agree(solver.advance(step, step).results(), expected_results(small, recipe, step));
      EXPECT_TRUE(verdict) << "after step " << step << " of\n" << recipe.yaml();
      if (!verdict) break;
    }
  }
}

TEST_P(Time, WritesEachWindowAtItsEnd) {
  struct Case {
    std::string window;
    Values values, dts, times, means;
  };
  for (const auto& [window, values, dts, times, means] : {
           Case{"{length: 0.3}", {1, 2, 3, 4, 5, 6, 7, 8, 9}, Values(9, 0.1), {0.3, 0.6, 0.9}, {2, 5, 8}},
           Case{"{length: 1}", {6, 2}, {2.75, 0.25}, {1, 2, 3}, {6, 6, 5}},
           Case{"{length: 2}", {1, 3, 8}, {}, {2, 3}, {2, 8}},
           Case{"{length: 1, every: 3}", {1, 2, 3, 4}, {}, {3}, {3}},
           Case{"{length: 3, every: 1}", {9, 3, 0, 0, 0}, {}, {1, 2, 3, 4, 5}, {9, 6, 4, 1, 0}},
           Case{"{length: {steps: 2}}", {0, 5, 1, 1}, {1, 4, 1, 1}, {5, 7}, {4, 1}},
       }) {
    remove_directory(out);
    Averager averager(average("window: " + window));
    feed(averager, values, 0, dts);
    averager.close();
    const auto table = read_table(out + "/a.csv");
    EXPECT_TRUE(near(table.at("time"), times)) << window;
    EXPECT_TRUE(near(table.at("x_mean"), means)) << window;
  }
}

TEST_P(Time, ARoundedClockLeaksNoSample) {
  Averager averager(average("statistics: [max], window: {length: 0.3}"));
  Values values;
  Values maxima;
  for (int n = 0; n < 300; ++n) {
    values.push_back(-n);
    if (n % 3 == 0) maxima.push_back(-n);
  }
  feed(averager, values, 1e6, Values(values.size(), 0.1));
  averager.close();
  EXPECT_EQ(read_table(out + "/a.csv").at("x_max"), maxima);
}

TEST_P(Time, AWindowInAGapWritesNothing) {
  Averager averager(average("window: {length: 2}"));
  feed(averager, {1, 3, 5});
  feed(averager, {7, 9, 11}, 7);
  averager.close();
  const auto table = read_table(out + "/a.csv");
  EXPECT_EQ(table.at("time"), Values({2, 4, 8, 10}));
  EXPECT_TRUE(near(table.at("x_mean"), {2, 5, 7, 10}));
}

TEST_P(Time, WritingDoesNotResetAnAverage) {
  Averager averager(average() + "output: {every: {steps: 2}}\n");
  feed(averager, {1, 2, 3, 4, 5});
  averager.close();
  EXPECT_TRUE(near(read_table(out + "/a.csv").at("x_mean"), {1.5, 2.5, 3}));
}

TEST_P(Time, TheSolverCanTakeEachResultItself) {
  Values means;
  Values cut_short;
  Averager averager(average("window: {length: 1}"), {.on_result = [&](const std::string&) {
                      means.push_back(value_of(averager));
                      cut_short.push_back(averager.describe("a", "x", "mean").cut_short);
                    }});
  feed(averager, {2, 8}, 0, {2.5, 1});
  averager.close();
  EXPECT_TRUE(near(means, {2, 2, 5, 8}));
  EXPECT_EQ(cut_short, Values({0, 0, 0, 1}));
}

TEST_P(Time, HarmonicsFindASlowFieldUnderAStrongWave) {
  constexpr double turn = 2 * std::numbers::pi;
  Averager averager(average("harmonics: [1, 3]") + no_output);
  for (int step = 1; step <= 96; ++step) {
    const double time = step / 32.0;
    feed_cells(averager, {time, 1 / 32.0}, {50 + 90 * std::cos(turn * time - 2) + 4 * std::cos(3 * turn * time + 1)});
  }
  EXPECT_TRUE(near({value_of(averager), value_of(averager, "amplitude_0"), value_of(averager, "phase_0"),
                    value_of(averager, "amplitude_1"), value_of(averager, "phase_1")},
                   {50, 90, -2, 4, 1}));
  EXPECT_TRUE(is_right(small, {.harmonics = {0.125, 0.23}}));
}

TEST_P(Time, AFieldThatIsNotNeededMayBeLeftOut) {
  const Recipe recipe{
      .start = in_time(5.5), .end = in_time(40), .length = in_time(3), .every = in_time(9), .sample = 2};
  Solver solver(small, recipe.yaml() + no_output, device());
  int needed = 0;
  for (int step = 1; step <= small.steps(); ++step) {
    const Tick& tick = small.ticks[step - 1];
    EXPECT_FALSE(solver.needs(tick, "other"));
    if (solver.needs(tick, "x")) {
      solver.advance(step, step);
      ++needed;
    } else {
      solver.step(tick, {}, device().stream());
    }
  }
  EXPECT_LT(needed, small.steps() / 3);
  EXPECT_TRUE(agree(solver.results(), expected_results(small, recipe, small.steps())));
}

TEST_P(Time, DiagnosticsNeedEveryStepThatAdvances) {
  Averager averager("diagnostics: {x: [sum]}\nsample: {steps: 5}\n");
  EXPECT_TRUE(averager.needs({1, 1}, "x"));
  feed_cells(averager, {1, 1, FIELDFOLD_STEP_NUMBERED, 0}, {3});
  EXPECT_FALSE(averager.needs({1, 0}, "x"));
  feed_cells(averager, {2, 1, 0, 70}, {4});
  averager.close();
  const auto table = read_table(out + "/diagnostics.csv");
  EXPECT_EQ(table.at("step"), Values({0, 70}));
  EXPECT_EQ(table.at("x_sum"), Values({3, 4}));
}

TEST_P(Time, ASampleCountsOnlyInItsOwnWindowAndBetweenStartAndEnd) {
  Averager averager(
      "sample: {steps: 4}\naverages:\n  a: {fields: [x], window: {length: 6}}\n  b: {fields: [x], start: 3, end: "
      "11}\n");
  feed(averager, {0, 0, 0, 4, 0, 0, 0, 8, 0, 0, 0, 14});
  averager.close();
  EXPECT_TRUE(near(read_table(out + "/a.csv").at("x_mean"), {4, (2 * 8 + 4 * 14) / 6.0}));
  EXPECT_TRUE(near(read_table(out + "/b.csv").at("x_mean"), {(4 + 4 * 8) / 5.0}));
}

TEST_P(Time, ASlidingWindowIsWrittenAtTheEndThoughItsLastStepsAreNotSampled) {
  const auto written = [&](const std::string& window) {
    remove_directory(out);
    Averager averager(average("end: 7, window: " + window) + "sample: {steps: 3}\n");
    feed(averager, {1, 2, 3, 4, 5, 6, 7, 8, 9});
    averager.close();
    return read_table(out + "/a.csv");
  };
  const auto sliding = written("{length: 4, every: 2}");
  EXPECT_EQ(sliding.at("time"), Values({4, 6, 7}));
  EXPECT_TRUE(near(sliding.at("x_mean"), {3, 5, 6}));
  // The last of these windows has no sample at all.
  EXPECT_EQ(written("{length: 2}").at("time"), Values({4, 6}));
}

TEST_P(Time, SamplesThatAreTooSparseAreRefusedAtTheFirstStep) {
  for (const auto& [keys, word] : {std::pair{"phase: {period: 1, bins: 10}", "would stay empty"},
                                   {"phase: {period: {steps: 30}, bins: 6}", "would stay empty"},
                                   {"harmonics: [2.6]", "half the rate"}}) {
    Averager averager(average(keys) + "sample: {steps: 20}\n");
    EXPECT_TRUE(fails([&] { feed(averager, {1}, 0, {0.01}); }, FIELDFOLD_ERROR_CONFIG, {"'a'", word})) << keys;
    EXPECT_EQ(list_files(out), std::vector<std::string>());
  }
}

TEST_P(Time, StepsThatGrowTooLongGiveAWarningAndNaN) {
  Averager averager(average("harmonics: [0.3, 0.01], phase: {period: 4, bins: 2}, window: {length: 40}") +
                    "sample: {steps: 2}\n");
  feed(averager, Values(160, 1), 0, Values(160, 0.25));
  EXPECT_TRUE(near({value_of(averager, "amplitude_0", 0), value_of(averager, "amplitude_0", 1)}, {0, 0}));
  EXPECT_EQ(averager.warnings(), "");
  feed(averager, Values(20, 1), 40, Values(20, 2));
  EXPECT_TRUE(near({value_of(averager, "mean", 0), value_of(averager, "mean", 1), value_of(averager, "amplitude_0", 1),
                    value_of(averager, "amplitude_1", 1)},
                   {NAN, 1, NAN, 0}));
  EXPECT_TRUE(mentions(averager.warnings(), {"harmonic 0.3", "bin 0"}));
}

TEST_P(Time, AHarmonicIsExactOverBrokenPeriodsAndGaps) {
  Averager averager(average("harmonics: [0.05]") + no_output);
  for (const double time : {1, 2, 3, 4, 5, 6, 7, 31, 32, 33}) {
    feed_cells(averager, {time, 1}, {7 + 3 * std::cos(0.1 * std::numbers::pi * time - 1)});
    if (time > 2) continue;
    EXPECT_TRUE(std::isnan(value_of(averager, "amplitude_0"))) << "two samples cannot tell three numbers";
  }
  EXPECT_TRUE(near({value_of(averager, "amplitude_0"), value_of(averager, "phase_0")}, {3, -1}));
}

TEST_P(Time, APhaseBinIsStampedWithItsSamplesOwnTimes) {
  Averager averager(average("start: 1, phase: {period: 4, bins: 2}"));
  feed(averager, Values(5, 1), 1, {1, 2, 1, 0.5, 1.5});
  averager.close();
  // The second step ends at 3 within the period, and half of it lies in each bin.
  EXPECT_TRUE(near(read_table(out + "/a.csv").at("phase_time"), {(1 + 3 + 0.5 * 0.5 + 1.5 * 2) / 4, (3 + 4) / 2.0}));
}

TEST_P(Time, AfterCloseTheResultIsStillTheLatestFinishedWindow) {
  for (const auto& [window, finished, cut_short] :
       {std::tuple{"{length: 2}", 3.5, 8.0}, {"{length: 4, every: 2}", 2.5, 5.0}, {"{length: 9}", 3.6, 3.6}}) {
    remove_directory(out);
    Averager averager(average(std::string("window: ") + window));
    feed(averager, {1, 2, 3, 4, 8});
    averager.close();
    EXPECT_TRUE(near({value_of(averager), read_table(out + "/a.csv").at("x_mean").back()}, {finished, cut_short}));
    EXPECT_EQ(averager.describe("a", "x", "mean").cut_short, finished == cut_short ? 1 : 0);
    EXPECT_EQ(summary({"averages", "a", "cut_short"}), "true");
  }
}

TEST_P(Time, EdgesThatTheClockCannotTellApartAreRefused) {
  for (const std::string keys : {"window: {length: 1}", "phase: {period: 2, bins: 2}"}) {
    const std::string yaml = average("start: -1e30, " + keys);
    Averager averager(yaml + no_output);
    EXPECT_TRUE(fails([&] { feed(averager, {1}); }, FIELDFOLD_ERROR_ARGUMENT, {"'a'", "rounding"})) << keys;
  }
}

}  // namespace
}  // namespace fieldfold::test
