// These tests cover whole files, the lock, tables and the summary.
#include <fcntl.h>

#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <random>

#include "output/summary.hpp"
#include "output/table.hpp"
#include "tests/output/scratch.hpp"

namespace fieldfold::output {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Cells = std::vector<Number>;
using Files = Scratch;
using Lock = Scratch;
using Tables = Scratch;
using Summaries = Scratch;

TEST_F(Files, AppearOnlyWhenCommitted) {
  NewFile file(out / "a/b");
  file.write("one ");
  file.write("two");
  EXPECT_FALSE(fs::exists(out / "a/b"));
  file.commit(true);
  EXPECT_EQ(text_of(out / "a/b"), "one two");
  EXPECT_THAT(files(), ElementsAre("a/b"));
}

TEST_F(Files, AFullDiskKeepsTheLastGoodOne) {
  write_file(out / "a", "good");
  const std::string error = error_of([&] {
    const FullDisk full(10);
    write_file(out / "a", std::string(100, 'x'));
  });
  EXPECT_THAT(error, AllOf(HasSubstr((out / "a").string()), HasSubstr("too large")));
  EXPECT_EQ(text_of(out / "a"), "good");
  EXPECT_THAT(files(), ElementsAre("a"));
}

TEST_F(Lock, KeepsASecondRunOut) {
  {
    const DirectoryLock first(out / "new/run");
    EXPECT_THAT(error_of([&] { const DirectoryLock second(out / "new/../new/run"); }), HasSubstr("another run"));
    EXPECT_THAT(files(), testing::ElementsAre("new/run/.lock"));
  }
  EXPECT_NO_THROW(DirectoryLock(out / "new/run"));
}

// Only this kind of lock reaches the server of a network file system.
TEST_F(Lock, IsAnFcntlLockOnARegularFile) {
  const DirectoryLock lock(out);
  const int descriptor = ::open((out / ".lock").c_str(), O_WRONLY);
  struct flock asked {};
  asked.l_type = F_WRLCK;
  ASSERT_EQ(::fcntl(descriptor, F_GETLK, &asked), 0);
  EXPECT_EQ(asked.l_type, F_WRLCK);
  ::close(descriptor);
}

TEST_F(Lock, NamesAnUnusableDirectory) {
  write_file(out / "taken", "a file");
  EXPECT_THAT(error_of([&] { const DirectoryLock lock(out / "taken/out"); }), HasSubstr("taken/out"));
}

TEST_F(Lock, AForkedChildNeitherReleasesNorKeepsIt) {
  std::optional<DirectoryLock> lock(out);
  EXPECT_TRUE(ended_well(spawn([&] {
    lock.reset();
    return true;
  })));
  EXPECT_THROW(DirectoryLock{out}, Error);
  const pid_t idle = spawn([] { return ::pause() != 0; });
  lock.reset();
  EXPECT_NO_THROW(DirectoryLock{out});
  ::kill(idle, SIGKILL);
  EXPECT_TRUE(ended_well(idle));
}

TEST_F(Tables, QuoteNamesAndContinue) {
  const std::vector<std::string> columns{"time", "a,\"b\"\nc", "n"};
  Table(out / "t.csv", columns).append(Cells{0.1, -std::nan(""), std::numeric_limits<std::int64_t>::min()});
  Table(out / "t.csv", columns).append(Cells{1e-7, -HUGE_VAL, std::int64_t{3}});
  EXPECT_EQ(text_of(out / "t.csv"), "time,\"a,\"\"b\"\"\nc\",n\n0.1,nan,-9223372036854775808\n1e-07,-inf,3\n");
}

TEST_F(Tables, NumbersReadBackToTheSameBits) {
  std::mt19937_64 random(1);
  Cells cells;
  while (cells.size() < 100'000) {
    if (const auto value = std::bit_cast<double>(random()); std::isfinite(value)) cells.emplace_back(value);
  }
  Table(out / "t.csv", {"time"}).append(cells);
  const std::string text = text_of(out / "t.csv");
  char* at = const_cast<char*>(text.c_str()) + text.find('\n');
  for (const Number& cell : cells) ASSERT_EQ(std::strtod(at, &at), std::get<double>(cell));
  EXPECT_STREQ(at, "\n");
}

TEST_F(Tables, OtherColumnsGiveTheUnion) {
  Table(out / "t.csv", {"time", "a"}).append(Cells{1.0, 2.0});
  Table(out / "t.csv", {"time", "b"}).append(Cells{2.0, 3.0});
  Table(out / "t.csv", {"b", "time"}).append(Cells{4.0, 3.0});
  EXPECT_EQ(text_of(out / "t.csv"), "time,a,b\n1,2,nan\n2,nan,3\n3,nan,4\n");
}

TEST_F(Tables, AFullDiskLeavesTheFileAsItWas) {
  Table table(out / "t.csv", {"time"});
  table.append(Cells{1.0});
  for (Table failing : {table, Table(out / "t.csv", {"time", "more"})}) {
    const std::string error = error_of([&] {
      const FullDisk full(20);
      failing.append(Cells(50, 2.25));
    });
    EXPECT_THAT(error, HasSubstr("t.csv"));
    EXPECT_EQ(text_of(out / "t.csv"), "time\n1\n");
  }
  table.append(Cells{3.0});
  EXPECT_EQ(text_of(out / "t.csv"), "time\n1\n3\n");
}

TEST_F(Tables, StartAgainIfTheFileIsRemoved) {
  Table table(out / "t.csv", {"time"});
  table.append(Cells{1.0});
  fs::remove(out / "t.csv");
  table.append(Cells{2.0});
  EXPECT_EQ(text_of(out / "t.csv"), "time\n2\n");
}

TEST_F(Summaries, KeepTheirTypesInYaml11) {
  Summary summary{.time = 1e-7, .steps = 12345, .closed = true, .gaps = {{1, 2.5}}};
  summary.averages = {{"no", {"1e3", "a\"\nb"}, {"mean"}, Stamp{0, 2, 5, true}, true, false}, {"idle", {"x"}, {"max"}}};
  summary.diagnostics = {{"n_sum", __int128_t{1} << 100, 1.5e300, std::nan("")}, {"x_min", -HUGE_VAL, 3, 0.25}};
  write_summary(out, summary);
  EXPECT_EQ(text_of(out / "summary.yaml"), R"(begin: 0.0
time: 1.0e-07
steps: 12345
closed: true
converged: false
gaps: [[1.0, 2.5]]
averages:
  "no":
    fields: ["1e3", "a\"\nb"]
    statistics: ["mean"]
    samples: 5
    begin: 0.0
    end: 2.0
    cut_short: true
    written_at_close: true
    converged: false
  "idle":
    fields: ["x"]
    statistics: ["max"]
    samples: 0
diagnostics:
  "n_sum":
    total: 1267650600228229401496703205376
    mean: 1.5e+300
    stderr: .nan
  "x_min":
    total: -.inf
    mean: 3.0
    stderr: 0.25
selections: {}
)");
}

}  // namespace
}  // namespace fieldfold::output
