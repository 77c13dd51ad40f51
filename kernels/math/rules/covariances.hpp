// The covariances of two or three inputs.
#pragma once

#include "kernels/math/rules/welford.hpp"

namespace fieldfold::kernels {

template <int Inputs, class... Products>
struct Covariances : Welford<Inputs, Products...> {
  static constexpr const char* family = sizeof...(Products) == 1 ? "cross" : "covariance";
  /// The position of a product in the list.
  using Quantity = int;

  [[nodiscard]] FIELDFOLD_INLINE double finish(Quantity product, CellWeight weight) const {
    return this->sum[product] / weight.own;
  }
};

using Cross = Covariances<2, XY>;
using Tensor2 = Covariances<2, XX, YY, XY>;
using Tensor3 = Covariances<3, XX, YY, ZZ, XY, YZ, XZ>;

}  // namespace fieldfold::kernels
