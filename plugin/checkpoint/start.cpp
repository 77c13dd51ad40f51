#include "plugin/checkpoint/start.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <span>

#include "plugin/base/error.hpp"

namespace fieldfold::plugin {
namespace {

using input::Resume;
using Kind = Start::Kind;

/// A first call without dt stands for the time since a checkpoint that is at most so many steps before it.
constexpr double most_steps_behind = 10;

Place place_of(double offset, double step_before, double step_after) {
  if (offset <= -step_before / 2) return Place::before;
  return offset >= step_after / 2 ? Place::after : Place::at;
}

double began(const FirstStep& first_step) {
  return first_step.step.time - (has_dt(first_step.step) ? first_step.step.dt : 0);
}

/// A first call without dt only sets the clock, so the first interval begins where that call ends.
Place first_step_against(const Clock& clock, const Mark& mark, const FirstStep& first_step) {
  return (has_dt(first_step.step) ? beginning_against : end_against)(clock, mark, first_step.step);
}

bool is_rerun(const Clock& saved, const FirstStep& first_step) {
  // The tolerance is half of the shorter step, or a long first step would take the end of a short run for its
  // beginning.
  const double dt = has_dt(first_step.step) ? first_step.step.dt : saved.origin.length;
  const double offset = saved.time_since(saved.origin, first_step.step) - (has_dt(first_step.step) ? dt : 0);
  return offset < std::min(dt, saved.origin.length) / 2;
}

bool is_repeat(const Clock& saved, const FirstStep& first_step) {
  return first_step.is_first_call && end_against(saved, saved.latest, first_step.step) == Place::at;
}

/// Whether the first interval begins at the checkpoint.
bool follows(const Clock& saved, const FirstStep& first_step) {
  const fieldfold_step& step = first_step.step;
  if (has_dt(step)) return beginning_against(saved, saved.latest, step) == Place::at;
  if (end_against(saved, saved.latest, step) != Place::after) return false;
  // A solver may have cut the last step short, to end at a time of its choice.
  const double usual = std::max(saved.last.length, saved.usual_step());
  return step.time - saved.latest.time <= most_steps_behind * usual * (1 + edge_tolerance);
}

/// The checkpoint that the first interval begins at, or else the one whose step the call repeats.
std::optional<Start> find_match(std::span<const Listing> listed, const FirstStep& first_step) {
  std::optional<Start> repeated;
  std::optional<Start> followed;
  double nearest = HUGE_VAL;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const Clock& saved = listed[i].clock;
    if (is_repeat(saved, first_step)) repeated = {Kind::repeat, i};
    const double distance =
        std::abs(saved.time_since(saved.latest, first_step.step) - (first_step.step.time - began(first_step)));
    if (!follows(saved, first_step) || distance > nearest) continue;
    followed = {Kind::resume, i};
    nearest = distance;
  }
  return followed && (has_dt(first_step.step) || !repeated) ? followed : repeated;
}

void refuse_live_state(const Catalogue& catalogue, bool continues) {
  for (const Listing& each : catalogue.kept) {
    if (each.steps == Heading::saved || (each.steps.empty() && continues)) continue;
    fail(FIELDFOLD_ERROR_CHECKPOINT,
         "{} {} the state of a live run, which an average of saved steps must not alter. Give this one an "
         "`output.directory` of its own",
         each.path, each.steps.empty() ? "may be" : "is");
  }
}

/// Whether the last run is known to have come to where this one begins, within half of that clock's last step.
bool was_reached(const Catalogue& catalogue, const Clock& clock, const FirstStep& first_step) {
  return began(first_step) <= catalogue.last_run.value_or(output::RunExtent{}).time + clock.last.length / 2;
}

/// A job that was started from the beginning by mistake, and stopped, has moved the real run's checkpoints aside.
void refuse_replaced_run(const Catalogue& catalogue, const FirstStep& first_step) {
  const std::optional<Start> match = find_match(catalogue.replaced, first_step);
  if (!match) return;
  const Listing& left = catalogue.replaced[match->checkpoint];
  if (left.steps == Heading::saved || was_reached(catalogue, left.clock, first_step)) return;
  refuse_start(
      catalogue,
      fmt::format("this run begins at {}, at time {}. A rerun has replaced that run, and is not known to have "
                  "come so far. To go on with the replaced run, make a copy of {} the `output.directory`",
                  left.path, left.clock.time, std::filesystem::path(left.path).parent_path().parent_path().string()));
}

Start decide_latest(const Catalogue& catalogue, const FirstStep& first_step) {
  const std::size_t newest = catalogue.kept.size() - 1;
  if (const auto match = find_match(std::span(catalogue.kept).last(1), first_step)) return {match->kind, newest};
  const Clock& saved = catalogue.kept.back().clock;
  return {first_step_against(saved, saved.latest, first_step) == Place::after ? Kind::gap : Kind::replay, newest};
}

}  // namespace

Place end_against(const Clock& clock, const Mark& mark, const fieldfold_step& step) {
  const double length = has_dt(step) ? std::min(step.dt, mark.length) : mark.length;
  return place_of(clock.time_since(mark, step), length, length);
}

Place beginning_against(const Clock& clock, const Mark& mark, const fieldfold_step& step) {
  const double offset = clock.time_since(mark, step) - step.dt;
  // A short step may lie in between, which only the numbers can tell.
  const bool has_skipped = is_numbered(step) && mark.is_numbered && clock.beginning_of(step).number > mark.number;
  // On either side it is the step that would be wrongly kept or lost that counts.
  return place_of(offset, mark.length, has_skipped ? edge_tolerance * step.dt : step.dt);
}

Start decide_start(const Catalogue& catalogue, const FirstStep& first_step, Resume resume, std::int32_t steps) {
  const std::vector<Listing>& kept = catalogue.kept;
  if (steps != FIELDFOLD_LIVE) {
    const bool continues =
        resume == Resume::latest || (resume == Resume::matching && steps == FIELDFOLD_SAVED_CONTINUED);
    refuse_live_state(catalogue, continues);
    if (!continues) return {Kind::foreign};
  } else if (!kept.empty() && kept.back().steps == Heading::saved) {
    return {Kind::foreign};
  }
  if (resume == Resume::never) return {Kind::fresh};
  if (kept.empty()) {
    if (steps == FIELDFOLD_LIVE && resume == Resume::matching) refuse_replaced_run(catalogue, first_step);
    if (catalogue.damaged.empty()) return {Kind::fresh};
    fail(FIELDFOLD_ERROR_CHECKPOINT, "{}there is no other. To start afresh, set `checkpoint: {{resume: false}}`",
         catalogue.damage);
  }
  if (resume == Resume::latest) return decide_latest(catalogue, first_step);

  if (is_rerun(kept.back().clock, first_step)) return {Kind::rerun};
  if (const auto match = find_match(kept, first_step)) return *match;
  if (const auto match = find_match(catalogue.abandoned, first_step)) {
    const Listing& left = catalogue.abandoned[match->checkpoint];
    refuse_start(catalogue, fmt::format("this run begins at {}, at time {}. A rollback has abandoned that checkpoint, "
                                        "so the solver may be on the abandoned branch",
                                        left.path, left.clock.time));
  }
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (first_step_against(kept[i].clock, kept[i].clock.latest, first_step) == Place::before) return {Kind::replay, i};
  }

  const Start gap{Kind::gap, kept.size() - 1};
  if (steps != FIELDFOLD_LIVE) return gap;
  refuse_replaced_run(catalogue, first_step);
  const std::optional<output::RunExtent>& last = catalogue.last_run;
  if (last && (!last->has_closed || was_reached(catalogue, kept.back().clock, first_step))) return gap;
  refuse_start(
      catalogue,
      fmt::format("this run begins at time {}, after a gap, and the saved one {}. It may be another "
                  "simulation",
                  began(first_step),
                  last ? fmt::format("closed at {}", last->time) : "has no last-run.yaml to say that it was killed"));
}

std::optional<std::size_t> newest_before(const Catalogue& catalogue, const FirstStep& first_step) {
  for (std::size_t i = catalogue.kept.size(); i-- > 0;) {
    const Clock& saved = catalogue.kept[i].clock;
    if (first_step_against(saved, saved.latest, first_step) != Place::before) return i;
  }
  return std::nullopt;
}

void refuse_start(const Catalogue& catalogue, const std::string& reason) {
  constexpr std::size_t most_named = 20;
  const std::size_t named = std::min(catalogue.kept.size(), most_named);
  std::vector<double> times;
  for (const Listing& each : std::span(catalogue.kept).last(named)) times.push_back(each.clock.time);
  const std::string choice =
      times.empty() ? "There is no other checkpoint"
                    : fmt::format("There are checkpoints at the times {}{}: restart the solver from one of those",
                                  named < catalogue.kept.size() ? "..., " : "", fmt::join(times, ", "));
  fail(
      FIELDFOLD_ERROR_CHECKPOINT,
      "{}{}. {}. Or set `checkpoint: {{resume: latest}}` to go on from the newest unchecked, or `{{resume: false}}` to "
      "start afresh, or choose another `output.directory`",
      catalogue.damage, reason, choice);
}

}  // namespace fieldfold::plugin
