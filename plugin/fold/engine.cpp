#include "plugin/fold/engine.hpp"

#include <algorithm>

#include "plugin/base/node.hpp"

namespace fieldfold::plugin {

Engine::Engine(Context& context, Fields fields, const fieldfold_step& step, double old_state)
    : context_(context),
      shared_plan_(std::make_shared<Plan>(context.config, std::move(fields), context.ranks.rank())),
      plan_(*shared_plan_),
      needed_(plan_.fields.list.size(), 1) {
  Devices& devices = context.devices;
  reader_.read(plan_.fields, step, needed_, devices);
  for (const Field& field : plan_.fields.list) {
    is_always_needed_.push_back(field.is_particle ? 1 : 0);
    const std::vector<View>& boxes = views()[is_always_needed_.size() - 1];
    if (boxes.size() > 1 && context.loans.has_lent(field.name, boxes[0].data)) {
      refuse("{} is in several boxes, but only a field in one array can be lent", field.name);
    }
  }
  for (int ring = 0; ring < std::ssize(plan_.rings); ++ring) {
    const int field = plan_.rings[ring].field;
    if (plan_.rings[ring].has_diagnostics()) is_always_needed_[field] = 1;
    Intake intake = Intake::stashed;
    if (can_fold_in_place(plan_, ring, views()[field])) {
      const bool is_whole = plan_.rings[ring].layout.patches[0].box == views()[field][0].box;
      intake = is_whole && context.loans.has_lent(plan_.field_of(ring).name, views()[field][0].data) ? Intake::lent
                                                                                                     : Intake::dense;
    }
    intakes_.push_back(intake);
  }

  allowance_ = {.writes_results = context.outbox && !context.on_result, .old_state = old_state};
  const Bytes state = state_bytes(plan_);
  for (const bool on_device : {false, true}) {
    std::vector<kernels::Headroom> pools;
    if (!on_device || devices.has_device()) pools = devices.backend(on_device).headroom();
    allowance_.free[on_device ? 1 : 0] = share_of_memory(pools, state[on_device ? 1 : 0], context.ranks);
  }
  budget_ = make_budget(context.config, plan_, intakes_, allowance_);
  context.ranks.agree();  // No rank fills a node with a state that another has refused.
  rings_.reserve(plan_.rings.size());
  for (int ring = 0; ring < std::ssize(plan_.rings); ++ring) {
    rings_.emplace_back(plan_, ring, devices.backend(plan_.field_of(ring).on_device), budget_.depth);
  }
  for (const AveragePlan& average : plan_.averages)
    averages_.emplace_back(plan_, average, rings_, devices, context.ranks);
}

void Engine::allocate_rings() {
  try {
    for (std::size_t ring = 0; ring < rings_.size(); ++ring) {
      if (!plan_.rings[ring].is_folded || intakes_[ring] == Intake::lent) continue;
      rings_[ring].resize_ring(slot_count(intakes_[ring], budget_.depth));
    }
  } catch (const kernels::OutOfMemory&) {
    if (context_.config.depth || budget_.depth == 1) throw;
    free_rings();
    allowance_.deepest = budget_.depth / 2;
    budget_ = make_budget(context_.config, plan_, intakes_, allowance_);
    allocate_rings();
  }
}

void Engine::free_rings() {
  for (Ring& ring : rings_) ring.resize_ring(0);
}

bool Engine::folds(const StepActions& due, int ring) const {
  for (std::size_t average = 0; average < plan_.averages.size(); ++average) {
    if (std::ranges::count(plan_.averages[average].rings, ring) > 0 && due.adds_to(average)) return true;
  }
  return false;
}

bool Engine::needs(const StepActions& due, int field) const {
  if (!due.interval) return false;
  if (is_always_needed_[field] != 0) return true;
  for (int ring = 0; ring < std::ssize(plan_.rings); ++ring) {
    if (plan_.rings[ring].field == field && folds(due, ring)) return true;
  }
  return false;
}

void Engine::load(const fieldfold_step& step, const StepActions& due) {
  for (int field = 0; field < std::ssize(needed_); ++field) needed_[field] = needs(due, field) ? 1 : 0;
  reader_.read(plan_.fields, step, needed_, context_.devices);

  step_folds_ = false;
  for (std::size_t average = 0; average < averages_.size(); ++average) step_folds_ |= due.adds_to(average);
  // A lent step is reduced by its fold, which must therefore come before the exchange.
  step_flushes_ = due.reads_state || (step_folds_ && held_ + 1 == budget_.depth) ||
                  (due.exchanges && std::ranges::count(intakes_, Intake::lent) > 0);

  for (int index = 0; index < std::ssize(rings_); ++index) {
    const RingPlan& ring = plan_.rings[index];
    const std::vector<View>& boxes = views()[ring.field];
    const bool is_folded = folds(due, index);
    const bool is_lent = is_folded && intakes_[index] == Intake::lent &&
                         context_.loans.has_lent(plan_.field_of(index).name, boxes[0].data);
    rings_[index].load(boxes, {is_folded || ring.has_diagnostics(), is_folded, step_flushes_ || is_lent, held_});
  }
}

int Engine::begin_step() {
  for (Ring& ring : rings_) ring.stash();
  return held_;
}

void Engine::end_step() {
  held_ += step_folds_ ? 1 : 0;
  if (step_flushes_) flush();
}

void Engine::flush() {
  for (Average& average : averages_) average.fold();
  for (Ring& ring : rings_) ring.reduce_rest();
  held_ = 0;
}

void Engine::probe(const fieldfold_step& step, std::span<const char> fields) {
  reader_.read(plan_.fields, step, fields, context_.devices);
  for (std::size_t ring = 0; ring < rings_.size(); ++ring) {
    const int field = plan_.rings[ring].field;
    rings_[ring].load(views()[field], {.is_read = fields[field] != 0});
  }
  for (Ring& ring : rings_) ring.stash();
}

int Engine::loan_count(int field) const {
  for (std::size_t ring = 0; ring < intakes_.size(); ++ring) {
    const RingPlan& planned = plan_.rings[ring];
    if (planned.field == field && planned.is_folded && intakes_[ring] == Intake::lent)
      return slot_count(Intake::lent, budget_.depth);
  }
  return slot_count(Intake::lent, 1);
}

bool Engine::refers_to(const std::byte* buffer) const {
  return std::ranges::any_of(rings_, [&](const Ring& ring) { return ring.refers_to(buffer, held_); });
}

void Engine::inherit(Engine& old) {
  old.flush();
  for (std::size_t index = 0; index < averages_.size(); ++index) {
    Average& to = averages_[index];
    const Average& from = old.averages_[index];
    to.frames = from.frames;
    to.lacks_variance = from.lacks_variance;
    for (std::size_t i = 0; i < to.accumulators.size(); ++i) to.accumulators[i].books = from.accumulators[i].books;

    for (std::size_t state = 0; state < to.shapes().size(); ++state) {
      const Layout& before = *from.shapes()[state].layout;
      const Layout& after = *to.shapes()[state].layout;
      const Routes routes(before, after.all, context_.ranks.rank());
      const auto planes = std::ssize(to.shapes()[state].plane_names());
      for (std::size_t i = 0; i < to.accumulators.size(); ++i) {
        for (int plane = 0; plane < planes && !to.accumulators[i].books.empty(); ++plane) {
          const std::vector<double> held = from.accumulators[i].states[state].get(plane);
          const std::array sent{held.data()};
          const auto deliveries = routes.exchange(before, sent, context_.ranks);
          std::vector<double> values = to.accumulators[i].states[state].blank(plane);
          for (const Layout::Patch& patch : after.patches) {
            Routes::fill(before, sent, deliveries, 0, after.block(patch, values.data()));
          }
          to.accumulators[i].states[state].set(plane, values);
        }
      }
    }
  }
}

}  // namespace fieldfold::plugin
