#include "plugin/fold/input_boxes.hpp"

namespace fieldfold::plugin {

InputBoxes::InputBoxes(const Plan& plan, int ring, kernels::Backend& backend)
    : grid_(plan.fields.grid), field_(plan.field_of(ring)), ring_(plan.rings[ring]) {
  if (field_.is_particle) {
    pieces_.push_back({.index_stride = {0, 0, 1}});
    return;
  }
  // A fingerprint needs no volumes, but must count a node once however the grid is cut into boxes.
  Axes periodic{};
  if (ring_.has_diagnostics()) {
    upload_widths(backend);
    periodic = {grid_.axes[0].periodic, grid_.axes[1].periodic, grid_.axes[2].periodic};
  }
  for (const Layout::Patch& patch : ring_.layout.patches) {
    std::vector<Box> repeated{patch.box};
    for (const Box& part : field_.owned(patch.array, grid_, periodic)) {
      add_owned(patch, intersect(part, patch.box), 0);
      repeated = subtract(repeated, part);
    }
    for (const Box& part : repeated) add(patch, part, false);
  }
}

void InputBoxes::upload_widths(kernels::Backend& backend) {
  for (int axis = 0; axis < grid_.dimensions; ++axis) {
    std::vector<double> widths = grid_.list.volumes;
    for (std::int64_t at = 0; !grid_.axes[axis].edges.empty() && at < ring_.layout.region.hi[axis]; ++at) {
      widths.push_back(grid_.axes[axis].width(at, field_.on_nodes[axis]));
    }
    if (widths.empty()) continue;
    const std::size_t bytes = widths.size() * sizeof(double);
    widths_[axis] = backend.allocate(bytes, kernels::Placement::state, "the cells' volumes");
    backend.upload(widths_[axis].get(), widths.data(), bytes);
  }
}

/// Splits off the wall nodes of uniform axes, so that the bulk needs no table of widths.
void InputBoxes::add_owned(const Layout::Patch& patch, const Box& part, int axis) {
  if (part.empty()) return;
  if (axis == 3 || !ring_.has_diagnostics()) return add(patch, part, true);
  if (!field_.on_nodes[axis] || grid_.axes[axis].periodic || widths_[axis]) return add_owned(patch, part, axis + 1);
  const std::int64_t cells = grid_.axes[axis].cells;
  const std::array<std::int64_t, 4> cuts{0, 1, cells, cells + 1};
  for (int i = 0; i < 3; ++i) {
    Box slab = part;
    slab.lo[axis] = cuts[i];
    slab.hi[axis] = cuts[i + 1];
    add_owned(patch, intersect(slab, part), axis + 1);
  }
}

void InputBoxes::add(const Layout::Patch& patch, const Box& part, bool owned) {
  const Order& order = ring_.layout.order;
  const Box whole = grid_.box(field_.on_nodes);
  const Index ring_stride = patch.box.strides(order);
  const Index index_stride = whole.strides(c_order);
  kernels::InputBox piece{.offset = patch.offset + patch.box.offset(part.lo, ring_stride),
                          .ring_stride = {ring_stride[order[0]], ring_stride[order[1]]},
                          .index = whole.offset(part.lo, index_stride),
                          .owned = owned};
  for (int i = 0; i < 3; ++i) {
    const int axis = order[i];
    piece.extent[i] = part.extent(axis);
    piece.index_stride[i] = index_stride[axis];
    if (widths_[axis]) {
      piece.widths[i] = reinterpret_cast<const double*>(widths_[axis].get()) + (part.lo[axis] - grid_.list.first);
    }
  }
  for (int axis = 0; axis < grid_.dimensions && !grid_.is_list && ring_.has_diagnostics(); ++axis) {
    if (!widths_[axis]) piece.volume *= grid_.axes[axis].width(part.lo[axis], field_.on_nodes[axis]);
  }
  pieces_.push_back(piece);
  origins_.push_back({patch.array, part.lo});
}

std::span<const kernels::InputBox> InputBoxes::point_at(std::span<const View> views) {
  if (field_.is_particle) {
    pieces_[0].data = views[0].data;
    pieces_[0].extent[2] = views[0].box.size();
    pieces_[0].stride[2] = views[0].stride[0];
    pieces_[0].component_stride = views[0].component_stride;
  }
  for (std::size_t i = 0; i < origins_.size(); ++i) {
    const View& view = views[origins_[i].box];
    pieces_[i].data = view.data + view.box.offset(origins_[i].lo, view.stride);
    for (int axis = 0; axis < 3; ++axis) pieces_[i].stride[axis] = view.stride[ring_.layout.order[axis]];
    pieces_[i].component_stride = view.component_stride;
  }
  return pieces_;
}

bool InputBoxes::is_plain() const {
  return pieces_.size() == 1 && pieces_[0].owned && pieces_[0].widths == std::array<const double*, 3>{};
}

}  // namespace fieldfold::plugin
