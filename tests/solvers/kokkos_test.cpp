#include <chrono>
#include <thread>

#include <fieldfold/kokkos.hpp>
#include <fieldfold/tally.hpp>

#include "support.hpp"

namespace kokkos_test {

using namespace fieldfold;
using Exec = Kokkos::DefaultExecutionSpace;
using Values = std::vector<double>;

const std::string mean_of_u = "averages: {a: {fields: [u]}}\n";
const ResultName mean{"a", "u", "mean"};

template <class View, class Space = Exec>
void number(const View& view, int offset = 0, const Space& space = Space()) {
  Kokkos::parallel_for(
      Kokkos::RangePolicy<Space>(space, 0, view.extent(0)), KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < int(view.extent(1)); ++j) view(i, j) = 10 * i + j + offset;
      });
}

Values averaged(const Array& array, const Declaration& declaration = Declaration("u")) {
  KokkosAverager averager(quiet(mean_of_u));
  averager.declare(declaration);
  averager.step(Exec(), 1, 1, array);
  return averager.result(mean);
}

const Values two_by_three{0, 1, 2, 10, 11, 12};

TEST(KokkosViews, IndicesMeanTheSameInEveryLayoutAndType) {
  const Kokkos::View<float**, Kokkos::LayoutLeft> left("left", 2, 3);
  const Kokkos::View<std::int64_t* [3], Kokkos::LayoutRight> right("right", 2);
  const Kokkos::View<double**, Kokkos::LayoutStride> strided("strided", Kokkos::LayoutStride(2, 2, 3, 5));
  const Kokkos::DynRankView<int> dynamic("dynamic", 2, 3);
  number(left);
  number(right);
  number(strided);
  number(dynamic);
  EXPECT_EQ(averaged(field("u", left)), two_by_three);
  EXPECT_EQ(averaged(field("u", Kokkos::View<const float**, Kokkos::LayoutLeft>(left))), two_by_three);
  EXPECT_EQ(averaged(field("u", right), Declaration("u").components(3)), two_by_three);
  EXPECT_EQ(averaged(field("u", strided)), two_by_three);
  EXPECT_EQ(averaged(field("u", dynamic)), two_by_three);
  EXPECT_EQ(field("u", left).raw().data, left.data());
  const Kokkos::DynRankView<int> five("five", 1, 1, 1, 1, 1);
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_ARGUMENT, "axes", [&] { field("u", five); }));
}

TEST(KokkosViews, SubviewsAndOffsetViewsKeepTheirStrides) {
  const Kokkos::View<double**> u("u", 4, 5);
  number(u, -11);
  EXPECT_EQ(averaged(field("u", Kokkos::subview(u, std::make_pair(1, 3), std::make_pair(1, 4)))), two_by_three);
  EXPECT_EQ(averaged(field("u", Kokkos::subview(u, Kokkos::ALL(), 1))), (Values{-10, 0, 10, 20}));
  const Kokkos::Experimental::OffsetView<double**> ghosted(u, {-1, -1});
  EXPECT_EQ(averaged(field("u", ghosted), Declaration("u").ghosts({1, 1})), two_by_three);
}

TEST(KokkosViews, ResultsComeBackIntoViews) {
  const Exec exec;
  const Kokkos::View<double**> u("u", 2, 3);
  KokkosAverager averager(quiet(mean_of_u));
  averager.grid(Grid({4, 3}));
  for (int step = 1; step <= 3; ++step) {
    number(u, step - 2);
    averager.step(exec, Step(step, 1), std::vector{field("u", u).at({0, 0}), field("u", u).at({2, 0})});
  }
  const Kokkos::View<float**, Kokkos::LayoutLeft> whole("whole", 4, 3);
  const Kokkos::View<double**, Kokkos::HostSpace> corner("corner", 1, 2);
  averager.read(exec, mean, whole);
  averager.read(exec, mean, corner, {3, 1});
  EXPECT_EQ(Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), whole)(3, 1), 11);
  EXPECT_EQ(corner(0, 1), 12);
}

template <class Layout>
void check_lending() {
  const Exec exec;
  KokkosAverager averager(quiet(mean_of_u));
  for (int step = 1; step <= 21; ++step) {
    const auto u = averager.lend<Kokkos::View<float**, Layout>>(exec, "u", 2, 3);
    number(u, step - 11);
    averager.step(exec, step, 1, field("u", u));
  }
  const Values found = averager.result(mean);
  ASSERT_EQ(found.size(), 6U);
  for (int i = 0; i < 6; ++i) EXPECT_NEAR(found[i], two_by_three[i], 1e-13);
}

TEST(KokkosViews, LentViewsHaveTheLayoutAskedFor) {
  check_lending<Kokkos::LayoutLeft>();
  check_lending<Kokkos::LayoutRight>();
}

TEST(KokkosViews, AMirrorIsACopyWithTheSameStrides) {
  const Kokkos::View<double**> u("u", 4, 5);
  number(u, -11);
  const auto inner = Kokkos::subview(u, std::make_pair(1, 3), std::make_pair(1, 4));
  const Array mirrored = detail::mirror<decltype(inner)>(field("u", inner));
  number(u);
  EXPECT_EQ(averaged(mirrored), two_by_three);
}

struct Hit {
  double energy;
};

void emit(TallyRef<std::int64_t> total, CollectorRef<Hit> hits, const Exec& exec = Exec()) {
  Kokkos::parallel_for(
      Kokkos::RangePolicy<Exec>(exec, 0, 1001), KOKKOS_LAMBDA(int i) {
        total.add(i);
        if (i % 100 == 0) hits.append({0.5 * i});
      });
}

TEST(KokkosTallies, WorkInLambdas) {
  KokkosAverager averager(quiet("diagnostics: {total: [sum], energy: [sum]}"));
  for (const char* name : {"total", "energy"}) averager.declare(Declaration(name).on_particles());
  Tally<std::int64_t, KokkosMemory<>> total;
  Collector<Hit, KokkosMemory<>> hits(64);
  for (int step = 1; step <= 2; ++step) {
    total.clear();
    hits.clear();
    emit(total.ref(), hits.ref());
    averager.step(Exec(), step, 1, total.field("total"), hits.field("energy", &Hit::energy));
  }
  EXPECT_EQ(total.value(), 500500);
  EXPECT_EQ(hits.size(), 11U);
  EXPECT_EQ(averager.diagnostics().at("total_sum").total, 2 * 500500);
  EXPECT_EQ(averager.diagnostics().at("energy_sum").total, 2 * 2750);
}

#ifdef KOKKOS_ENABLE_CUDA

using Host = Kokkos::DefaultHostExecutionSpace;
using Managed = Kokkos::View<double**, Kokkos::CudaUVMSpace>;

/// Holds up what is queued next, so that a missing wait shows every time.
void stall(const Kokkos::Cuda& device = Kokkos::Cuda()) {
  const auto nap = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); };
  ASSERT_EQ(cudaLaunchHostFunc(device.cuda_stream(), nap, nullptr), cudaSuccess);
}

/// Takes five steps, whose offsets cancel. The first allocates, which waits for the GPU by itself.
template <class Action>
void expect_mean_of_steps(Action step_with_offset) {
  KokkosAverager averager(quiet(mean_of_u));
  for (int step = 1; step <= 5; ++step) step_with_offset(averager, Step(step, 1), step - 3);
  const Values found = averager.result(mean);
  ASSERT_EQ(found.size(), 6U);
  for (int i = 0; i < 6; ++i) EXPECT_NEAR(found[i], two_by_three[i], 1e-13);
}

/// These tests pass a CPU execution space with memory that the GPU reads.
class KokkosHostSpace : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), cudaSuccess); }
  void TearDown() override { cudaStreamDestroy(stream_); }
  /// Returns an instance that neither the null stream nor Kokkos' default instance waits for.
  Kokkos::Cuda other_instance() const { return Kokkos::Cuda(stream_); }

 private:
  cudaStream_t stream_ = nullptr;
};

TEST_F(KokkosHostSpace, MayOverwriteAManagedViewAfterTheStep) {
  const Managed u("u", 2, 3);
  for (const bool in_vector : {false, true}) {
    expect_mean_of_steps([&](KokkosAverager& averager, const Step& clock, int offset) {
      number(u, offset, Host());
      stall();
      if (in_vector) {
        averager.step(Host(), clock, std::vector{field("u", u)});
      } else {
        averager.step(Host(), clock, field("u", u));
      }
      EXPECT_EQ(averager.steps_in_flight(), 0);
      number(u, 1000, Host());
    });
  }
}

TEST_F(KokkosHostSpace, WaitsForEveryInstanceThatWritesADeviceView) {
  const Kokkos::Cuda writer = other_instance();
  const Kokkos::View<double**, Kokkos::CudaSpace> u("u", 2, 3);
  expect_mean_of_steps([&](KokkosAverager& averager, const Step& clock, int offset) {
    stall(writer);
    number(u, offset, writer);
    averager.step(Host(), clock, field("u", u));
    number(u, 1000, writer);
    writer.fence();
  });
}

TEST_F(KokkosHostSpace, WaitsForATallyOnTheDevice) {
  const KokkosMemory<Kokkos::Cuda> memory{other_instance()};
  KokkosAverager averager(quiet("diagnostics: {total: [sum], energy: [sum]}"));
  for (const char* name : {"total", "energy"}) averager.declare(Declaration(name).on_particles());
  Tally<std::int64_t, KokkosMemory<Kokkos::Cuda>> total(memory);
  Collector<Hit, KokkosMemory<Kokkos::Cuda>> hits(64, memory);
  for (int step = 1; step <= 3; ++step) {
    stall(memory.exec);
    emit(total.ref(), hits.ref(), memory.exec);
    averager.step(Host(), step, 1, total.field("total"), hits.field("energy", &Hit::energy));
    total.clear();
    hits.clear();
  }
  EXPECT_EQ(averager.diagnostics().at("total_sum").total, 3 * 500500);
  EXPECT_EQ(averager.diagnostics().at("energy_sum").total, 3 * 2750);
}

template <class MemorySpace>
void check_reading_into_managed() {
  const typename MemorySpace::execution_space exec;
  const Kokkos::View<double**, MemorySpace> u("u", 2, 3);
  const Managed into("into", 2, 3);
  KokkosAverager averager(quiet(mean_of_u));
  number(u, 0, exec);
  averager.step(exec, 1, 1, field("u", u));
  stall();
  averager.read(Host(), mean, into);
  EXPECT_EQ(into(1, 2), 12);
}

TEST_F(KokkosHostSpace, ReadsIntoAManagedViewWhereverTheResultIsKept) {
  check_reading_into_managed<Kokkos::CudaSpace>();
  check_reading_into_managed<Kokkos::HostSpace>();
}

template <class Asked, class Given, class Space>
void check_lent_space(const Space& exec) {
  using View = Kokkos::View<double**, Asked>;
  using Lent = decltype(std::declval<KokkosAverager&>().lend<View>(exec, "u", 2, 3));
  ASSERT_STREQ(Lent::memory_space::name(), Given::name());
  expect_mean_of_steps([&](KokkosAverager& averager, const Step& clock, int offset) {
    const Lent u = averager.lend<View>(exec, "u", 2, 3);
    number(u, offset, exec);
    averager.step(exec, clock, field("u", u));
  });
}

TEST(KokkosViews, ManagedOrPinnedMemoryIsLentWhereTheExecutionSpaceCanWriteIt) {
  check_lent_space<Kokkos::CudaUVMSpace, Kokkos::HostSpace>(Host());
  check_lent_space<Kokkos::CudaUVMSpace, Kokkos::CudaSpace>(Kokkos::Cuda());
  check_lent_space<Kokkos::CudaHostPinnedSpace, Kokkos::HostSpace>(Host());
  check_lent_space<Kokkos::CudaHostPinnedSpace, Kokkos::CudaSpace>(Kokkos::Cuda());
}

#endif

}  // namespace kokkos_test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
#ifdef KOKKOS_ENABLE_CUDA
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) return 77;
#endif
  const Kokkos::ScopeGuard kokkos(argc, argv);
  return RUN_ALL_TESTS();
}
