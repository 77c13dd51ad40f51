#include "plugin/engine.hpp"

#include <algorithm>

#include "plugin/node.hpp"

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
  for (int source = 0; source < std::ssize(plan_.sources); ++source) {
    const int field = plan_.sources[source].field;
    if (plan_.sources[source].has_diagnostics()) is_always_needed_[field] = 1;
    Path path = Path::stashed;
    if (can_fold_in_place(plan_, source, views()[field])) {
      const bool is_whole = plan_.sources[source].layout.patches[0].box == views()[field][0].box;
      path = is_whole && context.loans.has_lent(plan_.field_of(source).name, views()[field][0].data) ? Path::lent
                                                                                                     : Path::dense;
    }
    paths_.push_back(path);
  }

  allowance_ = {.writes_results = context.outbox && !context.on_result, .old_state = old_state};
  const Bytes state = state_bytes(plan_);
  for (const bool on_device : {false, true}) {
    std::vector<kernels::Headroom> pools;
    if (!on_device || devices.has_device()) pools = devices.backend(on_device).headroom();
    allowance_.free[on_device ? 1 : 0] = share_of_memory(pools, state[on_device ? 1 : 0], context.ranks);
  }
  budget_ = make_budget(context.config, plan_, paths_, allowance_);
  context.ranks.agree();  // No rank fills a node with a state that another has refused.
  sources_.reserve(plan_.sources.size());
  for (int source = 0; source < std::ssize(plan_.sources); ++source) {
    sources_.emplace_back(plan_, source, devices.backend(plan_.field_of(source).on_device), budget_.depth);
  }
  for (const AveragePlan& average : plan_.averages)
    averages_.emplace_back(plan_, average, sources_, devices, context.ranks);
}

void Engine::allocate_rings() {
  try {
    for (std::size_t source = 0; source < sources_.size(); ++source) {
      if (!plan_.sources[source].is_folded || paths_[source] == Path::lent) continue;
      sources_[source].resize_ring(slot_count(paths_[source], budget_.depth));
    }
  } catch (const kernels::OutOfMemory&) {
    if (context_.config.depth || budget_.depth == 1) throw;
    free_rings();
    allowance_.deepest = budget_.depth / 2;
    budget_ = make_budget(context_.config, plan_, paths_, allowance_);
    allocate_rings();
  }
}

void Engine::free_rings() {
  for (Source& source : sources_) source.resize_ring(0);
}

bool Engine::folds(const Agenda& agenda, int source) const {
  for (std::size_t average = 0; average < plan_.averages.size(); ++average) {
    if (std::ranges::count(plan_.averages[average].sources, source) > 0 && agenda.adds_to(average)) return true;
  }
  return false;
}

bool Engine::needs(const Agenda& agenda, int field) const {
  if (!agenda.interval) return false;
  if (is_always_needed_[field] != 0) return true;
  for (int source = 0; source < std::ssize(plan_.sources); ++source) {
    if (plan_.sources[source].field == field && folds(agenda, source)) return true;
  }
  return false;
}

void Engine::load(const fieldfold_step& step, const Agenda& agenda) {
  for (int field = 0; field < std::ssize(needed_); ++field) needed_[field] = needs(agenda, field) ? 1 : 0;
  reader_.read(plan_.fields, step, needed_, context_.devices);

  step_folds_ = false;
  for (std::size_t average = 0; average < averages_.size(); ++average) step_folds_ |= agenda.adds_to(average);
  // A lent step is reduced by its fold, which must therefore come before the exchange.
  step_flushes_ = agenda.reads_state || (step_folds_ && held_ + 1 == budget_.depth) ||
                  (agenda.exchanges && std::ranges::count(paths_, Path::lent) > 0);

  for (int index = 0; index < std::ssize(sources_); ++index) {
    const SourcePlan& source = plan_.sources[index];
    const std::vector<View>& boxes = views()[source.field];
    const bool is_folded = folds(agenda, index);
    const bool is_lent =
        is_folded && paths_[index] == Path::lent && context_.loans.has_lent(plan_.field_of(index).name, boxes[0].data);
    sources_[index].load(boxes, {is_folded || source.has_diagnostics(), is_folded, step_flushes_ || is_lent, held_});
  }
}

int Engine::begin_step() {
  for (Source& source : sources_) source.stash();
  return held_;
}

void Engine::end_step() {
  held_ += step_folds_ ? 1 : 0;
  if (step_flushes_) flush();
}

void Engine::flush() {
  for (Average& average : averages_) average.fold();
  for (Source& source : sources_) source.reduce_rest();
  held_ = 0;
}

void Engine::probe(const fieldfold_step& step, std::span<const char> fields) {
  reader_.read(plan_.fields, step, fields, context_.devices);
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    const int field = plan_.sources[source].field;
    sources_[source].load(views()[field], {.is_read = fields[field] != 0});
  }
  for (Source& source : sources_) source.stash();
}

int Engine::loan_count(int field) const {
  for (std::size_t source = 0; source < paths_.size(); ++source) {
    const SourcePlan& planned = plan_.sources[source];
    if (planned.field == field && planned.is_folded && paths_[source] == Path::lent)
      return slot_count(Path::lent, budget_.depth);
  }
  return slot_count(Path::lent, 1);
}

bool Engine::refers_to(const std::byte* buffer) const {
  return std::ranges::any_of(sources_, [&](const Source& source) { return source.refers_to(buffer, held_); });
}

void Engine::inherit(Engine& old) {
  old.flush();
  for (std::size_t index = 0; index < averages_.size(); ++index) {
    Average& to = averages_[index];
    const Average& from = old.averages_[index];
    to.frames = from.frames;
    to.lacks_variance = from.lacks_variance;
    for (std::size_t i = 0; i < to.accumulators.size(); ++i) to.accumulators[i].tally = from.accumulators[i].tally;

    for (std::size_t term = 0; term < to.shapes().size(); ++term) {
      const Layout& before = *from.shapes()[term].layout;
      const Layout& after = *to.shapes()[term].layout;
      const Routes routes(before, after.all, context_.ranks.rank());
      const auto planes = std::ssize(to.shapes()[term].plane_names());
      for (std::size_t i = 0; i < to.accumulators.size(); ++i) {
        for (int plane = 0; plane < planes && !to.accumulators[i].tally.empty(); ++plane) {
          const std::vector<double> held = from.accumulators[i].terms[term].get(plane);
          const std::array sent{held.data()};
          const auto deliveries = routes.exchange(before, sent, context_.ranks);
          std::vector<double> values = to.accumulators[i].terms[term].blank(plane);
          for (const Layout::Patch& patch : after.patches) {
            Routes::fill(before, sent, deliveries, 0, after.block(patch, values.data()));
          }
          to.accumulators[i].terms[term].set(plane, values);
        }
      }
    }
  }
}

}  // namespace fieldfold::plugin
