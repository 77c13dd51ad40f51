// Tallies and selections over lists whose length changes.
#include <cmath>
#include <cstddef>
#include <limits>

#include "tests/support/fixture.hpp"

namespace fieldfold::test {
namespace {

FIELDFOLD_ON_EACH_BACKEND(Particles);

template <class T>
void tally(Averager& averager, Device& device, double time, std::int32_t type, const std::vector<T>& values) {
  const auto n = device.copy_of(values);
  averager.step({time, 1}, {array_of("n", n.get(), type, device.memory(), {std::ssize(values)})}, device.stream());
  device.fill(n.get(), poison, values.size() * sizeof(T));
}

TEST_P(Particles, AreTalliedAsTheyComeAndGo) {
  Averager averager("diagnostics: {n: [sum, mean, count, max]}\n");
  averager.declare_particles("n");
  Values sums;
  Values means;
  double time = 0;
  for (const int size : {0, 3, 0, 70'001, 1, 256, 300'000, 2}) {
    tally(averager, device(), ++time, FIELDFOLD_INT32, std::vector<std::int32_t>(size, size % 7));
    sums.push_back(size * (size % 7));
    means.push_back(size > 0 ? size % 7 : NAN);
  }
  averager.close();
  const auto table = read_table(out + "/diagnostics.csv");
  EXPECT_EQ(table.at("n_sum"), sums);
  EXPECT_TRUE(near(table.at("n_mean"), means));
  EXPECT_EQ(summary({"diagnostics", "n_count", "total"}), "370263");
  EXPECT_TRUE(near({std::stod(summary({"diagnostics", "n_mean", "mean"}))}, {12.0 / 6}));
}

TEST_P(Particles, IntegerSumsAreExact) {
  constexpr std::int64_t large = std::int64_t{1} << 62;
  Averager averager("diagnostics: {n: [sum, max]}\n");
  averager.declare_particles("n");
  // Only a partial sum would overflow.
  tally<std::int64_t>(averager, device(), 1, FIELDFOLD_INT64, {large, large + 1, large, -large, -large, 2});
  EXPECT_EQ(averager.diagnostics().at("n_sum").integer, large + 3);
  EXPECT_EQ(averager.diagnostics().at("n_max").integer, large + 1);
  tally<std::int64_t>(averager, device(), 2, FIELDFOLD_INT64, {4});
  averager.close();
  EXPECT_TRUE(mentions(read_file(out + "/diagnostics.csv"), {std::to_string(large + 3)}));
  EXPECT_EQ(summary({"diagnostics", "n_sum", "total"}), std::to_string(large + 7));
}

TEST_P(Particles, ASumThatOverflowsIsAnError) {
  for (const auto extreme : {std::numeric_limits<std::int64_t>::max(), std::numeric_limits<std::int64_t>::min()}) {
    Averager averager("diagnostics: {n: [sum]}\n" + no_output);
    averager.declare_particles("n");
    EXPECT_TRUE(fails(
        [&] {
          tally<std::int64_t>(averager, device(), 1, FIELDFOLD_INT64, {extreme, extreme / 1000});
          averager.close();
        },
        FIELDFOLD_ERROR_DATA, {"n", "overflow", "step 1"}));
  }
}

struct Particle {
  std::array<double, 3> position;
  float mass;
  std::int32_t charge;
};

std::vector<Particle> particles(int count, int step) {
  const Signal random = noise(5, 0, 10);
  std::vector<Particle> list(count);
  for (int i = 0; i < count; ++i) {
    list[i] = {{random(step, {i}, 0), 1, -i * 0.5}, static_cast<float>(std::floor(random(step, {i}, 1))), i % 3 - 1};
  }
  return list;
}

bool matches(const Particle& particle) { return particle.mass > 3 && particle.mass < 6 && particle.charge > -1; }

/// An averager that selects from an array of structs.
class Selector : public Averager {
 public:
  Selector(Device& device, const std::string& keys, const std::string& more = {})
      : Averager("selections: {s: {where: {mass: [3, 6], charge: [-1, .inf]}, keep: [place, charge], " + keys + "}}\n" +
                 more),
        device_(device) {
    declare_particles("place", 3);
    declare_particles("mass");
    declare_particles("charge");
  }

  /// Takes a step with that list. With `counted`, the device says how long the list is.
  void take(int number, const std::vector<Particle>& list, std::optional<std::uint64_t> counted = {}) {
    const auto memory = device_.copy_of(list);
    const auto length = device_.copy_of(std::vector{counted.value_or(0)});
    const auto member = [&](const char* name, std::size_t offset, std::int32_t type,
                            const std::vector<std::int64_t>& extent) {
      fieldfold_array array =
          array_of(name, list.empty() ? nullptr : memory.get() + offset, type, device_.memory(), extent);
      array.order = FIELDFOLD_STRIDED;
      array.stride[0] = sizeof(Particle);
      array.stride[1] = sizeof(double);
      if (counted) array.length = reinterpret_cast<const std::uint64_t*>(length.get());
      return array;
    };
    step({static_cast<double>(number), 1},
         {member("place", offsetof(Particle, position), FIELDFOLD_FLOAT64, {std::ssize(list), 3}),
          member("mass", offsetof(Particle, mass), FIELDFOLD_FLOAT32, {std::ssize(list)}),
          member("charge", offsetof(Particle, charge), FIELDFOLD_INT32, {std::ssize(list)})},
         device_.stream());
    device_.fill(memory.get(), poison, list.size() * sizeof(Particle));
    device_.fill(length.get(), poison, sizeof(std::uint64_t));
  }

 private:
  Device& device_;
};

Results selected(const std::vector<Particle>& list) {
  Results columns{{"index", {}}, {"place", {}}, {"charge", {}}};
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (!matches(list[i])) continue;
    columns["index"].push_back(static_cast<double>(i));
    columns["place"].insert(columns["place"].end(), list[i].position.begin(), list[i].position.end());
    columns["charge"].push_back(list[i].charge);
  }
  return columns;
}

TEST_P(Particles, ASelectionKeepsEachMatchOnceInOrder) {
  Selector selector(device(), "", no_output);
  int step = 0;
  for (const int size : {0, 1, 1000, 100'003, 0, 33}) {
    const auto list = particles(size, ++step);
    selector.take(step, list);
    EXPECT_TRUE(same_bits(selector.selection("s"), selected(list))) << size;
  }
}

TEST_P(Particles, EveryStepsSelectionIsWrittenThoughNobodyWaits) {
  Selector selector(device(), "");
  Values steps;
  Values indices;
  for (int step = 1; step <= 70; ++step) {
    const auto list = particles(step * step % 11 * step, step);
    selector.take(step, list);
    const Values matched = selected(list).at("index");
    indices.insert(indices.end(), matched.begin(), matched.end());
    steps.resize(indices.size(), step);
  }
  selector.close();
  const auto table = read_table(out + "/s.csv");
  EXPECT_EQ(table.at("step"), steps);
  EXPECT_EQ(table.at("index"), indices);
  EXPECT_EQ(summary({"selections", "s", "kept"}), std::to_string(indices.size()));
}

TEST_P(Particles, MatchesBeyondTheLimitAreCountedAndWarnedOf) {
  Selector selector(device(), "limit: 4");
  const auto list = particles(5000, 1);
  const Values matched = selected(list).at("index");
  selector.take(1, list);
  EXPECT_EQ(selector.selection("s").at("index"), Values(matched.begin(), matched.begin() + 4));
  selector.close();
  EXPECT_EQ(summary({"selections", "s", "matched"}), std::to_string(matched.size()));
  EXPECT_EQ(summary({"selections", "s", "kept"}), "4");
  EXPECT_TRUE(mentions(selector.warnings(), {"limit"}));
}

TEST_P(Particles, TheDeviceMaySayHowLongAListIs) {
  Selector selector(device(), "", "diagnostics: {mass: [count]}\n");
  const auto list = particles(900, 1);
  selector.take(1, list, 400);
  EXPECT_TRUE(same_bits(selector.selection("s"), selected({list.begin(), list.begin() + 400})));
  selector.take(2, list, 0);
  selector.take(3, list, 925);
  EXPECT_TRUE(same_bits(selector.selection("s"), selected(list)));
  selector.close();
  EXPECT_EQ(read_table(out + "/diagnostics.csv").at("mass_count"), Values({400, 0, 900}));
  EXPECT_EQ(summary({"selections", "s", "dropped"}), "25");
  EXPECT_TRUE(mentions(selector.warnings(), {"25"}));
}

TEST_P(Particles, BoundsAreStrictInTheFieldsOwnPrecision) {
  Averager averager("selections: {s: {where: {n: [9007199254740992, .inf]}, keep: [n]}}\n" + no_output);
  averager.declare_particles("n");
  constexpr std::int64_t edge = std::int64_t{1} << 53;
  tally<std::int64_t>(averager, device(), 1, FIELDFOLD_INT64, {edge - 1, edge, edge + 1});
  EXPECT_EQ(averager.selection("s").at("index"), Values({2}));
}

TEST_P(Particles, ColumnsOfUnequalLengthAreRefused) {
  Averager averager("selections: {s: {where: {mass: [0, 9]}, keep: [energy]}}\n" + no_output);
  averager.declare_particles("mass");
  averager.declare_particles("energy");
  const auto ones = device().copy_of(Values(5, 1));
  const std::vector arrays{array_of("mass", ones.get(), FIELDFOLD_FLOAT64, device().memory(), {5}),
                           array_of("energy", ones.get(), FIELDFOLD_FLOAT64, device().memory(), {4})};
  EXPECT_TRUE(fails([&] { averager.step({1, 1}, arrays, device().stream()); }, FIELDFOLD_ERROR_ARGUMENT, {"energy"}));
}

TEST_P(Particles, TotalsAndSelectionsSurviveARestart) {
  const auto run = [&](int first, int last, bool close) {
    Selector selector(device(), "limit: 9", "diagnostics: {charge: [sum], mass: [mean]}\n");
    for (int step = first; step <= last; ++step) {
      selector.take(step, particles(step % 5 * 30, step));
      if (step == 19) selector.checkpoint();
    }
    if (close) selector.close();
  };
  run(1, 70, true);
  move_directory(out, "unbroken");
  run(1, 60, false);
  run(20, 41, true);
  run(42, 70, true);
  EXPECT_TRUE(same_files(out, "unbroken"));
}

}  // namespace
}  // namespace fieldfold::test
