// The particles: two dimensions of position and three of velocity, with linear weighting and a leapfrog push.
#pragma once

#include <cmath>

#include "../random.hpp"
#include "setup.hpp"

namespace discharge {

struct Particle {
  /// A particle that has hit a wall stays where it is, outside.
  KOKKOS_FUNCTION bool inside() const { return x > 0 && x < nx && y > 0 && y < ny; }

  double x, y;  // The position, in cells.
  double vx, vy, vz;
};

/// In place of a model of ionisation, a pair is born again in the bulk once the walls have taken both its particles.
/// That conserves charge, and reaches a steady state in tens of cycles, not thousands.
struct Pair {
  Particle electron, ion;
  Random random;
};

KOKKOS_INLINE_FUNCTION void point_anywhere(Particle& particle, double speed, Random& random) {
  const double along_z = 2 * random.uniform() - 1;
  const double across = speed * sqrt(1 - along_z * along_z);
  const double angle = 2 * pi * random.uniform();
  particle.vx = across * cos(angle);
  particle.vy = across * sin(angle);
  particle.vz = speed * along_z;
}

KOKKOS_INLINE_FUNCTION void give_birth(Pair& pair) {
  Random& random = pair.random;
  const double x = nx * acos(1 - 2 * random.uniform()) / pi;  // A birth is most likely in the middle.
  const double y = ny * acos(1 - 2 * random.uniform()) / pi;
  pair.electron = pair.ion = {x, y, 0, 0, 0};
  const double energy = -1.5 * birth_temperature * elementary_charge * log(random.uniform());
  point_anywhere(pair.electron, sqrt(2 * energy / electron_mass), random);
}

template <class Potential>
KOKKOS_INLINE_FUNCTION void push(Particle& p, double charge_over_mass, const Potential& phi) {
  const int i = static_cast<int>(p.x);
  const int j = static_cast<int>(p.y);
  const double fx = p.x - i;
  const double fy = p.y - j;
  // The exact gradient of the bilinear potential: it conserves energy where cells are as wide as a Debye length.
  const double drop_x = (1 - fy) * (phi(i, j) - phi(i + 1, j)) + fy * (phi(i, j + 1) - phi(i + 1, j + 1));
  const double drop_y = (1 - fx) * (phi(i, j) - phi(i, j + 1)) + fx * (phi(i + 1, j) - phi(i + 1, j + 1));
  p.vx += charge_over_mass * (dt / dx) * drop_x;
  p.vy += charge_over_mass * (dt / dy) * drop_y;
  p.x += p.vx * (dt / dx);
  p.y += p.vy * (dt / dy);
}

KOKKOS_INLINE_FUNCTION void deposit(const Particle& p, Species species, const Densities& density) {
  constexpr double share = initial_density * nx * ny / pair_count;
  const int i = static_cast<int>(p.x);
  const int j = static_cast<int>(p.y);
  const double fx = p.x - i;
  const double fy = p.y - j;
  // A node on a wall stands for half a cell.
  const double x_weights[] = {(1 - fx) * (i == 0 ? 2 : 1), fx * (i == nx - 1 ? 2 : 1)};
  const double y_weights[] = {(1 - fy) * (j == 0 ? 2 : 1), fy * (j == ny - 1 ? 2 : 1)};
  for (int a = 0; a < 2; ++a) {
    for (int b = 0; b < 2; ++b) {
      Kokkos::atomic_add(&density(int(species), i + a, j + b), share * x_weights[a] * y_weights[b]);
    }
  }
}

/// The pairs from `first` up to `last`: one rank's share.
class Plasma {
 public:
  /// The particles begin outside, so the first `advance` gives birth to them all.
  Plasma(const Exec& exec, int first, int last) : exec_(exec), pairs_("pairs", last - first) {
    const auto seeded = Kokkos::create_mirror_view(pairs_);
    for (int n = first; n < last; ++n) seeded(n - first) = {{}, {}, Random(n)};
    Kokkos::deep_copy(pairs_, seeded);
  }

  /// Moves every particle by one step, and sets `density` from where they end.
  template <class Potential>
  void advance(const Potential& phi, const Densities& density) {
    const auto pairs = pairs_;
    Kokkos::deep_copy(exec_, density, 0.0);
    Kokkos::parallel_for(
        "advance", Kokkos::RangePolicy<Exec>(exec_, 0, pairs.extent(0)), KOKKOS_LAMBDA(int n) {
          Pair& pair = pairs(n);
          Particle& electron = pair.electron;
          if (electron.inside()) {
            push(electron, -elementary_charge / electron_mass, phi);
            if (pair.random.uniform() < collision_rate * dt) {
              const double square = electron.vx * electron.vx + electron.vy * electron.vy + electron.vz * electron.vz;
              point_anywhere(electron, sqrt(square), pair.random);
            }
          }
          if (pair.ion.inside()) push(pair.ion, elementary_charge / ion_mass, phi);
          if (!electron.inside() && !pair.ion.inside()) give_birth(pair);
          if (electron.inside()) deposit(electron, electrons, density);
          if (pair.ion.inside()) deposit(pair.ion, ions, density);
        });
  }

 private:
  Exec exec_;
  Kokkos::View<Pair*> pairs_;
};

}  // namespace discharge
