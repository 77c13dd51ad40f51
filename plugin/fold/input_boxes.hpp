// Cuts a ring's boxes into pieces within which ownership and the rule for volumes do not change.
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

  /// Points them at one step's arrays.
  std::span<const kernels::InputBox> point_at(std::span<const View> views);
  /// Whether there is just one, and all its values count alike.
  [[nodiscard]] bool is_plain() const;

 private:
  struct Origin {
    std::size_t box;
    Index lo;
  };

  void upload_widths(kernels::Backend& backend);
  void add_owned(const Layout::Patch& patch, const Box& part, int axis);
  void add(const Layout::Patch& patch, const Box& part, bool owned);

  const Grid& grid_;
  const Field& field_;
  const RingPlan& ring_;
  std::array<kernels::Buffer, 3> widths_;  ///< Of the axes whose cells differ.
  std::vector<kernels::InputBox> pieces_;
  std::vector<Origin> origins_;
};

}  // namespace fieldfold::plugin
