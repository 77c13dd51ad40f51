#include "plugin/averager.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "input/input.hpp"
#include "plugin/base/named.hpp"
#include "plugin/base/node.hpp"
#include "plugin/base/sized.hpp"
#include "plugin/fold/moved_planes.hpp"
#include "plugin/plan/explain.hpp"
#include "plugin/plan/vocabulary.hpp"
#include "plugin/results/result_reader.hpp"

namespace fieldfold::plugin {
namespace {

Context make_context(const fieldfold_options& options) {
  const fieldfold_ranks ranks = options.ranks != nullptr ? copy_in(options.ranks, "`ranks`") : fieldfold_ranks{};
  if (options.steps < FIELDFOLD_LIVE || options.steps > FIELDFOLD_SAVED_CONTINUED) {
    refuse("`steps` has the unknown value {}", options.steps);
  }
  return {.ranks = Ranks(ranks), .log = Log(options, ranks.rank == 0), .steps = options.steps};
}

/// Reads the root's configuration, so that all ranks do the same.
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
  if (const int position = position_named(items, name); position >= 0) return position;
  std::vector<std::string> names(items.size());
  std::ranges::transform(items, names.begin(), &Item::name);
  refuse("there is no {} '{}'{}", kind, name, input::suggest(name, names));
}

}  // namespace

Averager::Averager(const fieldfold_options& options) : context_(make_context(options)) {
  try {
    context_.ranks.together([&] {
      context_.config = read_config(options, context_.ranks);
      context_.devices.start_cpu(share_of_cores(context_.ranks));
      if (!config().output.enabled) return;
      const output::Path base = options.base_directory != nullptr ? options.base_directory : "";
      directory_ = context_.ranks.broadcast(std::filesystem::absolute(base / config().output.directory).string());
      if (options.dry_run != 0) return;
      context_.outbox = std::make_unique<Outbox>(directory_, config(), context_.ranks, context_.deferred);
    });
  } catch (const Error& error) {
    // A failed `create` leaves no averager that only closes, so the status may tell the cause.
    throw Error(context_.ranks.stopped() ? context_.ranks.cause() : error.status, error.what());
  }
  if (options.on_result == nullptr) return;
  context_.on_result = [this, call = options.on_result, solver = options.context](const std::string& average) {
    is_in_callback_ = true;
    call(solver, average.c_str());
    is_in_callback_ = false;
  };
}

bool Averager::is_tied_to_process() const {
  return (context_.outbox && !is_finished_) || context_.devices.has(MemorySpace::device) || !context_.ranks.alone();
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
  if (context_.outbox && !context_.outbox->loss().empty()) {
    fail(FIELDFOLD_ERROR_FILE, "the averager only closes now, after this failure: {}", context_.outbox->loss());
  }
}

void Averager::name_call(Call call, const Clock& clock) {
  context_.ranks.set_call(static_cast<std::uint64_t>(clock.last.count) << 2 | static_cast<std::uint64_t>(call));
}

template <class Work>
void Averager::together(Call call, Work work, Devices::Stream stream) {
  name_call(call, time_.clock);
  context_.ranks.together([&] {
    const Devices::Scope scope(context_.devices, stream);
    work();
  });
}

void Averager::set_grid(const fieldfold_grid& grid) {
  require_open();
  if (pipeline_) refuse("the grid is set before the first step");
  mesh_ = read_mesh(grid);
}

void Averager::declare(const fieldfold_field& field) {
  require_open();
  if (field.name == nullptr) refuse("the field has no name");
  if (pipeline_) refuse("{} must be declared before the first step", field.name);
  declarations_[field.name] = read_declaration(field);
}

bool Averager::needs(const fieldfold_step& step, const std::string& field) {
  require_open();
  check_clock(step);
  if (!pipeline_ || (step.flags & FIELDFOLD_STEP_MOVED) != 0)
    return std::ranges::count(input_names(config()), field) > 0;
  const int index = pipeline_->plan().inputs.find(field);
  if (restart_.is_replaying()) return index >= 0 && restart_.is_decisive(step);
  trial_ = time_;
  trial_.advance(config(), step, due_);
  return index >= 0 && (due_.repeats || pipeline_->needs(due_, index));
}

void Averager::lend(fieldfold_array& array, void* stream) {
  require_open();
  if (array.name == nullptr) refuse("the array to lend has no name");
  if (array.memory != FIELDFOLD_HOST && array.memory != FIELDFOLD_CUDA)
    refuse("{} can be lent in host or CUDA memory", array.name);
  const MemorySpace space = read_space(array.memory, array.name);
  const Devices::Scope scope(context_.devices, stream);
  if (space == MemorySpace::device) context_.devices.start_device();
  const auto declared = declarations_.find(array.name);
  const int field = pipeline_ ? pipeline_->plan().inputs.find(array.name) : -1;
  loans_.lend(array, declared != declarations_.end() ? declared->second.components : 1, context_.devices.backend(space),
              field >= 0 ? pipeline_->loan_count(field) : slot_count(Intake::lent, 1));
  if (pipeline_ && pipeline_->refers_to(array.data)) pipeline_->flush();
}

void Averager::step(const fieldfold_step& step) {
  require_open();
  check_clock(step);
  bool is_new = true;
  if (!pipeline_) {
    is_new = begin(step);
  } else if ((step.flags & FIELDFOLD_STEP_MOVED) != 0) {
    move_boxes(step);
  }
  if (restart_.is_replaying()) is_new = follow_replay(step);

  bool is_accepted = false;
  if (is_new) {
    trial_ = time_;
    trial_.advance(config(), step, due_);
    is_accepted = due_.interval.has_value();
    if (is_accepted) {
      accept(step);
    } else if (due_.repeats) {
      check_repeat(step);
    } else {
      std::swap(time_, trial_);
    }
  }
  context_.devices.count_step(is_accepted);
  context_.deferred.raise();
}

Inputs Averager::survey(std::shared_ptr<const Mesh> mesh, const fieldfold_step& step) {
  Inputs inputs = declared_inputs(config(), std::move(mesh), declarations_);
  survey_arrays(inputs, config(), declarations_, step, context_.devices, context_.ranks);
  return inputs;
}

bool Averager::begin(const fieldfold_step& step) {
  FirstStep first_step{step, !time_.clock.is_set};
  Clock clock = time_.clock;
  if (const std::optional<Interval> interval = clock.advance(step)) {
    first_step.step.dt = interval->length;
    first_step.step.flags &= ~std::uint64_t{FIELDFOLD_STEP_NO_DT};
  }
  std::optional<TimeState> before;
  if (clock.last.count > 0 || (first_step.is_first_call && !has_dt(step))) {
    together(Call::step, [&] { before = restart_.decide(first_step, time_); });
  }
  if (!before) {
    time_.clock = clock;
    return false;
  }

  // All that refuses the step comes before any file is touched.
  trial_ = *before;
  if (!restart_.has_the_step()) trial_.advance(config(), step, due_);
  restart_.check_sampling(trial_.clock.last);

  // A step that the checkpoint already has still shows the fields, so that the saved results can be read.
  std::unique_ptr<Pipeline> pipeline;
  const auto build = [&] {
    if (mesh_) mesh_->join(context_.ranks);
    pipeline = std::make_unique<Pipeline>(context_, loans_, survey(mesh_, step), step);
    pipeline->allocate_rings();
    restart_.carry_out(*pipeline, trial_.clock);
  };
  together(Call::step, build, step.stream);
  pipeline_ = std::move(pipeline);
  time_ = std::move(*before);
  time_.windows.resize(config().averages.size());
  timer_ = CheckpointTimer(config().checkpoint, pipeline_->budget().state);
  began_ = std::chrono::steady_clock::now();
  announce();
  return !restart_.has_the_step();
}

void Averager::announce() const {
  for (const std::string& line : explain_config(config(), context_.outbox ? directory_ : "")) context_.log.info(line);
  const MemorySpace space = std::ranges::max(pipeline_->plan().fields, {}, &Field::space).space;
  context_.log.info(
      fmt::format("on {}{}, with {}", context_.devices.backend(space).name(),
                  context_.ranks.alone() ? "" : fmt::format(" (the first of {} ranks)", context_.ranks.count()),
                  explain_budget(pipeline_->budget())));
}

bool Averager::follow_replay(const fieldfold_step& step) {
  bool is_new = false;
  if (restart_.is_decisive(step)) {
    together(
        Call::step, [&] { is_new = restart_.follow(step, *pipeline_, time_); }, step.stream);
  } else {
    restart_.pass_over(step);
  }
  return is_new;
}

void Averager::move_boxes(const fieldfold_step& step) {
  // A step that the clock refuses must change nothing.
  if (!restart_.is_replaying()) TimeState(time_).advance(config(), step, due_);
  const auto move = [&] {
    const Inputs& old = pipeline_->plan().inputs;
    Inputs inputs = survey(old.mesh, step);
    for (std::size_t i = 0; i < old.list.size(); ++i) {
      const Input& now = inputs.list[i];
      if (now.type == old.list[i].type) continue;
      refuse("{} has changed its type from {} to {}", now.name, name_of(old.list[i].type), name_of(now.type));
    }
    pipeline_->drain(time_);
    pipeline_->shrink();
    auto pipeline = std::make_unique<Pipeline>(context_, loans_, std::move(inputs), step, pipeline_->budget().state);
    pipeline->restore(pipeline_->save(time_), [&](const Average& average, std::size_t position) {
      return moved_planes(pipeline_->averages()[position], average, context_.ranks);
    });
    pipeline_ = std::move(pipeline);
    pipeline_->allocate_rings();
  };
  together(Call::step, move, step.stream);
}

void Averager::check_repeat(const fieldfold_step& step) {
  std::string difference;
  const auto compare = [&] {
    pipeline_->settle(time_);
    Fingerprints latest = context_.ranks.broadcast(pipeline_->fingerprints());
    std::erase_if(latest, [&](const Fingerprint& print) {
      return print.step != time_.clock.last.count || print.mark.time != time_.clock.latest.time;
    });
    difference = pipeline_->find_difference(step, latest);
  };
  together(Call::step, compare, step.stream);
  is_settled_ = true;
  if (difference.empty()) return;
  refuse(
      "time {} has come again, but {} differs. Call `step` only for steps that the solver has accepted. If its clock "
      "is too coarse to tell the steps apart, give their dt and their numbers",
      step.time, difference);
}

void Averager::check_loans(const fieldfold_step& step) {
  const std::optional<fieldfold_array> reused = loans_.find_reused(step);
  if (!reused) return;
  const std::string mistake =
      fmt::format("{} is in a lent buffer that an earlier step has had: call `lend` for each step", reused->name);
  // The solver has overwritten a sample that is not in the averages yet, and nothing can bring that back.
  if (context_.ranks.alone() && pipeline_->refers_to(reused->data)) {
    breakdown_ = mistake;
    refuse("{}. That step's values were still needed, so the averager only closes now", mistake);
  }
  refuse("{}", mistake);
}

void Averager::accept(const fieldfold_step& step) {
  Ranks& ranks = context_.ranks;
  std::optional<Devices::Scope> scope;
  ranks.attempt([&] {
    check_loans(step);
    scope.emplace(context_.devices, step.stream);
    pipeline_->load(step, due_);
  });

  // From here on the step counts. A rank that has failed keeps the clock, so that it comes to the next exchange.
  std::swap(time_, trial_);
  is_settled_ = false;
  name_call(Call::step, time_.clock);
  const StepRecord accepted{*due_.interval, is_numbered(step) ? step.number : due_.interval->count, time_.clock.latest};
  try {
    ranks.attempt([&] {
      loans_.end_loans(step);
      pipeline_->step(accepted, due_, time_);
      if (due_.checkpoints) save();
      if (due_.exchanges && context_.outbox) save_by_the_clock();
    });
  } catch (const std::exception& error) {
    breakdown_ = error.what();
    throw;
  }
  if (due_.is_collective()) ranks.agree();
}

void Averager::settle() {
  if (is_in_callback_) return;
  require_sound();
  if (!pipeline_) fail(FIELDFOLD_ERROR_NO_RESULT, "there are no samples yet: no step has advanced the clock");
  if (!is_settled_) together(Call::query, [&] { pipeline_->settle(time_); });
  is_settled_ = true;
  context_.deferred.raise();
}

Average& Averager::shown_average(const fieldfold_result& request) {
  if (request.average == nullptr || request.field == nullptr || request.statistic == nullptr) {
    refuse("a result is named by its average, its field and its statistic");
  }
  const std::size_t index = index_named(config().averages, request.average, "average");
  find_result(config().averages[index], request);
  settle();
  Average& average = pipeline_->average(index);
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
  ResultReader(pipeline_->plan(), average, result).describe(result);
}

void Averager::read(const fieldfold_result& result, const fieldfold_array& into, void* stream) {
  const Average& average = shown_average(result);
  const Devices::Scope scope(context_.devices, into.memory == FIELDFOLD_CUDA ? Devices::Stream(stream) : std::nullopt);
  ResultReader(pipeline_->plan(), average, result).read(into, context_.devices);
}

const DiagnosticsRecorder& Averager::diagnostics() {
  if (is_in_callback_) refuse("`on_result` may only read results");
  settle();
  return pipeline_->diagnostics();
}

Selector& Averager::selection(const std::string& name) {
  if (is_in_callback_) refuse("`on_result` may only read results");
  const std::size_t index = index_named(config().selections, name, "selection");
  settle();
  Selector& selector = pipeline_->selector(index);
  if (!selector.has_latest()) together(Call::query, [&] { selector.latest(); });
  return selector;
}

std::string Averager::explain(kernels::Type type) const {
  std::vector<std::string> lines = explain_config(config(), directory_);
  if (pipeline_) {
    lines.push_back("it takes " + explain_budget(pipeline_->budget()));
  } else if (mesh_) {
    const Budget budget = estimate_budget(config(), declared_inputs(config(), mesh_, declarations_), type);
    lines.push_back(fmt::format("{} fields take {}", name_of(type), explain_budget(budget)));
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

bool Averager::save(bool is_automatic, std::span<const output::Path> kept_for) {
  pipeline_->drain(time_);
  is_settled_ = true;
  // A first step that was refused for lack of memory has left nothing to save.
  if (!context_.outbox || !config().checkpoint.enabled || time_.clock.last.count == 0) return true;
  // A run that resumed from it would never write those results.
  const std::string failure =
      context_.outbox->has_all_results()
          ? checkpoints_.write(pipeline_->save(time_), pipeline_->averages(), is_automatic, kept_for)
          : "a result before it is missing";
  if (failure.empty()) return true;
  const std::string text = "the checkpoint was not written: " + failure;
  if (is_automatic) {
    context_.log.warn(text);
  } else {
    context_.deferred.add(FIELDFOLD_ERROR_FILE, text);
  }
  return false;
}

double Averager::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
}

void Averager::save_by_the_clock() {
  if (!timer_.is_running()) return;
  const double began = seconds();
  if (!context_.ranks.broadcast(timer_.is_due(began))) return;
  save(timer_.is_automatic());
  timer_.note(began, seconds());
}

void Averager::checkpoint(std::span<const output::Path> kept_for) {
  require_open();
  timer_.yield_to_solver();
  if (pipeline_ && !restart_.is_replaying()) together(Call::checkpoint, [&] { save(false, kept_for); });
  context_.deferred.raise();
}

bool Averager::finish() {
  if (restart_.is_replaying()) {
    context_.log.warn("this run has ended within its replay: nothing is written, and the results are the saved run's");
    pipeline_->show_all();
    return true;
  }
  if (context_.outbox && context_.outbox->is_released()) {
    context_.outbox->reclaim();
    context_.ranks.agree();
  }
  // Once a result is lost no checkpoint will ever be written, so nothing waits for one.
  if (!is_saved_for_good_) is_saved_for_good_ = save() || !context_.outbox->loss().empty();
  return pipeline_->close(time_.clock, is_saved_for_good_) && is_saved_for_good_;
}

void Averager::close() {
  if (is_in_callback_) refuse("`on_result` may only read results");
  if (is_finished_) return;
  if (std::exchange(is_closed_, true)) require_sound();  // Only a failure to write can be mended by closing again.
  // The directory is given up even if files are left to write, since the solver may never close again.
  const auto release = [&] {
    if (context_.outbox) context_.outbox->release();
  };
  try {
    if (pipeline_ && !context_.ranks.stopped() && breakdown_.empty()) {
      together(Call::close, [&] { is_finished_ = finish(); });
    } else {
      if (pipeline_) context_.log.warn("closing after a failure: the steps since the last checkpoint are not saved");
      is_finished_ = true;
    }
  } catch (const std::exception& error) {
    breakdown_ = error.what();
    release();
    throw;
  }
  release();
  context_.deferred.raise();
}

}  // namespace fieldfold::plugin
