// What a checkpoint knows of its mesh, to tell it from another of the same size.
#pragma once

#include <string>
#include <vector>

#include "plugin/space/axis.hpp"

namespace fieldfold::plugin {

/// Sums of one quantity over a list of cells. Each cell's id gives it two random factors, so that the sums change
/// with the cells' order and not with their decomposition.
struct Digest {
  std::string quantity;
  std::array<double, 3> sums{};
  double tolerance = 0;

  void members(auto&& visit) {
    visit("quantity", quantity);
    visit("sums", sums);
    visit("tolerance", tolerance);
  }
};

/// The geometry is empty where there is no mesh, and in a checkpoint of format 1.
struct Geometry {
  bool is_moving = false;
  std::vector<Axis> axes;       ///< The axes of a structured mesh.
  std::vector<Digest> digests;  ///< The digests of a flat list.

  void members(auto&& visit) {
    visit("is_moving", is_moving);
    visit("axes", axes);
    visit("digests", digests);
  }
};

/// Describes the first difference that is more than rounding, or returns nothing.
std::string difference(const Geometry& saved, const Geometry& now);

}  // namespace fieldfold::plugin
