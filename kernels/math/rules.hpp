// The recurrences: how one sample, or a change of centre, changes a cell's sums.
//
// A rule's planes are its means, of which the first are those of its inputs, and then its centred sums. Every fused
// multiply-add is written out and the compilers add none, so all processors give the same bits.
#pragma once

#include <array>
#include <cmath>

#include "kernels/math/portable.hpp"
#include "kernels/state.hpp"

namespace fieldfold::kernels {

/// What a sample of weight w does to a cell of weight W.
struct Coefficients {
  double fade;   ///< Of the past.
  double share;  ///< w / (W fade + w)
  double gain;   ///< W fade share
};

FIELDFOLD_INLINE Coefficients coefficients(double before, double fade, double weight) {
  const double share = weight / std::fma(before, fade, weight);
  return {fade, share, before * fade * share};
}

/// The two signals whose deviations a sum multiplies.
template <int First, int Second>
struct Product {
  static constexpr int first = First;
  static constexpr int second = Second;
};

/// Welford's weighted recurrence. Signals beyond the inputs are the sample's cosine and sine.
template <int Inputs, int Means, class... Products>
struct Welford {
  static constexpr int inputs = Inputs;
  static constexpr int means = Means;
  static constexpr int planes = Means + sizeof...(Products);
  static constexpr bool has_extrema = Means == 1;
  using Cell = std::array<double, planes>;
  using Signals = std::array<double, means>;

  static FIELDFOLD_INLINE void update(Cell& cell, const Signals& x, const Coefficients& c) {
    Signals d;
    FIELDFOLD_UNROLL
    for (int i = 0; i < means; ++i) {
      d[i] = x[i] - cell[i];
      cell[i] = std::fma(c.share, d[i], cell[i]);
    }
    [[maybe_unused]] int p = means;
    ((cell[p] = std::fma(c.gain * d[Products::first], d[Products::second], cell[p] * c.fade), ++p), ...);
  }

  static FIELDFOLD_INLINE void recentre(Cell& cell, [[maybe_unused]] double weight, const Signals& centre) {
    Signals d;
    FIELDFOLD_UNROLL
    for (int i = 0; i < means; ++i) {
      d[i] = cell[i] - centre[i];
      cell[i] = centre[i];
    }
    [[maybe_unused]] int p = means;
    ((cell[p] = std::fma(weight * d[Products::first], d[Products::second], cell[p]), ++p), ...);
  }
};

/// Pebay's extension to the third and fourth moments. The first two planes have the bits of Welford's.
struct Pebay {
  static constexpr int inputs = 1;
  static constexpr int means = 1;
  static constexpr int planes = 4;
  static constexpr bool has_extrema = true;
  using Cell = std::array<double, planes>;
  using Signals = std::array<double, means>;

  static FIELDFOLD_INLINE void update(Cell& cell, const Signals& x, const Coefficients& c) {
    const double d = x[0] - cell[0];
    const double shift = c.share * d;
    const double m2 = cell[1] * c.fade;
    const double m3 = cell[2] * c.fade;
    const double m4 = cell[3] * c.fade;
    const double cube = c.gain * d * d * d;
    cell[0] = std::fma(c.share, d, cell[0]);
    cell[1] = std::fma(c.gain * d, d, m2);
    cell[2] = std::fma(cube, std::fma(-2.0, c.share, 1.0), std::fma(-3 * shift, m2, m3));
    cell[3] = std::fma(cube * d, std::fma(3 * c.share, c.share - 1, 1.0),
                       std::fma(shift, std::fma(6 * shift, m2, -4 * m3), m4));
  }

  static FIELDFOLD_INLINE void recentre(Cell& cell, double weight, const Signals& centre) {
    const double d = cell[0] - centre[0];
    const double first = weight * d;
    cell[3] = std::fma(d, std::fma(d, std::fma(first, d, 6 * cell[1]), 4 * cell[2]), cell[3]);
    cell[2] = std::fma(d, std::fma(first, d, 3 * cell[1]), cell[2]);
    cell[1] = std::fma(first, d, cell[1]);
    cell[0] = centre[0];
  }
};

inline constexpr std::array all_sums{Sums::mean,    Sums::second,  Sums::fourth,  Sums::cross,
                                     Sums::tensor2, Sums::tensor3, Sums::harmonic};

/// Calls `visitor` with the rule that keeps those sums. The back ends know the rules only through this table.
template <class Visitor>
constexpr auto visit_rule(Sums sums, Visitor&& visitor) {
  using XX = Product<0, 0>;
  using YY = Product<1, 1>;
  using ZZ = Product<2, 2>;
  using XY = Product<0, 1>;
  using YZ = Product<1, 2>;
  using XZ = Product<0, 2>;
  switch (sums) {
    case Sums::mean:
      break;
    case Sums::second:
      return visitor(Welford<1, 1, XX>{});
    case Sums::fourth:
      return visitor(Pebay{});
    case Sums::cross:
      return visitor(Welford<2, 2, XY>{});
    case Sums::tensor2:
      return visitor(Welford<2, 2, XX, YY, XY>{});
    case Sums::tensor3:
      return visitor(Welford<3, 3, XX, YY, ZZ, XY, YZ, XZ>{});
    case Sums::harmonic:
      return visitor(Welford<1, 3, XY, XZ, YY, ZZ, YZ>{});
  }
  return visitor(Welford<1, 1>{});
}

}  // namespace fieldfold::kernels
