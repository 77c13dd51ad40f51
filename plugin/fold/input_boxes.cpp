#include "plugin/fold/input_boxes.hpp"

namespace fieldfold::plugin {

InputBoxes::InputBoxes(const Plan& plan, int ring, kernels::Backend& backend)
    : mesh_(*plan.field_of(ring).mesh), field_(plan.field_of(ring)), ring_(plan.rings[ring]) {
  if (field_.is_particle) {
    boxes_.push_back({.index_stride = {0, 0, 1}});
    return;
  }
  // A fingerprint needs no volumes, but must count a node once however the mesh is cut into boxes.
  Axes periodic{};
  if (ring_.has_diagnostics()) {
    upload_widths(backend);
    periodic = mesh_.periodic();
  }
  for (const Layout::Patch& patch : ring_.layout.patches) {
    std::vector<Box> repeated{patch.box};
    for (const Box& part : field_.owned(patch.array, periodic)) {
      add_owned(patch, intersect(part, patch.box), 0);
      repeated = subtract(repeated, part);
    }
    for (const Box& part : repeated) add(patch, part, false);
  }
}

void InputBoxes::upload_widths(kernels::Backend& backend) {
  for (int axis = 0; axis < mesh_.dimensions(); ++axis) {
    const std::vector<double> widths = mesh_.uneven_widths(axis, field_.on_nodes);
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
  if (!field_.on_nodes[axis] || mesh_.periodic()[axis] || widths_[axis]) return add_owned(patch, part, axis + 1);
  const std::int64_t cells = mesh_.box({}).hi[axis];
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
  const Box whole = field_.whole();
  const Index ring_stride = patch.box.strides(order);
  const Index index_stride = whole.strides(c_order);
  kernels::InputBox box{.offset = patch.offset + patch.box.offset(part.lo, ring_stride),
                        .ring_stride = {ring_stride[order[0]], ring_stride[order[1]]},
                        .index = whole.offset(part.lo, index_stride),
                        .owned = owned};
  for (int i = 0; i < 3; ++i) {
    const int axis = order[i];
    box.extent[i] = part.extent(axis);
    box.index_stride[i] = index_stride[axis];
    if (widths_[axis]) {
      box.widths[i] = reinterpret_cast<const double*>(widths_[axis].get()) +
                      (part.lo[axis] - mesh_.local_box(field_.on_nodes).lo[axis]);
    }
  }
  if (ring_.has_diagnostics())
    box.volume = mesh_.volume(part.lo, field_.on_nodes, {!widths_[0], !widths_[1], !widths_[2]});
  boxes_.push_back(box);
  origins_.push_back({patch.array, part.lo});
}

std::span<const kernels::InputBox> InputBoxes::point_at(std::span<const View> views) {
  if (field_.is_particle) {
    boxes_[0].data = views[0].data;
    boxes_[0].extent[2] = views[0].box.size();
    boxes_[0].stride[2] = views[0].stride[0];
    boxes_[0].component_stride = views[0].component_stride;
  }
  for (std::size_t i = 0; i < origins_.size(); ++i) {
    const View& view = views[origins_[i].array];
    boxes_[i].data = view.data + view.box.offset(origins_[i].lo, view.stride);
    for (int axis = 0; axis < 3; ++axis) boxes_[i].stride[axis] = view.stride[ring_.layout.order[axis]];
    boxes_[i].component_stride = view.component_stride;
  }
  return boxes_;
}

bool InputBoxes::is_plain() const {
  return boxes_.size() == 1 && boxes_[0].owned && boxes_[0].widths == std::array<const double*, 3>{};
}

}  // namespace fieldfold::plugin
