#include "plugin/averager.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "input/input.hpp"
#include "plugin/explain.hpp"
#include "plugin/reading.hpp"
#include "plugin/sized.hpp"
#include "plugin/vocabulary.hpp"

namespace fieldfold::plugin {
namespace {

Context make_context(const fieldfold_options& options) {
  const fieldfold_ranks ranks = options.ranks != nullptr ? copy_in(options.ranks, "`ranks`") : fieldfold_ranks{};
  return {.ranks = Ranks(ranks), .log = Log(options, ranks.rank == 0)};
}

/// The root's, so that all ranks do the same.
input::Config read_config(const fieldfold_options& options, Ranks& ranks) {
  if (options.config_path == nullptr && options.config_text == nullptr) refuse("give `config_path` or `config_text`");
  std::string text;
  if (ranks.is_root())
    text = options.config_text != nullptr ? options.config_text : input::read_file(options.config_path);
  return input::parse(ranks.broadcast(text), options.config_path != nullptr ? options.config_path : "<text>",
                      vocabulary());
}

template <class Item>
std::size_t index_named(const std::vector<Item>& items, const std::string& name, std::string_view kind) {
  std::vector<std::string> names(items.size());
  std::ranges::transform(items, names.begin(), &Item::name);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) refuse("there is no {} '{}'{}", kind, name, input::suggest(name, names));
  return found - names.begin();
}

void check_request(const input::Average& average, const fieldfold_result& request) {
  std::vector<std::string> fields;
  std::vector<std::string> statistics;
  for (const auto& [field, statistic] : result_names(average)) {
    if (fields.empty() || fields.back() != field) fields.push_back(field);
    if (field == request.field) statistics.push_back(statistic);
  }
  if (statistics.empty()) {
    refuse("the average '{}' has no field '{}'{}", average.name, request.field, input::suggest(request.field, fields));
  }
  if (std::ranges::count(statistics, request.statistic) == 0) {
    refuse("the average '{}' has no statistic '{}' of {}{}", average.name, request.statistic, request.field,
           input::suggest(request.statistic, statistics));
  }
  if (request.bin < 0 || request.bin >= bin_count(average)) {
    refuse("the average '{}' has no bin {}; it has {}", average.name, request.bin,
           average.phase ? average.phase->bins : 0);
  }
}

}  // namespace

Averager::Averager(const fieldfold_options& options) : context_(make_context(options)) {
  try {
    context_.ranks.together([&] {
      context_.config = read_config(options, context_.ranks);
      if (!config().output.enabled) return;
      const output::Path base = options.base_directory != nullptr ? options.base_directory : "";
      directory_ = context_.ranks.broadcast(std::filesystem::absolute(base / config().output.directory).string());
      if (options.dry_run != 0) return;
      context_.outbox = std::make_unique<Outbox>(directory_, config().output, context_.ranks, context_.problems);
    });
  } catch (const Error& error) {
    // No averager is left that only closes, so the status may tell the cause.
    throw Error(context_.ranks.stopped() ? context_.ranks.cause() : error.status, error.what());
  }
  if (options.on_result == nullptr) return;
  context_.on_result = [this, call = options.on_result, host = options.context](const std::string& average) {
    is_in_callback_ = true;
    call(host, average.c_str());
    is_in_callback_ = false;
  };
}

Averager::~Averager() { context_.outbox.reset(); }  // Its jobs refer to the run.

bool Averager::is_tied_to_process() const {
  return context_.outbox || context_.devices.has_device() || !context_.ranks.alone();
}

void Averager::require_sound() const {
  if (context_.ranks.stopped()) {
    fail(FIELDFOLD_ERROR_RANK, "the averager only closes now, after this failure: {}", context_.ranks.failure());
  }
  if (!breakdown_.empty()) refuse("the averager only closes now, after this failure: {}", breakdown_);
}

void Averager::require_open() const {
  if (is_in_callback_) refuse("`on_result` may only read results");
  if (is_closed_) refuse("the averager is closed");
  require_sound();
}

void Averager::name_call(Call call, const Clock& clock) {
  context_.ranks.set_call(static_cast<std::uint64_t>(clock.last.count) << 2 | static_cast<std::uint64_t>(call));
}

template <class Work>
void Averager::together(Call call, Work work) {
  name_call(call, timetable_.clock);
  context_.ranks.together([&] {
    const Devices::Scope scope(context_.devices, std::nullopt);
    work();
  });
}

void Averager::set_grid(const fieldfold_grid& grid) {
  require_open();
  if (run_) refuse("the grid is set before the first step");
  grid_ = read_grid(grid);
}

void Averager::declare(const fieldfold_field& field) {
  require_open();
  if (field.name == nullptr) refuse("the field has no name");
  if (run_) refuse("{} must be declared before the first step", field.name);
  declarations_[field.name] = read_declaration(field);
}

bool Averager::needs(const fieldfold_step& step, const std::string& field) {
  require_open();
  check_clock(step);
  if (!run_ || (step.flags & FIELDFOLD_STEP_MOVED) != 0) return std::ranges::count(field_names(config()), field) > 0;
  const int index = run_->engine.plan().fields.find(field);
  trial_ = timetable_;
  trial_.advance(config(), step, agenda_);
  return index >= 0 && run_->engine.needs(agenda_, index);
}

void Averager::lend(fieldfold_array& array, void* stream) {
  require_open();
  if (array.name == nullptr) refuse("the array to lend has no name");
  if (array.memory != FIELDFOLD_HOST && array.memory != FIELDFOLD_CUDA)
    refuse("{} can be lent in host or CUDA memory", array.name);
  const Devices::Scope scope(context_.devices, stream);
  if (array.memory == FIELDFOLD_CUDA) context_.devices.use_current_device();
  const auto declared = declarations_.find(array.name);
  const int field = run_ ? run_->engine.plan().fields.find(array.name) : -1;
  context_.loans.lend(array, declared != declarations_.end() ? declared->second.components : 1,
                      context_.devices.backend(array.memory == FIELDFOLD_CUDA),
                      field >= 0 ? run_->engine.loan_count(field) : slot_count(Path::lent, 1));
  if (run_) run_->engine.release(static_cast<const std::byte*>(array.data));
}

void Averager::step(const fieldfold_step& step) {
  require_open();
  check_clock(step);
  if (run_) {
    trial_ = timetable_;
    trial_.advance(config(), step, agenda_);
    if ((step.flags & FIELDFOLD_STEP_MOVED) != 0) move_boxes(step);
  } else {
    begin(step);
  }
  if (agenda_.interval) {
    take(step);
  } else {
    std::swap(timetable_, trial_);
  }
  context_.devices.count_step(agenda_.interval.has_value());
  context_.problems.raise();
}

void Averager::begin(const fieldfold_step& step) {
  if (!timetable_.clock.is_set) together(Call::step, [&] { start_ = decide_start(context_, step); });
  trial_ = timetable_.clock.is_set ? timetable_ : start_.timetable;
  trial_.advance(config(), step, agenda_);
  // A step that the checkpoint already has still shows the fields, so that the saved results can be read.
  if (!agenda_.interval && !(start_.resumed && (!has_dt(step) || step.dt > 0))) return;

  std::unique_ptr<Run> run;
  name_call(Call::step, timetable_.clock);
  context_.ranks.together([&] {
    const Devices::Scope scope(context_.devices, step.stream);
    Fields fields = declared_fields(config(), grid_, declarations_);
    survey_arrays(fields, config(), declarations_, step, context_.devices, context_.ranks);
    run = std::make_unique<Run>(context_, std::move(fields), step);
    carry_out(start_, agenda_.interval, context_, *run);
  });
  run_ = std::move(run);
  last_checkpoint_ = std::exchange(start_.resumed, std::nullopt);
  timetable_ = timetable_.clock.is_set ? timetable_ : start_.timetable;

  for (const std::string& line : explain_config(config(), context_.outbox ? directory_ : "")) context_.log.info(line);
  const bool on_device = std::ranges::any_of(run_->engine.plan().fields.list, &Field::on_device);
  context_.log.info(
      fmt::format("on {}{}, with {}", context_.devices.backend(on_device).name(),
                  context_.ranks.alone() ? "" : fmt::format(" (the first of {} ranks)", context_.ranks.count()),
                  explain_budget(run_->engine.budget())));
}

void Averager::move_boxes(const fieldfold_step& step) {
  std::unique_ptr<Run> run;
  name_call(Call::step, timetable_.clock);
  context_.ranks.together([&] {
    const Devices::Scope scope(context_.devices, step.stream);
    const Fields& old = run_->engine.plan().fields;
    Fields fields = declared_fields(config(), old.grid, declarations_);
    survey_arrays(fields, config(), declarations_, step, context_.devices, context_.ranks);
    for (std::size_t i = 0; i < old.list.size(); ++i) {
      const Field& now = fields.list[i];
      if (now.type == old.list[i].type) continue;
      refuse("{} has changed its type from {} to {}", now.name, name_of(old.list[i].type), name_of(now.type));
    }
    run_->drain(timetable_);
    run = std::make_unique<Run>(context_, std::move(fields), step);
    run->inherit(*run_);
  });
  run_ = std::move(run);
  trial_ = timetable_;  // Draining may have decided a steady start.
  trial_.advance(config(), step, agenda_);
}

void Averager::take(const fieldfold_step& step) {
  Ranks& ranks = context_.ranks;
  std::optional<Devices::Scope> scope;
  ranks.attempt([&] {
    scope.emplace(context_.devices, step.stream);
    run_->load(step, agenda_);
  });

  // From here on the step counts. A rank that has failed keeps the clock, so that it comes to the next exchange.
  std::swap(timetable_, trial_);
  is_settled_ = false;
  name_call(Call::step, timetable_.clock);
  const bool is_numbered = step.number != 0 || (step.flags & FIELDFOLD_STEP_NUMBERED) != 0;
  try {
    ranks.attempt([&] {
      run_->step({*agenda_.interval, is_numbered ? step.number : agenda_.interval->count}, agenda_, timetable_);
      if (agenda_.checkpoints) save();
    });
  } catch (const std::exception& error) {
    breakdown_ = error.what();
    throw;
  }
  if (agenda_.is_collective()) ranks.agree();
}

void Averager::settle() {
  if (is_in_callback_) return;
  require_sound();
  if (!run_) fail(FIELDFOLD_ERROR_NO_RESULT, "there are no samples yet: no step has advanced the clock");
  if (!is_settled_) together(Call::query, [&] { run_->settle(timetable_); });
  is_settled_ = true;
  context_.problems.raise();
}

Average& Averager::shown_average(const fieldfold_result& request) {
  if (request.average == nullptr || request.field == nullptr || request.statistic == nullptr) {
    refuse("a result is named by its average, its field and its statistic");
  }
  const std::size_t index = index_named(config().averages, request.average, "average");
  check_request(config().averages[index], request);
  settle();
  Average& average = run_->engine.averages()[index];
  if (is_in_callback_) {
    const Devices::Scope scope(context_.devices, std::nullopt);
    average.show();
  } else if (!average.is_shown()) {
    together(Call::query, [&] { average.show(); });
  }
  return average;
}

void Averager::describe(fieldfold_result& result) {
  const Average& average = shown_average(result);
  Reading(run_->engine.plan(), average, result).describe(result);
}

void Averager::read(const fieldfold_result& result, const fieldfold_array& into, void* stream) {
  const Average& average = shown_average(result);
  const Devices::Scope scope(context_.devices, into.memory == FIELDFOLD_CUDA ? Devices::Stream(stream) : std::nullopt);
  Reading(run_->engine.plan(), average, result).read(into, context_.devices);
}

const Monitor& Averager::diagnostics() {
  if (is_in_callback_) refuse("`on_result` may only read results");
  settle();
  return run_->monitor;
}

Selector& Averager::selection(const std::string& name) {
  if (is_in_callback_) refuse("`on_result` may only read results");
  const std::size_t index = index_named(config().selections, name, "selection");
  settle();
  Selector& selector = run_->selectors[index];
  if (!selector.has_latest()) together(Call::query, [&] { selector.latest(); });
  return selector;
}

std::string Averager::explain(kernels::Type type) const {
  std::vector<std::string> lines = explain_config(config(), directory_);
  if (run_) {
    lines.push_back("it takes " + explain_budget(run_->engine.budget()));
  } else if (grid_.dimensions > 0) {
    const Budget budget = estimate_budget(config(), declared_fields(config(), grid_, declarations_), type);
    lines.push_back(fmt::format("{} fields take {}", name_of(type), explain_budget(budget)));
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

void Averager::save() {
  run_->drain(timetable_);
  is_settled_ = true;
  if (!context_.outbox || !config().checkpoint.enabled) return;
  if (last_checkpoint_ && last_checkpoint_->manifest.clock.last.count == timetable_.clock.last.count) return;
  if (auto written = write_checkpoint(context_, *run_, timetable_, last_checkpoint_))
    last_checkpoint_ = std::move(written);
}

void Averager::checkpoint() {
  require_open();
  if (run_) together(Call::checkpoint, [&] { save(); });
  context_.problems.raise();
}

void Averager::close() {
  if (is_in_callback_) refuse("`on_result` may only read results");
  if (std::exchange(is_closed_, true)) return;
  try {
    if (run_ && !context_.ranks.stopped() && breakdown_.empty()) {
      together(Call::close, [&] {
        save();
        run_->close(timetable_);
      });
    }
  } catch (...) {
    context_.outbox.reset();
    throw;
  }
  context_.outbox.reset();
  context_.problems.raise();
}

}  // namespace fieldfold::plugin
