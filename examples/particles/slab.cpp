// Independent particles cross a slab that absorbs them, or scatters them forwards or backwards with equal odds (the rod
// model). Each history adds its number of interactions to a tally, and theory gives the mean.

#include <cmath>
#include <cstdio>

#include <fieldfold/fieldfold.hpp>

#include "launch.hpp"

constexpr double thickness = 3;  // The slab's thickness, in mean free paths.
constexpr double albedo = 0.8;   // The share of interactions that scatter.
constexpr std::int64_t batch_size = 10007;
constexpr int batches = 200;

HOST_DEVICE std::int64_t interactions_of(Random random) {
  double x = 0;
  double direction = 1;
  for (std::int64_t count = 0;; ++count) {
    x -= direction * log(random.uniform());
    if (x < 0 || x > thickness) return count;
    if (random.uniform() > albedo) return count + 1;
    direction = random.uniform() < 0.5 ? 1 : -1;
  }
}

/// What is neither reflected nor transmitted is absorbed, and 1 - albedo of the interactions absorb.
double theory() {
  const double k = std::sqrt(1 - albedo);
  const double denominator = (2 - albedo) * std::sinh(k * thickness) + 2 * k * std::cosh(k * thickness);
  const double reflected = albedo * std::sinh(k * thickness) / denominator;
  const double transmitted = 2 * k / denominator;
  return (1 - reflected - transmitted) / (1 - albedo);
}

bool slab(const char* config) {
  fieldfold::Averager averager(config);
  averager.declare(fieldfold::Declaration("interactions").on_particles());
  averager.declare(fieldfold::Declaration("squares").on_particles());
  fieldfold::Tally<std::int64_t, Memory> interactions;
  fieldfold::Tally<std::int64_t, Memory> squares;

  for (int batch = 0; batch < batches; ++batch) {
    const auto add_to_interactions = interactions.ref();
    const auto add_to_squares = squares.ref();
    for_each(batch_size, [=] HOST_DEVICE(std::int64_t particle) {
      const std::int64_t count = interactions_of(Random(batch * batch_size + particle));
      add_to_interactions.add(count);
      add_to_squares.add(count * count);
    });
    averager.step(batch + 1, 1, interactions.field("interactions"), squares.field("squares"));
    interactions.clear();
    squares.clear();
  }

  const auto columns = averager.diagnostics();
  averager.close();
  constexpr double histories = batches * batch_size;
  const double mean = columns.at("interactions_sum").total / histories;
  const double error = std::sqrt((columns.at("squares_sum").total / histories - mean * mean) / histories);
  std::printf("Interactions of a particle: %.4f +- %.4f tallied, %.4f in theory.\n", mean, error, theory());
  return std::abs(mean - theory()) < 4 * error;
}

int main(int argc, char** argv) { return run_example(argc, argv, slab); }
