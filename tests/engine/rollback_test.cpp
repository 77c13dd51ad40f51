// An average holds only the steps that led to the solver's present state, and loses none of them needlessly.
#include <algorithm>
#include <numeric>
#include <random>

#include "tests/support/fixture.hpp"

namespace fieldfold::test {
namespace {

const std::string plain =
    "averages: {a: {fields: [x]}, w: {fields: [x], window: {length: 5}}}\ndiagnostics: {x: [sum]}\n";

/// One life of a solver, whose steps have length 1.
struct Life {
  int first = 1;
  int last = 0;
  double value = 1;
  std::vector<int> checkpoints;
  bool is_killed = false;
  std::string settings;
};

class Rollback : public OnEachBackend {
 protected:
  /// Runs one life, and returns the mean.
  double live(const Life& life) {
    Averager averager(plain + life.settings);
    for (int step = life.first; step <= life.last; ++step) {
      feed_cells(averager, {1.0 * step, 1}, {life.value});
      if (std::ranges::count(life.checkpoints, step) > 0) averager.checkpoint();
    }
    const double mean = value_of(averager);
    if (!life.is_killed) averager.close();
    warnings = averager.warnings();
    return mean;
  }

  /// Whether the life is refused with those words, and every file stays as it was.
  testing::AssertionResult is_refused(const Life& life, std::vector<std::string> words) {
    const auto before = contents();
    words.insert(words.end(), {"checkpoints at the times", "resume: latest", "resume: false"});
    const auto verdict = fails([&] { live(life); }, FIELDFOLD_ERROR_CHECKPOINT, words);
    return contents() == before ? verdict : testing::AssertionFailure() << "files have changed";
  }

  static std::map<std::string, std::string> contents() {
    std::map<std::string, std::string> files;
    for (const std::string& file : list_files(out)) files[file] = read_file(std::string(out).append("/").append(file));
    return files;
  }

  static std::ptrdiff_t checkpoints_in(const std::string& folder) {
    return std::ranges::count_if(list_files(folder),
                                 [](const auto& file) { return file.ends_with("average0-rank0.bin"); });
  }

  std::string warnings;
};
INSTANTIATE_TEST_SUITE_P(, Rollback, testing::ValuesIn(backend_names()), [](const auto& info) { return info.param; });

TEST_P(Rollback, LeavesTheFilesOfARunThatNeverWentAstray) {
  live({1, 12});
  live({13, 30, 3});
  move_directory(out, "straight");
  live({1, 12});
  live({13, 41, 1e30, {20, 30}});
  EXPECT_TRUE(near({live({13, 30, 3})}, {(12 + 18 * 3) / 30.0}));
  EXPECT_EQ(warnings, "");
  EXPECT_TRUE(same_files(out, "straight"));
  EXPECT_EQ(checkpoints_in(out + "/previous/1"), 3);
  EXPECT_EQ(read_table(out + "/previous/1/diagnostics.csv").at("x_sum"), Values(29, 1e30));
}

TEST_P(Rollback, TheAbandonedBranchIsRefusedUntilARerun) {
  live({1, 30, 1, {10, 20}});
  live({.first = 11, .last = 15, .value = 2, .checkpoints = {15}, .is_killed = true});
  EXPECT_TRUE(is_refused({21, 25}, {"abandoned", "previous/1/checkpoint/000002", "10, 15"}));
  live({.first = 1, .last = 25, .value = 4});
  EXPECT_EQ(live({21, 30, 4}), 4);
}

TEST_P(Rollback, ARunThatARerunReplacedIsNotContinuedFromTheRerunsState) {
  live({1, 30, 1, {20}});
  live({.first = 1, .last = 5, .value = 9, .is_killed = true});
  EXPECT_TRUE(fails([&] { live({21, 40}); }, FIELDFOLD_ERROR_CHECKPOINT, {"replaced", "previous/1 the"}));
  live({.first = 1, .last = 15, .value = 9, .checkpoints = {10}, .is_killed = true});
  EXPECT_TRUE(is_refused({21, 40}, {"replaced", "previous/1/checkpoint/000001"}));
  EXPECT_TRUE(near(
      {live({.first = 21, .last = 40, .value = 3, .settings = "output: {directory: " + out + "/previous/1}"})}, {2}));
}

TEST_P(Rollback, AReplayThatEndsEarlySaysSo) {
  live({1, 20, 1});
  const auto before = contents();
  live({5, 10, 9});
  EXPECT_TRUE(mentions(warnings, {"ended within its replay", "the saved run's"}));
  EXPECT_EQ(contents(), before);
}

TEST_P(Rollback, AReplayThatIsTheSameLosesNothing) {
  live({1, 10, 1});
  live({11, 20, 3});
  EXPECT_TRUE(near({live({15, 40, 3})}, {2.5}));
  EXPECT_EQ(warnings, "");
  EXPECT_EQ(read_table(out + "/diagnostics.csv").at("time").size(), 40U);
}

TEST_P(Rollback, AReplayThatDiffersGoesOnFromTheCheckpointBefore) {
  live({1, 10, 1});
  live({11, 20, 9});
  EXPECT_TRUE(near({live({16, 30, 3})}, {2}));
  EXPECT_TRUE(mentions(warnings, {"x differs", "gap", "10 to 20"}));
  EXPECT_TRUE(mentions(read_file(out + "/summary.yaml"), {"gaps: [[10.0, 20.0]]"}));
  // The window to 15 led to this run, and that to 20 did not.
  EXPECT_EQ(read_table(out + "/w.csv").at("x_mean"), Values({1, 1, 9, 3, 3}));
}

TEST_P(Rollback, AReplayThatStepsOverTheCheckpointDiffers) {
  live({1, 20, 1, {10}});
  Averager averager(plain);
  feed(averager, {1, 4, 4}, 15, {3, 4, 1});
  EXPECT_TRUE(near({value_of(averager)}, {2}));
}

TEST_P(Rollback, AReplayWithNothingBeforeItIsRefusedAndWritesNothing) {
  live({1, 20, 9});
  EXPECT_TRUE(is_refused({16, 30, 3, {17, 18}}, {"x differs"}));
  const auto before = contents();
  live({16, 19, 3, {17}});
  EXPECT_EQ(contents(), before);
}

TEST_P(Rollback, AFingerprintIsOfTheLastStepThatWasReadAndSurvivesOtherBoxes) {
  const Grid grid{.cells = {9, 6}, .periodic = {false, true}, .edges = {{{}, {0, 1, 3, 4, 8, 9, 11}}}};
  const Problem problem{grid, {{"x", noise(1, 4, 6), FIELDFOLD_FLOAT32, 3, {true, true}}}, uneven_steps(30)};
  Problem other = problem;
  other.fields[0].signal = [&](int step, const Index& at, int component) {
    return problem.fields[0].signal(step, at, component) + (at == Index{4, 2} && component == 1 ? 1e-3 : 0);
  };
  const Recipe recipe{.region = {{{Cut::range, 1, 7}}}, .sample = 4};
  const std::string yaml = recipe.yaml();
  const Hooks unwritten{.on_result = [](const std::string&) {}};
  Solver(problem, yaml, host(), {}, unwritten).advance(1, 19).close();
  const Storage boxes{Order::fortran, 1, split(grid, {3, 2})};
  EXPECT_TRUE(fails([&] { Solver(other, yaml, device(), boxes, unwritten).advance(10, 16); },
                    FIELDFOLD_ERROR_CHECKPOINT, {"x[1]"}));
  Solver same(problem, yaml, device(), boxes, unwritten);
  same.advance(10, 12).move_to(split(grid, {2, 3}));
  EXPECT_TRUE(agree(same.advance(13, 30).results(), expected_results(problem, recipe, 30)));
}

TEST_P(Rollback, OnlyAKilledRunGoesOnAcrossAGap) {
  live({1, 10});
  EXPECT_TRUE(is_refused({21, 30, 3}, {"another simulation"}));
  live({.first = 11, .last = 11, .is_killed = true});
  EXPECT_EQ(live({21, 30, 3}), 2);
  EXPECT_TRUE(mentions(warnings, {"gap"}));
  EXPECT_TRUE(near({live({.first = 51, .last = 70, .value = 6, .settings = "checkpoint: {resume: latest}"})}, {4}));
  EXPECT_TRUE(mentions(read_file(out + "/summary.yaml"), {"gaps: [[10.0, 20.0], [30.0, 50.0]]"}));
}

TEST_P(Rollback, RunsThatWereKilledBeforeAnyCheckpointAreAGap) {
  live({.first = 1, .last = 10, .is_killed = true});
  live({.first = 11, .last = 20, .is_killed = true});
  EXPECT_EQ(live({21, 30, 3}), 3);
  EXPECT_TRUE(mentions(warnings, {"gap", "0 to 20"}));
}

TEST_P(Rollback, WithoutDtNoSampleWeighsAGap) {
  const auto mean_of_calls = [&](int first, int last) {
    Averager averager(plain);
    for (int call = first; call <= last; ++call) {
      feed_cells(averager, {1.0 * call, 0, FIELDFOLD_STEP_NO_DT}, {call == first ? 60.0 : 0.0});
    }
    averager.checkpoint();
    return value_of(averager);
  };
  EXPECT_TRUE(near({mean_of_calls(0, 20), mean_of_calls(1001, 1021), mean_of_calls(1024, 1041)}, {0, 0, 3}));
}

TEST_P(Rollback, KeepsSoManyCheckpointsAndThoseWhoseSolverFilesExist) {
  Averager averager(plain + "checkpoint: {keep: 2, every: 1}\n");
  const char* const theirs = "solver.dump";
  feed(averager, {1});
  check(api().checkpoint_for(averager.handle(), &theirs, 1));
  write_file(theirs, "");
  feed(averager, Values(9, 1), 1);
  EXPECT_EQ(checkpoints_in(out), 3);
  EXPECT_FALSE(list_files(out + "/checkpoint/000001").empty());
  remove_directory(theirs);
  feed(averager, {1}, 10);
  EXPECT_EQ(checkpoints_in(out), 2);
  averager.close();

  live({.first = 12, .last = 20, .settings = "checkpoint: {keep: all, every: 1}"});
  EXPECT_EQ(checkpoints_in(out), 11);
  live({21, 21});
  EXPECT_EQ(checkpoints_in(out), 5);
}

TEST_P(Rollback, OnlyTheLastThreeRerunsKeepTheirCheckpoints) {
  for (int run = 0; run < 6; ++run) live({1, 2});
  Values kept;
  for (int folder = 1; folder <= 5; ++folder) {
    kept.push_back(static_cast<double>(checkpoints_in(out + "/previous/" + std::to_string(folder))));
  }
  EXPECT_EQ(kept, Values({0, 0, 1, 1, 1}));
  EXPECT_EQ(read_table(out + "/previous/1/a.csv").at("x_mean"), Values({1}));
}

// Each life has physics of its own, and begins at one of the checkpoints that led to the present.
TEST_P(Rollback, RandomHistoriesGiveTheMeanOfTheSurvivingBranch) {
  std::mt19937 dice(7);
  Values branch;
  std::vector<int> saved{0};
  for (int value = 1; value <= 25; ++value) {
    saved.resize(saved.size() - dice() % std::min<std::size_t>(saved.size(), 3));
    Life life{saved.back() + 1, saved.back() + 1 + static_cast<int>(dice() % 30),
              1.0 * value,      {},
              dice() % 2 == 0,  "checkpoint: {keep: all}"};
    for (int step = life.first; step <= life.last; ++step) {
      if (dice() % 8 == 0 || (step == life.last && !life.is_killed))
        life.checkpoints.push_back(saved.emplace_back(step));
    }
    branch.resize(life.first - 1);
    branch.resize(life.last, value);
    EXPECT_TRUE(near({live(life)}, {std::reduce(branch.begin(), branch.end()) / life.last})) << value;
    EXPECT_EQ(warnings, "");
  }
}

}  // namespace
}  // namespace fieldfold::test
