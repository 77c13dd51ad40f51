// A mistake gets an error that names it, and costs nothing that was averaged.
#include <cfenv>
#include <cmath>

#include "tests/support/fixture.hpp"

namespace fieldfold::test {
namespace {

FIELDFOLD_ON_EACH_BACKEND(BadInput);

const Grid grid{{4, 3}};

/// Noise, but for one value at the index (2, 1).
Signal spoilt(int bad_step, double bad, std::uint64_t seed = 1) {
  return [=, good = noise(seed, 1, 9)](int step, const Index& index, int component) {
    return step == bad_step && index == Index{2, 1, 0} ? bad : good(step, index, component);
  };
}

struct Report {
  int step = 0;  ///< The step that raised the error, or one beyond the last for the checkpoint after it.
  std::string message;
};

std::vector<Report> run_and_collect(Solver& solver, int steps) {
  std::vector<Report> reports;
  for (int step = 1; step <= steps + 1; ++step) {
    try {
      step <= steps ? static_cast<void>(solver.advance(step, step)) : solver.checkpoint();
    } catch (const Failure& failure) {
      EXPECT_EQ(failure.status, FIELDFOLD_ERROR_DATA) << failure.what();
      reports.push_back({step, failure.what()});
    }
  }
  return reports;
}

const Hooks unwritten{.on_result = [](const std::string&) {}};

TEST_P(BadInput, ABlowUpIsReportedOnceAndLeftOutOfItsCellAlone) {
  const Recipe recipe{.statistics = {"mean", "kurtosis", "min", "max", "coverage"}, .harmonics = {0.2}};
  for (const double bad : {double{NAN}, double{INFINITY}, -double{INFINITY}}) {
    for (const Storage& storage : {Storage{}, Storage{Order::fortran, 1, split(grid, {2, 2})}, Storage{.lent = true}}) {
      for (const int steps : {9, 70}) {
        SCOPED_TRACE(std::to_string(bad) + ", ghosts " + std::to_string(storage.ghosts) +
                     (storage.lent ? ", lent" : ""));
        remove_directory(out);
        const Problem problem{grid, {{"x", spoilt(8, bad), FIELDFOLD_FLOAT32}}, uneven_steps(steps)};
        Solver solver(problem, recipe.yaml(), device(), storage, unwritten);
        const std::vector<Report> reports = run_and_collect(solver, steps);
        ASSERT_EQ(reports.size(), 1U);
        EXPECT_TRUE(mentions(reports[0].message, {"x is", "step 8", "(2, 1)"}));
        EXPECT_TRUE(agree(solver.results(), expected_results(problem, recipe, steps)));
      }
    }
  }
}

TEST_P(BadInput, ABlowUpIsReportedAtTheSameStepAtAnyDepth) {
  const Problem problem{grid, {{"x", spoilt(21, NAN)}}, even_steps(90)};
  std::vector<int> steps;
  for (const std::string depth : {"1", "5", "32"}) {
    remove_directory(out);
    Solver solver(problem, Recipe{}.yaml() + "memory: {depth: " + depth + "}\n", device(), {}, unwritten);
    steps.push_back(run_and_collect(solver, problem.steps()).at(0).step);
  }
  EXPECT_LE(steps[0], 21 + 32);
  EXPECT_EQ(steps, std::vector<int>(3, steps[0]));
}

TEST_P(BadInput, ABadValueLeavesWindowsAndPoolsRight) {
  const Problem problem{grid, {{"x", spoilt(17, NAN)}, {"T", noise(2, 0, 1)}}, even_steps(21)};
  for (const Recipe& recipe : {Recipe{.covariances = {{"T", "x"}}, .length = in_time(8), .every = in_time(2)},
                               Recipe{.statistics = {"mean", "variance"}, .decay = in_time(4)},
                               Recipe{.period = in_time(3), .bins = 2, .collapse = {true}}}) {
    remove_directory(out);
    Solver solver(problem, recipe.yaml(), device(), {}, unwritten);
    EXPECT_EQ(run_and_collect(solver, problem.steps()).size(), 1U);
    EXPECT_TRUE(agree(solver.results(), expected_results(problem, recipe, problem.steps()))) << recipe.yaml();
  }
}

TEST_P(BadInput, ABadWeightIsReportedAndLeftOut) {
  for (const double bad : {-0.5, double{NAN}}) {
    remove_directory(out);
    const Problem problem{grid, {{}, {"rho", spoilt(3, bad, 2)}}};
    const Recipe recipe{.weight = "rho"};
    Solver solver(problem, recipe.yaml(), device(), {}, unwritten);
    EXPECT_TRUE(mentions(run_and_collect(solver, problem.steps()).at(0).message, {"rho is", "step 3", "(2, 1)"}));
    EXPECT_TRUE(agree(solver.results(), expected_results(problem, recipe, problem.steps())));
  }
}

TEST_P(BadInput, CloseReportsABlowUpAndStillWrites) {
  Averager averager("averages: {a: {fields: [x]}}\ndiagnostics: {x: [max]}\n");
  feed_cells(averager, {1, 1}, {1, 2});
  EXPECT_TRUE(fails(
      [&] {
        feed_cells(averager, {2, 1}, {NAN, 4});
        averager.close();
      },
      FIELDFOLD_ERROR_DATA, {"NaN", "step 2"}));
  averager.close();
  EXPECT_EQ(read_table(out + "/a.csv").at("x_mean"), Values({1, 3}));
  EXPECT_EQ(read_table(out + "/diagnostics.csv").at("x_max"), Values({2, 4}));
}

TEST_P(BadInput, ARefusedStepChangesNothing) {
  using Arrays = std::vector<fieldfold_array>;
  struct Mistake {
    std::string word;
    void (*make)(Tick& tick, Arrays& arrays);
  };
  const std::vector<Mistake> mistakes{
      {"time", [](Tick& tick, Arrays&) { tick.time = NAN; }},
      {"time", [](Tick& tick, Arrays&) { tick.time = INFINITY; }},
      {"time", [](Tick& tick, Arrays&) { tick.time = 0.01; }},
      {"dt", [](Tick& tick, Arrays&) { tick.dt = -1; }},
      {"dt", [](Tick& tick, Arrays&) { tick.dt = NAN; }},
      {"edges",
       [](Tick& tick, Arrays&) {
         tick = {1e6, 1e6};
       }},
      {"rho", [](Tick&, Arrays& arrays) { arrays.resize(2); }},
      {"rho", [](Tick&, Arrays& arrays) { arrays.pop_back(); }},
      {"rho", [](Tick&, Arrays& arrays) { --arrays[3].extent[0]; }},
      {"rho", [](Tick&, Arrays& arrays) { arrays[3].lo[0] = 9; }},
      {"rho", [](Tick&, Arrays& arrays) { arrays[3].dimensions = 1; }},
      {"rho", [](Tick&, Arrays& arrays) { arrays[2].type = arrays[3].type = FIELDFOLD_FLOAT32; }},
      {"rho", [](Tick&, Arrays& arrays) { arrays[3].type = 17; }},
      {"rho", [](Tick&, Arrays& arrays) { arrays[3].data = nullptr; }},
      {"rho", [](Tick&, Arrays& arrays) { arrays[3].memory = FIELDFOLD_HIP; }},
      {"rho", [](Tick&, Arrays& arrays) { arrays[3].extent[1] = -1; }},
      {"size", [](Tick&, Arrays& arrays) { arrays[3].size = 0; }},
  };
  const Problem problem{grid, {{}, {"rho", noise(2, 1, 2)}}, uneven_steps(static_cast<int>(mistakes.size()) + 2)};
  const Recipe recipe{.length = in_time(16), .every = in_time(4), .weight = "rho"};
  Solver solver(problem, recipe.yaml() + "diagnostics: {x: [count]}\n" + no_output, device(),
                {.boxes = split(grid, {2})});
  int step = 2;
  solver.advance(1, 1);
  for (const Mistake& mistake : mistakes) {
    Tick tick = problem.ticks[step - 1];
    Arrays arrays = solver.compute(step + 100);
    mistake.make(tick, arrays);
    EXPECT_TRUE(fails([&] { solver.step(tick, arrays, device().stream()); }, FIELDFOLD_ERROR_ARGUMENT, {mistake.word}))
        << "mistake " << step - 2;
    solver.advance(step, step);
    ++step;
  }
  EXPECT_TRUE(agree(solver.advance(step, step).results(), expected_results(problem, recipe, step)));
  EXPECT_EQ(solver.diagnostics().at("x_count").total, 12 * step);
}

TEST_P(BadInput, ARefusedFirstStepFixesNeitherGridNorClock) {
  Averager averager("averages: {a: {fields: [x, y]}}\n");
  EXPECT_TRUE(fails([&] { feed_cells(averager, {50, 1}, {1, 2, 3}); }, FIELDFOLD_ERROR_ARGUMENT, {"y"}));
  const auto both = device().copy_of(Values{4, 5});
  averager.step({1, 1},
                {array_of("x", both.get(), FIELDFOLD_FLOAT64, device().memory(), {2}),
                 array_of("y", both.get(), FIELDFOLD_FLOAT64, device().memory(), {2})},
                device().stream());
  EXPECT_EQ(averager.read("a", "y", "mean"), Values({4, 5}));
}

TEST_P(BadInput, OverlappingBoxesAreRefused) {
  Solver solver({grid}, Recipe{}.yaml() + no_output, device(), {.boxes = {{{{0, 0}, {3, 3, 1}}, {{2, 0}, {4, 3, 1}}}}});
  EXPECT_TRUE(fails([&] { solver.advance(1, 1); }, FIELDFOLD_ERROR_ARGUMENT, {"x", "overlap"}));
}

TEST_P(BadInput, APointerMustBeInTheMemoryItClaims) {
  if (device().memory() == FIELDFOLD_HOST) GTEST_SKIP() << "It takes two memories.";
  const Values on_host{1, 2};
  const auto on_device = device().copy_of(on_host);
  Averager averager(Recipe{}.yaml() + no_output);
  for (const fieldfold_array& array : {array_of("x", on_host.data(), FIELDFOLD_FLOAT64, device().memory(), {2}),
                                       array_of("x", on_device.get(), FIELDFOLD_FLOAT64, FIELDFOLD_HOST, {2})}) {
    EXPECT_TRUE(fails(
        [&] {
          averager.step({1, 1}, {array}, device().stream());
        },
        FIELDFOLD_ERROR_ARGUMENT, {"x", "memory"}));
  }
}

TEST_P(BadInput, AConfigurationThatDoesNotFitTheFieldsIsRefused) {
  const Problem problem{grid, {{}, {.name = "U", .components = 3}, {.name = "phi", .node = {true, true}}}};
  const std::vector<std::pair<Recipe, std::string>> misfits{
      {{.region = {{{Cut::range, 50, 60}}}}, "region"},
      {{.region = {{{}, {}, {Cut::range, 1, 2}}}}, "z"},
      {{.collapse = {false, false, true}}, "z"},
      {{.weight = "U"}, "U"},
      {{.weight = "phi"}, "phi"},
      {{.covariances = {{"x", "phi"}}}, "phi"},
  };
  for (const auto& misfit : misfits) {
    EXPECT_TRUE(fails([&] { Solver(problem, misfit.first.yaml() + no_output, device()).advance(1, 1); },
                      FIELDFOLD_ERROR_CONFIG, {misfit.second}))
        << misfit.first.yaml();
  }
}

TEST_P(BadInput, StateBeyondTheLimitIsRefusedAndTheRingFitsWithin) {
  const Problem problem{{{100, 100}}, {{}}, even_steps(3)};
  EXPECT_TRUE(
      fails([&] { Solver(problem, Recipe{}.yaml() + "memory: {limit: 100 KiB}\n" + no_output, device()).run(); },
            FIELDFOLD_ERROR_MEMORY, {"memory.limit", "KiB"}));
  EXPECT_TRUE(is_right(problem, {}, {}, "memory: {limit: 600 KiB}\n"));
}

TEST_P(BadInput, AResultThatWasNotAskedForIsRefusedByName) {
  Solver solver({grid}, Recipe{}.yaml() + no_output, device());
  solver.run();
  EXPECT_TRUE(fails([&] { solver.describe("b", "x", "mean"); }, FIELDFOLD_ERROR_ARGUMENT, {"b"}));
  EXPECT_TRUE(fails([&] { solver.describe("a", "rho", "mean"); }, FIELDFOLD_ERROR_ARGUMENT, {"rho"}));
  EXPECT_TRUE(fails([&] { solver.describe("a", "x", "kurtosis"); }, FIELDFOLD_ERROR_ARGUMENT, {"kurtosis"}));
  EXPECT_TRUE(fails([&] { solver.describe("a", "x", "mean", 1); }, FIELDFOLD_ERROR_ARGUMENT, {"bin"}));

  Values too_long(13);
  const fieldfold_result result = solver.describe("a", "x", "mean");
  const fieldfold_array into = array_of(nullptr, too_long.data(), FIELDFOLD_FLOAT64, FIELDFOLD_HOST, {13});
  EXPECT_EQ(api().read(solver.handle(), &result, &into, nullptr), FIELDFOLD_ERROR_ARGUMENT);
}

TEST_P(BadInput, AClosedAveragerTakesNoStepAndKeepsItsResults) {
  Averager averager(Recipe{}.yaml());
  feed(averager, {2, 4});
  averager.close();
  EXPECT_TRUE(fails([&] { feed(averager, {9}, 2); }, FIELDFOLD_ERROR_ARGUMENT, {"closed"}));
  EXPECT_EQ(value_of(averager), 3);
}

TEST_P(BadInput, ClosingWithoutAStepWritesNothing) {
  Averager(Recipe{}.yaml() + "diagnostics: {x: [sum]}\n").close();
  EXPECT_EQ(list_files(out), std::vector<std::string>());
}

TEST_P(BadInput, TripsNoTrapThatTheSolverTurnedOn) {
  const Values cells(50'000, NAN);
  Averager averager(
      "averages: {a: {fields: [x], statistics: [skewness, min, stderr], converged: {relative: 0.1}}}\n"
      "fields: {x: {missing: .nan}}\ndiagnostics: {x: [mean, max]}\n");
  constexpr int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(traps);
  for (const Tick& tick : even_steps(40)) feed_cells(averager, tick, cells);
  const double skewness = value_of(averager, "skewness");
  averager.close();
  EXPECT_EQ(fedisableexcept(traps), traps);
  EXPECT_TRUE(std::isnan(skewness));
}

}  // namespace
}  // namespace fieldfold::test
