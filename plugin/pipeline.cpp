#include "plugin/pipeline.hpp"

#include <algorithm>
#include <limits>

#include "output/ledger.hpp"
#include "output/summary.hpp"

namespace fieldfold::plugin {
namespace {

/// How fresh the diagnostics and the summary are kept for someone who watches the run.
constexpr std::chrono::seconds report_period{1};

/// The last step that the exchanges have taken. Deciding by it alone, a run stops at the same step whatever was asked.
std::int64_t decided_step(const Clock& clock) { return (clock.last.count / exchange_period - 1) * exchange_period; }

}  // namespace

Pipeline::Pipeline(Context& context, Fields fields, const fieldfold_step& step, double old_state)
    : engine(context, std::move(fields), step, old_state),
      recorder(context, engine.plan(), engine.rings()),
      context_(context),
      closing_(engine.averages().size()) {
  for (const input::Selection& selection : context.config.selections) {
    selectors.emplace_back(context, selection, engine.plan().fields).load(engine.views());
  }
  if (!context.outbox) return;
  geometry = geometry_of(engine.plan().fields.grid, context.ranks);
  if (context.on_result) return;
  if (const auto& limit = context.config.memory_limit) {
    const Budget& budget = engine.budget();
    snapshots_.set_capacity(static_cast<std::size_t>(static_cast<double>(*limit) - budget.peak() + budget.snapshot));
  }
  for (const AveragePlan& average : engine.plan().averages) {
    files.push_back(std::make_shared<ResultFiles>(context, engine.shared_plan(), average, snapshots_));
  }
}

void Pipeline::begin_writing(const Clock& clock) {
  is_writing_ = true;
  write_summary(clock);
  context_.outbox->drain();
}

void Pipeline::load(const fieldfold_step& step, const StepActions& due) {
  engine.load(step, due);
  for (Selector& selector : selectors) selector.load(engine.views());
}

void Pipeline::step(const StepRecord& row, const StepActions& due, TimeState& time_state) {
  const int slot = engine.begin_step();
  recorder.record(row);
  for (Selector& selector : selectors) selector.select(row);
  for (std::size_t index = 0; index < due.actions.size(); ++index) {
    Average& average = engine.averages()[index];
    for (const Action& action : due.actions[index]) {
      if (average.apply(action, row.interval, slot)) publish(index);
    }
    if (due.writes && average.claim_unwritten()) publish(index);
    pass_on_warning(average);
  }
  engine.end_step();

  if (due.exchanges) {
    // What was gathered a period ago has long arrived, so the device stays busy while the host takes it.
    recorder.collect(time_state.windows);
    recorder.gather();
    for (Average& average : engine.averages()) average.judge(decided_step(time_state.clock));
    for (Selector& selector : selectors) selector.collect_until(decided_step(time_state.clock));
  }
  if (!due.is_collective() || !context_.outbox) return;
  context_.outbox->exchange();
  if (std::chrono::steady_clock::now() - reported_ >= report_period) write_summary(time_state.clock);
}

void Pipeline::publish(std::size_t average) {
  if (context_.on_result) {
    // The host may read any average, on some ranks only.
    for (Average& each : engine.averages()) each.judge(std::numeric_limits<std::int64_t>::max());
    engine.averages()[average].show();
    context_.devices.outside([&] { context_.on_result(context_.config.averages[average].name); });
    return;
  }
  if (files.empty()) return;
  try {
    files[average]->write(engine.averages()[average]);
  } catch (const kernels::OutOfMemory& error) {
    if (!context_.ranks.alone()) throw;
    context_.outbox->note_loss(error.what());  // The state is sound, so close can still write the rest.
  }
}

void Pipeline::pass_on_warning(Average& average) const {
  if (const std::string warning = average.pop_warning(); !warning.empty()) context_.log.warn(warning);
}

void Pipeline::collect_all(TimeState& time_state) {
  engine.flush();
  recorder.collect(time_state.windows);
  recorder.gather();
  recorder.collect(time_state.windows);
  for (Average& average : engine.averages()) average.judge(time_state.clock.last.count);
  for (Selector& selector : selectors) selector.collect_until(time_state.clock.last.count);
}

void Pipeline::settle(TimeState& time_state) {
  collect_all(time_state);
  if (context_.outbox) context_.outbox->exchange();
}

void Pipeline::drain(TimeState& time_state) {
  collect_all(time_state);
  if (!is_writing_) return;
  write_summary(time_state.clock);
  context_.outbox->drain();
}

void Pipeline::shrink() {
  engine.free_rings();
  snapshots_.free_spares();
}

void Pipeline::inherit(Pipeline& old) {
  engine.inherit(old.engine);
  recorder.resume(old.recorder.histories);
  recorder.detectors = old.recorder.detectors;
  gaps = old.gaps;
  earlier_fingerprints = old.fingerprints();
  is_writing_ = old.is_writing_;
  for (std::size_t i = 0; i < files.size(); ++i) files[i]->written = old.files[i]->written;
  for (std::size_t i = 0; i < selectors.size(); ++i) {
    selectors[i].counts = old.selectors[i].counts;
    if (selectors[i].files) selectors[i].files->next_number = old.selectors[i].files->next_number;
  }
}

bool Pipeline::close(const Clock& clock, bool is_saved) {
  std::vector<std::size_t> due;
  for (std::size_t index = 0; index < closing_.size(); ++index) {
    Average& average = engine.averages()[index];
    if (!average.frames.is_unwritten || closing_[index] || (!is_saved && pane_count(average.config()) > 1)) continue;
    if (average.config().window) average.cut_short();
    closing_[index] = average.stamp();
    due.push_back(index);
  }
  // The summary goes first, since it tells a restart which results only this close has caused.
  write_summary(clock);
  for (const std::size_t average : due) publish(average);
  for (Average& average : engine.averages()) {
    pass_on_warning(average);
    average.return_to_finished();
  }
  show_all();
  if (!is_writing_) return true;
  if (!context_.outbox->drain()) return false;
  write_summary(clock, is_saved && context_.outbox->loss().empty());
  return context_.outbox->drain();
}

void Pipeline::show_all() {
  for (Average& average : engine.averages()) {
    average.show();
    pass_on_warning(average);
  }
  for (Selector& selector : selectors) selector.latest();
}

Fingerprints Pipeline::fingerprints() const {
  Fingerprints all = recorder.fingerprints();
  for (const Selector& selector : selectors) all.push_back(selector.fingerprint());
  for (Fingerprint& print : all) {
    if (print.step > 0) continue;
    const auto earlier = std::ranges::find(earlier_fingerprints, print.name, &Fingerprint::name);
    if (earlier != earlier_fingerprints.end()) print = *earlier;
  }
  std::erase_if(all, [](const Fingerprint& print) { return print.step == 0; });
  return all;
}

std::string Pipeline::find_difference(const fieldfold_step& step, const Fingerprints& expected) {
  if (expected.empty()) return {};
  const auto is_expected = [&](const Fingerprint& print) {
    return std::ranges::count(expected, print.name, &Fingerprint::name) > 0;
  };
  std::vector<char> fields(engine.plan().fields.list.size());
  for (std::size_t i = 0; i < recorder.fingerprints().size(); ++i) {
    if (is_expected(recorder.fingerprints()[i])) fields[recorder.field_of(i)] = 1;
  }
  for (const Selector& selector : selectors) {
    if (!is_expected(selector.fingerprint())) continue;
    for (const int field : selector.fields()) fields[field] = 1;
  }
  engine.probe(step, fields);
  Fingerprints found = recorder.probe();
  for (Selector& selector : selectors) {
    if (is_expected(selector.fingerprint())) found.push_back(selector.probe(engine.views()));
  }
  return context_.ranks.broadcast(first_difference(expected, found));
}

bool Pipeline::has_converged(const Clock& clock) {
  const auto is_bounded = [](const Average& average) { return average.config().converged.has_value(); };
  const auto is_done = [&](const Average& average) {
    return !is_bounded(average) || average.has_converged(decided_step(clock));
  };
  return std::ranges::any_of(engine.averages(), is_bounded) && std::ranges::all_of(engine.averages(), is_done);
}

void Pipeline::write_summary(const Clock& clock, bool closed) {
  reported_ = std::chrono::steady_clock::now();
  if (!is_writing_ || !context_.ranks.is_root()) return;
  recorder.write_rows();
  output::Summary summary{clock.begin, clock.last.end, clock.last.count, closed, has_converged(clock)};
  for (const Average& average : engine.averages()) {
    const input::Average& config = average.config();
    const std::optional<output::Stamp>& closing = closing_[summary.averages.size()];
    summary.averages.push_back(
        {config.name, config.fields, config.statistics, closing ? closing : average.stamp(), closing.has_value(),
         config.converged ? std::optional(average.has_converged(decided_step(clock))) : std::nullopt});
  }
  for (std::size_t column = 0; column < recorder.columns().size(); ++column)
    summary.diagnostics.push_back(recorder.summary(column));
  for (const Selector& selector : selectors) {
    const auto& [name, matched, kept, dropped] = selector.counts;
    summary.selections.push_back({name, matched, kept, dropped});
  }
  summary.gaps = gaps;
  const output::Path& directory = context_.outbox->directory();
  auto write = [directory, summary = std::move(summary)] { output::write_summary(directory, summary); };
  context_.outbox->submit({.series = "summary", .run = std::move(write), .supersedes = true},
                          {directory / output::summary_file});
}

}  // namespace fieldfold::plugin
