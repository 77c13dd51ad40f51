#include "plugin/results/snapshot.hpp"

#include <algorithm>

namespace fieldfold::plugin {

bool SnapshotMemory::has_room(std::size_t bytes) const {
  const std::scoped_lock lock(shelf_->mutex);
  return shelf_->used == 0 || shelf_->used + bytes <= capacity_;
}

kernels::Buffer SnapshotMemory::acquire(kernels::Backend& backend, std::size_t bytes) {
  Spare spare{&backend, bytes};
  std::size_t held = bytes;
  {
    const std::scoped_lock lock(shelf_->mutex);
    const auto fits = std::ranges::find_if(
        shelf_->spares, [&](const Spare& each) { return each.backend == &backend && each.bytes == bytes; });
    if (fits != shelf_->spares.end()) {
      spare = std::move(*fits);
      shelf_->spares.erase(fits);
    }
    held += shelf_->used;
    for (const Spare& other : shelf_->spares) held += other.bytes;
  }
  if (held > capacity_) free_spares();
  if (!spare.buffer)
    spare.buffer = backend.allocate(bytes, kernels::Placement::visible, "a result on its way to a file");
  {
    const std::scoped_lock lock(shelf_->mutex);
    shelf_->used += bytes;
  }
  return {spare.buffer.get(), [shelf = shelf_, spare](std::byte*) mutable {
            const std::scoped_lock lock(shelf->mutex);
            shelf->used -= spare.bytes;
            shelf->spares.push_back(std::move(spare));
          }};
}

void SnapshotMemory::free_spares() {
  std::vector<Spare> spares;  // Freeing waits for the device, so it happens after the lock is given up.
  const std::scoped_lock lock(shelf_->mutex);
  spares.swap(shelf_->spares);
}

std::size_t Snapshot::bytes(const AveragePlan& average, const ResultPart::Member& member) {
  std::size_t components = 0;
  for (const int output : member.outputs) components += average.outputs[output].components.size();
  return sizeof(double) * kernels::padded(member.state->shown.count) * components;
}

Snapshot::Snapshot(const AveragePlan& average, const ResultPart::Member& member, const Accumulator& accumulator,
                   SnapshotMemory& memory, Ranks& ranks)
    : layout_(&member.state->shown) {
  std::vector<Output::Component> components;
  for (const int output : member.outputs) {
    const auto& more = average.outputs[output].components;
    components.insert(components.end(), more.begin(), more.end());
  }
  kernels::Backend& backend = accumulator.shown(components[0].state).backend();
  const std::int64_t stride = kernels::padded(layout_->count);
  memory_ = memory.acquire(backend, bytes(average, member));
  for (const Output::Component& component : components) {
    double* plane = reinterpret_cast<double*>(memory_.get()) + planes_.size() * stride;
    accumulator.finish(component, plane);
    planes_.push_back(plane);
  }
  ready_ = backend.record();
  if (member.routes.sends()) ready_->wait();
  deliveries_ = member.routes.exchange(*layout_, planes_, ranks);
}

void Snapshot::fill(std::size_t plane, const Block<double>& to) const {
  ready_->wait();
  Routes::fill(*layout_, planes_, deliveries_, plane, to);
}

}  // namespace fieldfold::plugin
