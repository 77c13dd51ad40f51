#include "output/writer.hpp"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <future>
#include <memory>
#include <numeric>

#include "tests/output/scratch.hpp"

namespace fieldfold::output {
namespace {

void submit(Writer& writer, std::function<void()> job, std::size_t bytes) {
  EXPECT_TRUE(writer.submit({"series", std::move(job), bytes}));
}

TEST(Writer, RunsEveryJobInOrderBeforeItEnds) {
  std::vector<int> done;
  std::vector<int> expected(5000);
  std::iota(expected.begin(), expected.end(), 0);
  {
    Writer writer;
    for (const int i : expected)
      submit(
          writer, [&done, i] { done.push_back(i); }, std::size_t{1} << (i % 40));
  }
  EXPECT_EQ(done, expected);
}

TEST(Writer, HoldsAFailedJobAndItsSeriesForAnotherTry) {
  Writer writer;
  bool is_full = true;
  std::string done;
  const auto job = [&](char letter) {
    return [&, letter] {
      if (is_full && letter == 'a') throw Error("no room");
      done += letter;
    };
  };
  EXPECT_TRUE(writer.submit({"rows", job('a')}) && writer.submit({"rows", job('b')}) &&
              writer.submit({"grid", job('c')}));
  for (int attempt = 0; attempt < 2; ++attempt) {
    writer.retry();
    writer.drain();
    EXPECT_EQ(writer.failure(), "no room");
    EXPECT_EQ(done, "c");
  }
  is_full = false;
  writer.retry();
  writer.drain();
  EXPECT_EQ(writer.failure(), "");
  EXPECT_EQ(done, "cab");
}

TEST(Writer, DropsAJobOnlyWhenFailedOnesFillItsQueue) {
  Writer writer;
  std::atomic<bool> is_full = true;
  int done = 0;
  const Writer::Job big{"grid", [&] { is_full ? throw Error("no room") : ++done; }, std::size_t{1} << 30};
  EXPECT_TRUE(writer.submit(big) && writer.submit(big));
  EXPECT_FALSE(writer.submit(big));
  is_full = false;
  EXPECT_TRUE(writer.submit(big));
  writer.drain();
  EXPECT_EQ(done, 3);
}

TEST(Writer, ANewerSummaryTakesThePlaceOfOneThatFailed) {
  Writer writer;
  EXPECT_TRUE(writer.submit({.series = "summary", .run = [] { throw Error("no room"); }, .supersedes = true}));
  writer.drain();
  EXPECT_TRUE(writer.submit({.series = "summary", .run = [] {}, .supersedes = true}));
  writer.drain();
  EXPECT_EQ(writer.failure(), "");
}

/// Returns the most jobs that a writer held, when each claims `bytes` and the first is slow.
long most_held(std::size_t bytes, int jobs) {
  const auto token = std::make_shared<int>();
  long most = 0;
  Writer writer;
  submit(
      writer, [token] { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }, bytes);
  for (int i = 1; i < jobs; ++i) {
    submit(
        writer, [token] {}, bytes);
    most = std::max(most, token.use_count() - 1);
  }
  return most;
}

TEST(Writer, BoundsItsQueue) {
  EXPECT_LE(most_held(std::size_t{1} << 40, 10), 2);
  EXPECT_LE(most_held(std::size_t{16} << 20, 20), 4);
  EXPECT_LE(most_held(0, 3000), 1024);
}

TEST(Writer, SmallJobsDoNotWaitForBigOnes) {
  Writer writer;
  std::promise<void> gate;
  std::atomic<int> done = 0;
  submit(
      writer, [&] { gate.get_future().wait(); }, std::size_t{1} << 30);
  submit(
      writer, [&] { ++done; }, std::size_t{1} << 30);
  submit(
      writer, [&] { ++done; }, 100);
  EXPECT_EQ(done, 0);
  gate.set_value();
  writer.drain();
  EXPECT_EQ(done, 2);
}

TEST(Writer, HasNoTrapsAndTakesNoSignals) {
  int traps = -1;
  sigset_t its;
  sigset_t ours;
  ::feenableexcept(FE_INVALID | FE_DIVBYZERO);
  Writer writer;
  submit(
      writer,
      [&] {
        traps = ::fegetexcept();
        ::pthread_sigmask(SIG_BLOCK, nullptr, &its);
      },
      0);
  writer.drain();
  ::fedisableexcept(FE_ALL_EXCEPT);
  ::pthread_sigmask(SIG_BLOCK, nullptr, &ours);
  EXPECT_EQ(traps, 0);
  EXPECT_TRUE(sigismember(&its, SIGTERM));
  EXPECT_FALSE(sigismember(&ours, SIGTERM));
}

}  // namespace
}  // namespace fieldfold::output
