// What is kept for each cell.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/types.hpp"

namespace fieldfold::kernels {

/// The sums that a rule keeps: its means, then weighted sums of products of deviations from them.
enum class Sums {
  mean,      ///< x
  second,    ///< x; xx
  fourth,    ///< x; xx xxx xxxx
  cross,     ///< x y; xy
  tensor2,   ///< x y; xx yy xy
  tensor3,   ///< x y z; xx yy zz xy yz xz
  harmonic,  ///< x c s; xc xs cc ss cs, where the tape gives the cosine c and the sine s
};

struct Rule {
  Sums sums = Sums::mean;
  bool extrema = false;  ///< Only with the first three.
};

int input_count(Sums sums);
int mean_count(Sums sums);
int plane_count(Sums sums);

/// A view of one rule's planes, each `padded(count)` long.
///
/// Most cells have seen every sample, and share the *nominal* weight that the host keeps. Only a cell that has not, or
/// that a field weighs, has a weight of its own.
struct State {
  Rule rule;
  Type type = Type::float64;  ///< Of the inputs and the extrema: float32 or float64.
  std::int64_t count = 0;
  double* sums = nullptr;
  void* extrema = nullptr;            ///< The minima, then the maxima.
  double* weights = nullptr;          ///< +0: the nominal weight. With the sign bit set: minus the cell's own.
  std::int32_t* irregular = nullptr;  ///< Zero only if all of `weights` is +0. Then nobody reads that plane.
};

std::size_t state_bytes(Rule rule, Type type, std::int64_t count);
State lay_out_state(Rule rule, Type type, std::int64_t count, std::byte* memory);

/// Makes one cell's sums those about `centre` and not about its own means, so that cells can be added up. Its
/// means become `centre`.
void recentre(Sums sums, std::span<double> cell, double weight, std::span<const double> centre);

}  // namespace fieldfold::kernels
