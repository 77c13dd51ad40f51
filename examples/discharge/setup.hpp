// A hydrogen discharge in a grounded box, in SI units. The plate at x = 0 is driven at 13.56 MHz.
#pragma once

#include <Kokkos_Core.hpp>

namespace discharge {

constexpr double pi = 3.14159265358979323846;
constexpr double elementary_charge = 1.602176634e-19;
constexpr double permittivity = 8.8541878128e-12;
constexpr double electron_mass = 9.1093837e-31;
constexpr double ion_mass = 1.6726219e-27;

constexpr double gap = 0.05;    // The distance between the plates, along x.
constexpr double width = 0.06;  // The box's extent along y.
constexpr int nx = 64;
constexpr int ny = 48;
constexpr double dx = gap / nx;
constexpr double dy = width / ny;

constexpr double amplitude = 100;
constexpr double frequency = 13.56e6;
constexpr int steps_per_cycle = 96;
constexpr double dt = 1 / (frequency * steps_per_cycle);

constexpr int pair_count = 30000;
constexpr double initial_density = 2.5e14;  // The density over the whole box.
constexpr double birth_temperature = 3;     // The temperature of new electrons, in eV.
constexpr double collision_rate = 5e7;      // The rate at which an electron collides with the gas.

using Exec = Kokkos::DefaultExecutionSpace;
/// Values on the grid's nodes. x varies slowest, so that a rank's rows are contiguous.
using Nodes = Kokkos::View<double**, Kokkos::LayoutRight>;
/// The number densities of electrons and of ions, on the nodes.
using Densities = Kokkos::View<double***, Kokkos::LayoutRight>;
enum Species { electrons, ions };

}  // namespace discharge
