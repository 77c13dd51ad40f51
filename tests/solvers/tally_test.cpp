// This file is compiled twice: with OpenMP loops, and through nvcc with kernels.
#include <algorithm>
#include <vector>

#include <fieldfold/tally.hpp>

#include "support.hpp"

namespace tally_test {

using namespace fieldfold;

#ifdef __CUDACC__
#define KERNEL [=] __device__
using Memory = CudaMemory;

template <class Body>
__global__ void kernel(int count, Body body) {
  const int index = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (index < count) body(index);
}

/// Blocks have `width` x 2 threads, so that a lane is not threadIdx.x % 32.
template <class Body>
void launch(int count, int width, Body body) {
  kernel<<<count / (2 * width) + 1, dim3(width, 2)>>>(count, body);
}
#else
#define KERNEL [=]
using Memory = HostMemory;

template <class Body>
void launch(int count, int width, Body body) {
#pragma omp parallel for num_threads(4) schedule(dynamic, width)
  for (int index = 0; index < count; ++index) body(index);
}
#endif

struct Record {
  std::int32_t id;
  float position[3];
  double energy;
};

// Threads leave early, loop for different lengths, and aim at different tallies from one line.
void scatter(int count, int width, TallyRef<std::int64_t> even, TallyRef<std::int64_t> odd, TallyRef<double> all) {
  launch(
      count, width, KERNEL(int i) {
        all.add(0.5 * i);
        if (i % 7 == 3) return;
        for (int turn = 0; turn < i % 5; ++turn)
          (i % 2 == 0 ? even : odd).add((std::int64_t{1} << 40) * (turn - 1) + i);
      });
}

void collect(int count, int width, CollectorRef<Record> even, CollectorRef<Record> odd, TallyRef<std::int64_t> kept) {
  launch(
      count, width, KERNEL(int i) {
        if (i % 3 == 1) return;
        if ((i % 2 == 0 ? even : odd).append({i, {1.0F * i, 2.0F * i, 3.0F * i}, 0.5 * i})) kept.add(1);
      });
}

std::vector<int> sorted_ids(const Collector<Record, Memory>& collector) {
  std::vector<Record> records(collector.size());
  if (!records.empty()) Memory().copy_to_host(records.data(), collector.data(), records.size() * sizeof(Record));
  std::vector<int> ids;
  for (const Record& record : records) {
    EXPECT_EQ(record.energy, 0.5 * record.id);
    ids.push_back(record.id);
  }
  std::sort(ids.begin(), ids.end());
  return ids;
}

class Tallies : public testing::Test {
 protected:
  void SetUp() override {
#ifdef __CUDACC__
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) GTEST_SKIP() << "there is no GPU";
#endif
  }
};

constexpr int counts[] = {0, 1, 33, 255, 20011};
constexpr int widths[] = {1, 7, 16, 50, 512};

TEST_F(Tallies, AreExactForAnyCountAndBlock) {
  for (const int count : counts) {
    std::int64_t expected[2] = {};
    for (int i = 0; i < count; ++i) {
      const std::int64_t turns = i % 7 == 3 ? 0 : i % 5;
      expected[i % 2] += (std::int64_t{1} << 40) * (turns * (turns - 3) / 2) + turns * i;
    }
    for (const int width : widths) {
      const Tally<std::int64_t, Memory> even, odd;
      const Tally<double, Memory> all;
      scatter(count, width, even.ref(), odd.ref(), all.ref());
      EXPECT_EQ(even.value(), expected[0]);
      EXPECT_EQ(odd.value(), expected[1]);
      EXPECT_EQ(all.value(), 0.25 * count * (count - 1));
    }
  }
}

TEST_F(Tallies, ACollectorKeepsEachRecordOnce) {
  for (const int count : counts) {
    std::vector<int> expected[2];
    for (int i = 0; i < count; ++i) {
      if (i % 3 != 1) expected[i % 2].push_back(i);
    }
    for (const int width : widths) {
      const Collector<Record, Memory> even(expected[0].size()), odd(count);
      const Tally<std::int64_t, Memory> kept;
      collect(count, width, even.ref(), odd.ref(), kept.ref());
      EXPECT_EQ(sorted_ids(even), expected[0]);
      EXPECT_EQ(sorted_ids(odd), expected[1]);
      EXPECT_EQ(even.dropped() + odd.dropped(), 0U);
    }
  }
}

TEST_F(Tallies, AFullCollectorCountsWhatItDrops) {
  Collector<Record, Memory> even(37), odd(0);
  const Tally<std::int64_t, Memory> kept;
  collect(600, 50, even.ref(), odd.ref(), kept.ref());
  EXPECT_EQ(kept.value(), 37);
  EXPECT_EQ(even.dropped(), 163U);
  EXPECT_EQ(odd.dropped(), 200U);
  const auto ids = sorted_ids(even);
  EXPECT_EQ(ids.size(), 37U);
  EXPECT_EQ(std::adjacent_find(ids.begin(), ids.end()), ids.end());
  even.clear();
  EXPECT_EQ(even.size() + even.dropped(), 0U);
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_MEMORY, "records", [] { const Collector<Record, Memory> huge(SIZE_MAX / 8); }));
}

TEST_F(Tallies, ContentsGoIntoAStep) {
  Options options = quiet(
      "diagnostics: {kept: [sum], id: [count]}\n"
      "selections: {s: {where: {energy: [2.5, 3.5]}, keep: [position, id]}}");
  std::string warnings;
  options.log = [&](int level, const char* text) { warnings += level == FIELDFOLD_LOG_WARNING ? text : ""; };
  Averager averager(options);
  for (const char* name : {"kept", "id", "energy"}) averager.declare(Declaration(name).on_particles());
  averager.declare(Declaration("position").on_particles().components(3));

  Collector<Record, Memory> records(100);
  Tally<std::int64_t, Memory> kept;
  int time = 0;
  for (const int count : {300, 0, 30}) {
    collect(count, 7, records.ref(), records.ref(), kept.ref());
    averager.step(++time, 1, kept.field("kept"), records.field("id", &Record::id),
                  records.field("energy", &Record::energy), records.field("position", &Record::position));
    records.clear();
    kept.clear();
  }
  EXPECT_EQ(averager.diagnostics().at("kept_sum").total, 120);
  EXPECT_EQ(averager.diagnostics().at("id_count").total, 120);
  const auto found = averager.selection("s");
  ASSERT_EQ(found.at("id").size(), 1);
  EXPECT_EQ(found.at("id").get<int>(0), 6);
  EXPECT_EQ(found.at("position").components(), 3);
  EXPECT_EQ(found.at("position").get(0, 2), 18);
  averager.close();
  EXPECT_NE(warnings.find("100"), std::string::npos) << "the records dropped in the first step: " << warnings;
}

#ifdef __CUDACC__
TEST_F(Tallies, AFailedLaunchDoesNotReadAsZero) {
  const Tally<std::int64_t, Memory> whole;
  const Tally<double, Memory> real;
  scatter(10, 4096, whole.ref(), whole.ref(), real.ref());
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_DEVICE, "launch", [&] { whole.field("n"); }));
  scatter(10, 4096, whole.ref(), whole.ref(), real.ref());
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_DEVICE, "launch", [&] { whole.value(); }));
}
#endif

}  // namespace tally_test
