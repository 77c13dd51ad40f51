// Cuts a ring's patches into boxes within which ownership and the rule for volumes do not change.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/backend.hpp"
#include "plugin/plan/plan.hpp"

namespace fieldfold::plugin {

class InputBoxes {
 public:
  InputBoxes(const Plan& plan, int ring, kernels::Backend& backend);

  /// Points the boxes at one step's arrays.
  std::span<const kernels::InputBox> point_at(std::span<const View> views);
  /// Whether there is just one box, and all its values count alike.
  [[nodiscard]] bool is_plain() const;

 private:
  struct Origin {
    std::size_t array;
    Index lo;
  };

  void upload_widths(kernels::Backend& backend);
  void add_owned(const Layout::Patch& patch, const Box& part, int axis);
  void add(const Layout::Patch& patch, const Box& part, bool owned);

  const Mesh& mesh_;
  const Field& field_;
  const RingPlan& ring_;
  std::array<kernels::Buffer, 3> widths_;  ///< The cells' widths, only along the axes where they differ.
  std::vector<kernels::InputBox> boxes_;
  std::vector<Origin> origins_;
};

}  // namespace fieldfold::plugin
