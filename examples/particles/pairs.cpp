// Searches all pairs of photons for those with a neutral pion's invariant mass. The pairs that fail are never stored,
// and the number that pass never comes back to the CPU. A plain double loop checks the answer. Energies are in GeV.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

#include <fieldfold/fieldfold.hpp>

#include "launch.hpp"

constexpr int photon_count = 1500;
constexpr int events = 3;
constexpr double lowest_mass = 0.125;
constexpr double highest_mass = 0.145;

/// A photon that flew from the origin to `position`, on a calorimeter of radius 1.
struct Photon {
  double position[3];
  double energy;
};

struct Candidate {
  double position[3];  // The centre of the pair's energy.
  double energy;
  double mass;
  std::int32_t i, j;
};

HOST_DEVICE double invariant_mass(const Photon& a, const Photon& b) {
  double cosine = 0;
  for (int axis = 0; axis < 3; ++axis) cosine += a.position[axis] * b.position[axis];
  return sqrt(2 * a.energy * b.energy * fmax(1 - cosine, 0.0));
}

HOST_DEVICE bool is_pion(double mass) { return mass > lowest_mass && mass < highest_mass; }

std::vector<Photon> make_event(int event) {
  Random random(event);
  std::vector<Photon> photons(photon_count);
  for (Photon& photon : photons) {
    const double z = 2 * random.uniform() - 1;
    const double radius = std::sqrt(1 - z * z);
    const double angle = 2 * M_PI * random.uniform();
    photon = {{radius * std::cos(angle), radius * std::sin(angle), z}, 0.1 - std::log(random.uniform())};
  }
  return photons;
}

void search(const Photon* photons, fieldfold::CollectorRef<Candidate> candidates) {
  for_each(std::int64_t{photon_count} * photon_count, [=] HOST_DEVICE(std::int64_t index) {
    const auto i = static_cast<std::int32_t>(index / photon_count);
    const auto j = static_cast<std::int32_t>(index % photon_count);
    if (i >= j) return;
    const Photon& a = photons[i];
    const Photon& b = photons[j];
    Candidate pair{{}, a.energy + b.energy, invariant_mass(a, b), i, j};
    if (!is_pion(pair.mass)) return;
    for (int axis = 0; axis < 3; ++axis) {
      pair.position[axis] = (a.energy * a.position[axis] + b.energy * b.position[axis]) / pair.energy;
    }
    candidates.append(pair);
  });
}

bool pairs(const char* config) {
  fieldfold::Averager averager(config);
  averager.declare(fieldfold::Declaration("position").on_particles().components(3));
  for (const char* name : {"energy", "mass", "i", "j"}) averager.declare(fieldfold::Declaration(name).on_particles());
  fieldfold::Collector<Candidate, Memory> candidates(20000);

  bool right = true;
  for (int event = 1; event <= events; ++event) {
    const std::vector<Photon> photons = make_event(event);
    const Vector<Photon> resident(photons.begin(), photons.end());
    candidates.clear();
    search(data_of(resident), candidates.ref());
    averager.step(event, 1, candidates.field("position", &Candidate::position),
                  candidates.field("energy", &Candidate::energy), candidates.field("mass", &Candidate::mass),
                  candidates.field("i", &Candidate::i), candidates.field("j", &Candidate::j));

    std::vector<std::pair<int, int>> expected;
    for (int i = 0; i < photon_count; ++i) {
      for (int j = i + 1; j < photon_count; ++j) {
        if (is_pion(invariant_mass(photons[i], photons[j]))) expected.emplace_back(i, j);
      }
    }
    const auto pions = averager.selection("pions");
    std::vector<std::pair<int, int>> found;
    for (std::int64_t n = 0; n < pions.at("i").size(); ++n) {
      const auto [i, j] = found.emplace_back(pions.at("i").get<int>(n), pions.at("j").get<int>(n));
      right = right && pions.at("energy").get(n) == photons.at(i).energy + photons.at(j).energy;
    }
    std::sort(found.begin(), found.end());  // A collector's order is the order in which threads arrived.
    std::printf("Event %d: %zu pairs collected, %zu by a double loop.\n", event, found.size(), expected.size());
    right = right && found == expected;
  }
  averager.close();
  return right;
}

int main(int argc, char** argv) { return run_example(argc, argv, pairs); }
