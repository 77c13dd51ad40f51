#include "plugin/fold/rings.hpp"

#include <algorithm>

#include "plugin/base/node.hpp"

namespace fieldfold::plugin {

Rings::Rings(Context& context, const Plan& plan, const Loans& loans, const fieldfold_step& step, double old_state)
    : context_(context),
      plan_(plan),
      loans_(loans),
      needed_(plan.inputs.list.size(), 1),
      allowance_{.writes_results = context.outbox && !context.on_result, .old_state = old_state} {
  Devices& devices = context.devices;
  reader_.read(plan.inputs, step, needed_, devices);
  for (int input = 0; input < std::ssize(needed_); ++input) {
    if (views()[input].size() < 2 || !is_lent(input)) continue;
    refuse("{} is in several boxes, but only a field in one array can be lent", plan.inputs.list[input].name);
  }
  for (int ring = 0; ring < std::ssize(plan.rings); ++ring) intakes_.push_back(choose_intake(ring));

  const Bytes state = state_bytes(plan);
  for (const MemorySpace space : memory_spaces) {
    std::vector<kernels::Headroom> pools;
    if (devices.has(space)) pools = devices.backend(space).headroom();
    allowance_.free[space] = share_of_memory(pools, state[space], context.ranks);
  }
  budget_ = make_budget(context.config, plan, intakes_, allowance_);
  context.ranks.agree();  // No rank fills a node with a state that another has refused.
  rings_.reserve(plan.rings.size());
  for (int ring = 0; ring < std::ssize(plan.rings); ++ring) {
    rings_.emplace_back(plan, ring, devices.backend(plan.field_of(ring).space), budget_.depth);
  }
}

bool Rings::is_lent(int input) const { return loans_.has_lent(plan_.inputs.list[input].name, views()[input][0].data); }

Intake Rings::choose_intake(int ring) const {
  const std::vector<View>& boxes = views()[input_of(ring)];
  if (!can_fold_in_place(plan_, ring, boxes)) return Intake::stashed;
  const bool is_whole = plan_.rings[ring].layout.patches[0].box == boxes[0].box;
  return is_whole && is_lent(input_of(ring)) ? Intake::lent : Intake::dense;
}

void Rings::allocate() {
  try {
    for (std::size_t ring = 0; ring < rings_.size(); ++ring) {
      if (!plan_.rings[ring].is_folded || intakes_[ring] == Intake::lent) continue;
      rings_[ring].resize(slot_count(intakes_[ring], budget_.depth));
    }
  } catch (const kernels::OutOfMemory&) {
    if (context_.config.depth || budget_.depth == 1) throw;
    free();
    allowance_.deepest = budget_.depth / 2;
    budget_ = make_budget(context_.config, plan_, intakes_, allowance_);
    allocate();
  }
}

void Rings::free() {
  for (Ring& ring : rings_) ring.resize(0);
}

bool Rings::folds(const StepActions& due, int ring) const {
  for (std::size_t average = 0; average < plan_.averages.size(); ++average) {
    if (std::ranges::count(plan_.averages[average].rings, ring) > 0 && due.adds_to(average)) return true;
  }
  return false;
}

bool Rings::needs(const StepActions& due, int input) const {
  if (!due.interval) return false;
  if (plan_.inputs.list[input].is_particle) return true;
  for (int ring = 0; ring < std::ssize(plan_.rings); ++ring) {
    if (input_of(ring) == input && (plan_.rings[ring].has_diagnostics() || folds(due, ring))) return true;
  }
  return false;
}

void Rings::load(const fieldfold_step& step, const StepActions& due) {
  for (int input = 0; input < std::ssize(needed_); ++input) needed_[input] = needs(due, input) ? 1 : 0;
  reader_.read(plan_.inputs, step, needed_, context_.devices);

  step_folds_ = false;
  for (std::size_t average = 0; average < plan_.averages.size(); ++average) step_folds_ |= due.adds_to(average);
  // A lent step is reduced by its fold, which must therefore come before the exchange.
  must_empty_ = due.reads_state || (step_folds_ && held_ + 1 == budget_.depth) ||
                (due.exchanges && std::ranges::count(intakes_, Intake::lent) > 0);

  for (int ring = 0; ring < std::ssize(rings_); ++ring) {
    const bool is_folded = folds(due, ring);
    const bool stays = must_empty_ || (is_folded && intakes_[ring] == Intake::lent && is_lent(input_of(ring)));
    rings_[ring].load(views()[input_of(ring)],
                      {is_folded || plan_.rings[ring].has_diagnostics(), is_folded, stays, held_});
  }
}

int Rings::stash() {
  for (Ring& ring : rings_) ring.stash();
  return step_folds_ ? held_++ : held_;
}

void Rings::empty() {
  for (Ring& ring : rings_) ring.reduce_rest();
  held_ = 0;
}

void Rings::probe(const fieldfold_step& step, std::span<const char> inputs) {
  reader_.read(plan_.inputs, step, inputs, context_.devices);
  for (int ring = 0; ring < std::ssize(rings_); ++ring) {
    rings_[ring].load(views()[input_of(ring)], {.is_read = inputs[input_of(ring)] != 0});
  }
  for (Ring& ring : rings_) ring.stash();
}

int Rings::loan_count(int input) const {
  for (int ring = 0; ring < std::ssize(rings_); ++ring) {
    if (input_of(ring) != input || !plan_.rings[ring].is_folded || intakes_[ring] != Intake::lent) continue;
    return slot_count(Intake::lent, budget_.depth);
  }
  return slot_count(Intake::lent, 1);
}

bool Rings::refers_to(const std::byte* buffer) const {
  return std::ranges::any_of(rings_, [&](const Ring& ring) { return ring.refers_to(buffer, held_); });
}

}  // namespace fieldfold::plugin
