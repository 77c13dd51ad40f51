// What happens to a process and its disk: kills, no room, a rival, a fork, another VTK.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <random>

#include "tests/faults/doomed.hpp"
#include "tests/support/fixture.hpp"

namespace fieldfold::test {
namespace {

class Faults : public testing::Test {
  ScratchDirectory directory_;
};

int wait_for(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

/// doomed_run, in a process of its own.
class DoomedRun {
 public:
  explicit DoomedRun(int first, const char* library = nullptr, const char* order = "averager") : done_(first - 1) {
    const std::string argument = std::to_string(first);
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    child_ = fork();
    if (child_ == 0) {
      dup2(ends[1], STDOUT_FILENO);
      execl(FIELDFOLD_DOOMED_RUN, FIELDFOLD_DOOMED_RUN, argument.c_str(), order, library, nullptr);
      _exit(127);
    }
    close(ends[1]);
    reports_ = ends[0];
  }
  DoomedRun(const DoomedRun&) = delete;
  DoomedRun& operator=(const DoomedRun&) = delete;
  ~DoomedRun() { close(reports_); }

  /// Follows the run until it has reported that step, or has ended. Returns the last step that it reported.
  int follow(int step) {
    for (char byte = 0; read(reports_, &byte, 1) == 1;) {
      done_ = static_cast<unsigned char>(byte);
      if (done_ >= step) break;
    }
    return done_;
  }
  void kill() const { ::kill(child_, SIGKILL); }
  [[nodiscard]] int status() const { return wait_for(child_); }

 private:
  pid_t child_ = 0;
  int reports_ = -1;
  int done_;
};

void run_unbroken() {
  Solver(doomed::problem, doomed::yaml, host()).run().close();
  move_directory(out, "unbroken");
}

void expect_readable_files() {
  for (const std::string& file : list_files(out)) {
    if (file.starts_with("previous/")) continue;
    if (file.ends_with(".pvd")) read_series(std::string(out).append("/").append(file), "x_mean");
    if (file.ends_with(".csv")) read_table(std::string(out).append("/").append(file));
    if (file == "summary.yaml") {
      EXPECT_NE(summary({"steps"}), "");
    }
  }
}

/// The steps that no gap in the summary covers.
std::vector<int> counted_steps() {
  std::vector<int> steps;
  for (int step = 1; step <= doomed::problem.steps(); ++step) {
    const double time = doomed::problem.ticks[step - 1].time;
    if (std::ranges::none_of(summary_gaps(), [&](const auto& gap) { return gap[0] < time && time <= gap[1]; })) {
      steps.push_back(step);
    }
  }
  return steps;
}

/// Whether the files are those of an unbroken run, or else the mean is that of just the steps outside the listed gaps.
testing::AssertionResult has_lost_nothing_unsaid() {
  if (summary_gaps().empty()) return same_files(out, "unbroken");
  double sum = 0;
  double weight = 0;
  for (const int step : counted_steps()) {
    sum += doomed::problem.ticks[step - 1].dt * doomed::problem.value(doomed::problem.fields[0], step, {}, 0);
    weight += doomed::problem.ticks[step - 1].dt;
  }
  return near({read_series(out + "/whole.pvd", "x_mean").back().values.at(0)}, {sum / weight});
}

// FIELDFOLD_TEST_KILLS asks for more kills.
TEST_F(Faults, KillsAtRandomMomentsLoseNothingOrReportTheirGap) {
  const char* asked = std::getenv("FIELDFOLD_TEST_KILLS");
  const int wanted = asked != nullptr ? std::stoi(asked) : 16;
  const int steps = doomed::problem.steps();
  run_unbroken();
  std::mt19937 dice(1);
  int gaps = 0;
  for (int kills = 0; kills < wanted;) {
    const bool solver_saves_first = kills >= wanted / 2;
    const char* order = solver_saves_first ? "solver" : "averager";
    int first = 1;
    for (int life = 0; life < 4; ++life) {
      DoomedRun run(first, nullptr, order);
      run.follow(std::min<int>(first - 1 + dice() % 4 * dice() % 30, steps));
      usleep(dice() % 8000);
      run.kill();
      const int status = run.status();
      ASSERT_TRUE(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : status == 0) << "after " << kills << " kills";
      kills += WIFSIGNALED(status) ? 1 : 0;
      // As a solver would, it goes on from its own last checkpoint. The averager's may be later.
      first = std::min(run.follow(steps), steps - 1) / doomed::relied_on * doomed::relied_on + 1;
      expect_readable_files();
    }
    ASSERT_EQ(DoomedRun(first, nullptr, order).status(), 0) << "after " << kills << " kills";
    ASSERT_TRUE(solver_saves_first ? has_lost_nothing_unsaid() : same_files(out, "unbroken"))
        << "after " << kills << " kills";
    gaps += static_cast<int>(summary_gaps().size());
    remove_directory(out);
  }
  std::printf("%d kills left %d gaps\n", wanted, gaps);
}

/// While it lives no file can grow beyond that size, which the library meets as it would a full disk.
class FullDisk {
 public:
  explicit FullDisk(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

/// Takes those steps and a checkpoint whatever they report, and returns their failures.
std::vector<Failure> carry_on(Solver& solver, int first, int last) {
  std::vector<Failure> failures;
  for (int step = first; step <= last + 1; ++step) {
    try {
      step <= last ? static_cast<void>(solver.advance(step, step)) : solver.checkpoint();
    } catch (const Failure& failure) {
      failures.push_back(failure);
    }
  }
  return failures;
}

TEST_F(Faults, AFullDiskIsAnErrorAndTheStateStays) {
  const Results expected = Solver(doomed::problem, doomed::yaml, host()).run().results();
  run_unbroken();
  for (const rlim_t room : {0, 3000, 12'000}) {
    remove_directory(out);
    Solver solver(doomed::problem, doomed::yaml, host());
    solver.advance(1, 18).checkpoint();
    std::vector<Failure> failures;
    {
      const FullDisk full(room);
      failures = carry_on(solver, 19, 40);
    }
    ASSERT_FALSE(failures.empty());
    for (const Failure& failure : failures) {
      EXPECT_EQ(failure.status, FIELDFOLD_ERROR_FILE);
      EXPECT_TRUE(mentions(failure.what(), {out + "/"}));
    }
    expect_readable_files();

    // With room again the run goes on, once it has reported what is left to report.
    carry_on(solver, 41, 59);
    EXPECT_TRUE(same_bits(solver.advance(60, 60).results(), expected));
    solver.close();
    expect_readable_files();
    EXPECT_TRUE(same_files(out, "unbroken"));
  }
}

TEST_F(Faults, ACloseThatFailedCanBeRepeatedUnlessAnotherRunHasComeBetween) {
  run_unbroken();
  for (const bool comes_between : {false, true}) {
    remove_directory(out);
    Solver solver(doomed::problem, doomed::yaml, host());
    solver.advance(1, 56);
    {
      const FullDisk full(3000);
      carry_on(solver, 57, 60);
      for (int attempt = 0; attempt < 2; ++attempt) EXPECT_EQ(api().close(solver.handle()), FIELDFOLD_ERROR_FILE);
    }
    if (comes_between) {
      Solver(doomed::problem, doomed::yaml, host()).advance(57, 60).close();
      EXPECT_TRUE(fails([&] { solver.close(); }, FIELDFOLD_ERROR_FILE, {"another run"}));
    } else {
      solver.close();
    }
    EXPECT_TRUE(same_files(out, "unbroken"));
  }
}

TEST_F(Faults, WhenNoMoreResultsCanWaitTheAveragerOnlyClosesAndARestartMendsIt) {
  const Problem problem{{{400}}, {{}}, even_steps(1300)};
  const std::string yaml =
      "averages: {each: {fields: [x], window: {length: 1}}, whole: {fields: [x], region: {x: 1}}}\n";
  Solver(problem, yaml, host()).run().close();
  move_directory(out, "unbroken");
  {
    Solver solver(problem, yaml, host());
    solver.advance(1, 5).checkpoint();
    const FullDisk full(20'000);
    EXPECT_TRUE(mentions(carry_on(solver, 6, 1300).back().what(), {"only closes", "each.csv", "lost"}));
    EXPECT_EQ(api().close(solver.handle()), FIELDFOLD_ERROR_FILE);
    EXPECT_GT(read_table(out + "/whole.csv").at("time").back(), 1000);
  }
  Solver(problem, yaml, host()).advance(6, 1300).close();
  EXPECT_TRUE(same_files(out, "unbroken"));
}

TEST_F(Faults, ARunThatEndedOnAFullDiskResumesFromItsLastGoodCheckpoint) {
  run_unbroken();
  {
    Solver solver(doomed::problem, doomed::yaml, host());
    solver.advance(1, 18).checkpoint();
    const FullDisk full(3000);
    carry_on(solver, 19, 41);
    EXPECT_EQ(api().close(solver.handle()), FIELDFOLD_ERROR_FILE);
  }
  Solver(doomed::problem, doomed::yaml, host()).advance(19, 60).close();
  EXPECT_TRUE(same_files(out, "unbroken"));
}

TEST_F(Faults, ASecondLiveRunInOneDirectoryIsRefused) {
  run_unbroken();
  Solver solver(doomed::problem, doomed::yaml, host());
  solver.advance(1, 30);
  EXPECT_TRUE(fails([] { Averager{doomed::yaml}; }, FIELDFOLD_ERROR_FILE, {out}));
  EXPECT_EQ(WEXITSTATUS(DoomedRun(1).status()), 1);
  solver.advance(31, 60).close();
  EXPECT_TRUE(same_files(out, "unbroken"));
  EXPECT_NO_THROW(Averager{doomed::yaml});
}

TEST_F(Faults, MoreStateThanAnyMachineHasIsAnError) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer ends a process that asks for this much.";
#endif
  const double one = 1;
  fieldfold_array huge = array_of("x", &one, FIELDFOLD_FLOAT64, FIELDFOLD_HOST, {1 << 16, 1 << 16, 1 << 16});
  huge.order = FIELDFOLD_STRIDED;
  Averager averager(Recipe{}.yaml());
  EXPECT_TRUE(fails([&] { averager.step({1, 1}, {huge}); }, FIELDFOLD_ERROR_MEMORY, {"memory", "PiB"}));
  averager.step({1, 1}, {array_of("x", &one, FIELDFOLD_FLOAT64, FIELDFOLD_HOST, {1})});
  EXPECT_EQ(value_of(averager), 1);
}

TEST_F(Faults, ASolverWithAnotherVtkGetsTheSameFiles) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer refuses RTLD_DEEPBIND.";
#endif
  const char* other = std::getenv("FIELDFOLD_TEST_OTHER_VTK");
  if (other == nullptr || *other == '\0')
    GTEST_SKIP() << "It takes a second VTK: pip install vtk, and configure again.";
  run_unbroken();
  EXPECT_EQ(DoomedRun(1, other).status(), 0);
  EXPECT_TRUE(same_files(out, "unbroken"));
}

/// The exit status of a forked child that runs this. One that hangs is ended by its alarm.
int in_a_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    try {
      _exit(work() ? 0 : 1);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(2);
    }
  }
  return wait_for(child);
}

TEST_F(Faults, AForkedChildCannotHarmItsParentsRun) {
  run_unbroken();
  auto solver = std::make_unique<Solver>(doomed::problem, doomed::yaml, host());
  solver->advance(1, 27);
  EXPECT_EQ(in_a_child([&] {
              const bool refused = fails([&] { solver->advance(28, 60); }, FIELDFOLD_ERROR_ARGUMENT, {"fork"});
              api().close(solver->handle());
              solver.reset();
              return refused;
            }),
            0);
  EXPECT_TRUE(fails([] { Averager{doomed::yaml}; }, FIELDFOLD_ERROR_FILE));
  solver->advance(28, 60).close();
  EXPECT_TRUE(same_files(out, "unbroken"));
}

TEST_F(Faults, AForkedChildRunsAnAveragerOfItsOwn) {
  // The grid is large enough for the parent to have started OpenMP's threads, which the child lacks.
  const Problem problem{{{600, 500}}, {{}}, even_steps(3)};
  const auto run = [&](const std::string& directory) {
    Solver(problem, Recipe{}.yaml() + "output: {directory: " + directory + "}\n", host()).run().close();
    return true;
  };
  run("parent");
  EXPECT_EQ(in_a_child([&] { return run("child"); }), 0);
  EXPECT_TRUE(same_files("parent", "child"));
}

}  // namespace
}  // namespace fieldfold::test
