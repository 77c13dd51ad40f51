#include "plugin/fold/ring.hpp"

#include <algorithm>

namespace fieldfold::plugin {

using kernels::Placement;
using kernels::Totals;

bool can_fold_in_place(const Plan& plan, int ring, std::span<const View> views) {
  const RingPlan& planned = plan.rings[ring];
  const Field& field = plan.field_of(ring);
  if (planned.layout.patches.size() != 1 || field.type != planned.slot_type || plan.input_of(field).missing)
    return false;
  const Layout::Patch& patch = planned.layout.patches[0];
  return views[patch.array].is_dense(patch.box, planned.layout.order);
}

Ring::Ring(const Plan& plan, int index, kernels::Backend& backend, int depth)
    : plan_(plan),
      index_(index),
      field_(plan.field_of(index)),
      backend_(backend),
      boxes_(plan, index, backend),
      slots_(depth),
      held_(depth),
      totals_(backend.allocate(sizeof(Totals) * kernels::max_gather * field_.components, Placement::visible,
                               "the diagnostics of " + field_.name)),
      gather_{.type = field_.type, .components = field_.components} {}

void Ring::resize(int slots) {
  std::fill(slots_.begin() + slots, slots_.end(), nullptr);
  for (int slot = 0; slot < slots; ++slot) {
    if (!slots_[slot]) allocate_slot(slot);
  }
}

void Ring::allocate_slot(int slot) {
  slots_[slot] = backend_.allocate(slot_bytes(plan_, index_), Placement::state, "the ring of " + field_.name);
}

void Ring::reserve_tiles(std::int64_t tiles) {
  if (tiles_ && tiles <= tile_capacity_) return;
  const std::int64_t capacity = std::max({tiles, 2 * tile_capacity_, std::int64_t{1}});
  kernels::Buffer larger = backend_.allocate(sizeof(Totals) * kernels::max_gather * field_.components * capacity,
                                             Placement::state, "the diagnostics of " + field_.name);
  outgrown_.push_back(std::exchange(tiles_, std::move(larger)));
  tile_capacity_ = capacity;
}

void Ring::load(std::span<const View> views, const Use& use) {
  use_ = use;
  if (!use.is_read) return;
  if (!std::ranges::equal(views, views_)) {
    views_.clear();
    work_.assign(backend_, boxes_.point_at(views));
    is_dense_ = can_fold_in_place(plan_, index_, views);
    views_.assign(views.begin(), views.end());
  }
  reserve_tiles(work_.work().tiles);
  if (use.is_folded && !(is_dense_ && use.stays) && !slots_[use.slot]) allocate_slot(use.slot);
}

void Ring::stash() {
  const int step = gather_.count++;
  kernels::Gather::Step& record = gather_.steps[step];
  record = {.totals = reinterpret_cast<Totals*>(totals_.get()) + std::ptrdiff_t{step} * field_.components};
  visits_[step] = {use_.is_read, use_.is_read && field_.is_particle ? views_[0].box.size() : 0};
  if (!use_.is_read) return;

  const RingPlan& planned = plan_.rings[index_];
  kernels::Stash job{.work = work_.work(),
                     .type = field_.type,
                     .components = field_.components,
                     .missing = plan_.input_of(field_).missing,
                     .is_weight = planned.is_weight,
                     .length = visits_[step].capacity > 0 ? views_[0].length : nullptr,
                     .slot_type = planned.slot_type,
                     .slot_stride = kernels::padded(planned.layout.count),
                     .reduce = planned.reduce,
                     .tiles = reinterpret_cast<Totals*>(tiles_.get()) + step * tile_capacity_ * field_.components};
  record.tiles = job.tiles;
  record.tile_count = job.work.tiles;

  if (use_.is_folded && is_dense_ && use_.stays) {
    const Layout::Patch& patch = planned.layout.patches[0];
    const View& view = views_[patch.array];
    Held& held = held_[use_.slot];
    held = {view.data + view.box.offset(patch.box.lo, view.stride), view.component_stride};
    if (boxes_.is_plain() && field_.components == 1 && !planned.is_weight &&
        planned.reduce != kernels::Reduce::positions && job.work.box_count == 1) {
      held.reduction = job;
      return;
    }
  } else if (use_.is_folded) {
    job.slot = slots_[use_.slot].get();
    held_[use_.slot] = {slots_[use_.slot].get(),
                        job.slot_stride * static_cast<std::int64_t>(kernels::size_of(job.slot_type))};
  }
  if (job.work.tiles > 0) backend_.run(job);
}

bool Ring::refers_to(const std::byte* array, int slots) const {
  return std::ranges::count(std::span(held_).first(slots), array, &Held::data) > 0;
}

void Ring::offer_reduction(int slot, kernels::Fold& fold, kernels::Sample& sample) {
  std::optional<kernels::Stash>& reduction = held_[slot].reduction;
  if (!reduction) return;
  if (!fold.reduction) fold.reduction = reduction->work;
  sample.tiles = reduction->tiles;
  reduction.reset();
}

void Ring::reduce_rest() {
  for (Held& held : held_) {
    if (held.reduction) backend_.run(*held.reduction);
    held.reduction.reset();
  }
}

void Ring::gather() {
  reduce_rest();
  if (gather_.count > 0) backend_.run(gather_);
  gather_.count = 0;
  gathered_visits_ = visits_;
  outgrown_.clear();
}

const Totals& Ring::totals(int step, int component) const {
  return reinterpret_cast<const Totals*>(totals_.get())[step * field_.components + component];
}

}  // namespace fieldfold::plugin
