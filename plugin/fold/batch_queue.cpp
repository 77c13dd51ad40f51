#include "plugin/fold/batch_queue.hpp"

#include <algorithm>

namespace fieldfold::plugin {
namespace {

using kernels::BatchSums;

/// After the first 60 steps, no more of one accumulator's batches are on their way at once.
constexpr int batch_slots = 8;

/// Ones for the cells that count in sums over a ring: each node once, and no cell without a volume. Empty if all do.
std::vector<std::uint8_t> counted_cells(const Plan& plan, int ring) {
  const Grid& grid = plan.fields.grid;
  const Field& field = plan.field_of(ring);
  const Layout& layout = plan.rings[ring].layout;
  if (field.on_nodes == Axes{} && grid.list.volumes.empty()) return {};
  std::vector<std::uint8_t> counted(layout.count);
  for (const Layout::Patch& patch : layout.patches) {
    const auto block = layout.block(patch, counted.data());
    for (const Box& part : field.owned(patch.array, grid, {})) {
      for_each_index(intersect(part, patch.box), layout.order, [&](const Index& at) {
        block.data[block.box.offset(at, block.stride)] = grid.volume(at, {}, {}) > 0 ? 1 : 0;
      });
    }
  }
  if (std::ranges::count(counted, 0) == 0) return {};
  return counted;
}

void add_to(BatchSums& into, const BatchSums& more) {
  into = {into.cells + more.cells, into.spread + more.spread, into.variance + more.variance,
          into.mean_square + more.mean_square};
}

}  // namespace

BatchQueue::BatchQueue(const AverageContext& context)
    : context_(&context), counted_(context.average.states.size()), sums_(context.average.states.size()) {
  const AveragePlan& average = context.average;
  const std::string purpose = fmt::format("the error bars of '{}'", average.config->name);
  for (std::size_t index = 0; index < average.states.size(); ++index) {
    const StatePlan& state = average.states[index];
    if (state.bars.empty()) continue;
    kernels::Backend& backend = context.devices.backend(!average.is_collapsed && context.shapes[index].on_device);
    sums_[index] = backend.allocate(sizeof(BatchSums) * kernels::batch_tiles * batch_slots * state.bars.size(),
                                    kernels::Placement::visible, purpose);
    if (average.is_collapsed) continue;
    if (const auto mask = counted_cells(context.plan, state.ring()); !mask.empty()) {
      counted_[index] = backend.allocate(mask.size(), kernels::Placement::state, purpose);
      backend.upload(counted_[index].get(), mask.data(), mask.size());
    }
  }
}

BatchSums* BatchQueue::tiles(int state, int bar, int slot) const {
  return reinterpret_cast<BatchSums*>(sums_[state].get()) +
         (std::ptrdiff_t{bar} * batch_slots + slot) * kernels::batch_tiles;
}

void BatchQueue::end_batch(Accumulator& accumulator, std::int64_t step) {
  if (pending_.size() == batch_slots) receive_oldest();
  accumulator.show();
  Bookkeeping& books = accumulator.books;
  const bool is_first = books.batches.count == 0;
  const double factor = books.batches.end(books.weight);
  const int slot = pending_.empty() ? 0 : (pending_.back().slot + 1) % batch_slots;
  for (int index = 0; index < std::ssize(sums_); ++index) {
    const RuleState& state = accumulator.shown(index);
    const std::vector<StatePlan::Bar>& bars = context_->average.states[index].bars;
    for (int bar = 0; bar < std::ssize(bars); ++bar) {
      const RuleState::Bar planes = state.bar(bar);
      state.backend().run(kernels::EndBatch{.state = state.view(),
                                            .weight = books.weight,
                                            .mean = bars[bar].mean,
                                            .moment = bars[bar].moment,
                                            .first = is_first,
                                            .factor = factor,
                                            .previous = planes.previous,
                                            .spread = planes.spread,
                                            .previous_weight = planes.previous_weight,
                                            .span = planes.span,
                                            .counted = reinterpret_cast<const std::uint8_t*>(counted_[index].get()),
                                            .sums = tiles(index, bar, slot)});
    }
  }
  pending_.push_back(
      {&accumulator, books.batches, step, slot, context_->devices.backend(context_->devices.has_device()).record()});
}

void BatchQueue::receive_oldest() {
  const Pending& pending = pending_.front();
  const AveragePlan& average = context_->average;
  pending.done->wait();
  std::vector<BatchSums> fields(average.config->fields.size());
  for (int index = 0; index < std::ssize(sums_); ++index) {
    const std::vector<StatePlan::Bar>& bars = average.states[index].bars;
    for (int bar = 0; bar < std::ssize(bars); ++bar) {
      BatchSums sums;
      for (const BatchSums& tile : std::span(tiles(index, bar, pending.slot), kernels::batch_tiles)) add_to(sums, tile);
      if (!average.states[index].has_own_weights()) sums.spread *= pending.batches.scale(pending.batches.last_weight);
      add_to(fields[bars[bar].field], sums);
    }
  }
  if (!average.is_collapsed) {
    fields = context_->ranks.all_reduce(std::move(fields), [](auto& into, const auto& later) {
      for (std::size_t field = 0; field < into.size(); ++field) add_to(into[field], later[field]);
    });
  }
  pending.accumulator->books.verdicts.add(pending.step, pending.batches, fields);
  pending_.erase(pending_.begin());
}

void BatchQueue::judge_until(std::int64_t last_step) {
  while (!pending_.empty() && pending_.front().step <= last_step) receive_oldest();
}

void BatchQueue::judge_all() {
  while (!pending_.empty()) receive_oldest();
}

}  // namespace fieldfold::plugin
