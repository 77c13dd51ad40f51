#include "plugin/checkpoint/saved_state.hpp"

#include <algorithm>
#include <set>

#include "input/input.hpp"
#include "plugin/checkpoint/migration.hpp"
#include "plugin/checkpoint/plane_files.hpp"
#include "plugin/plan/vocabulary.hpp"

namespace fieldfold::plugin {
namespace {

constexpr std::string_view afresh_hint = "set `checkpoint: {resume: false}` to start afresh";

/// What must not change between the runs that share an average.
Settings settings_of(const input::Config& config, const input::Average& average) {
  Settings settings = input::settings(average);
  input::Config alone;
  alone.averages.push_back(average);
  for (const std::string& field : field_names(alone)) {
    if (const auto missing = config.missing.find(field); missing != config.missing.end()) {
      settings["missing of " + field] =
          std::visit([](auto value) { return fmt::format("{}", value); }, missing->second);
    }
  }
  return settings;
}

Settings shapes_of(const Plan& plan, const AveragePlan& average) {
  const Grid& grid = plan.fields.grid;
  Settings shapes;
  for (const int ring : average.rings) {
    const Field& field = plan.field_of(ring);
    const Box& region = plan.rings[ring].layout.region;
    shapes["shape of " + field.name] =
        grid.is_list
            ? fmt::format("{} x list", field.components)
            : fmt::format("{} x {} to {} of {}", field.components, in_words(region.lo, grid.dimensions),
                          in_words(region.hi, grid.dimensions), in_words(grid.box(field.on_nodes).hi, grid.dimensions));
  }
  return shapes;
}

void compare(const Checkpoint& checkpoint, const std::string& average, const Settings& saved, const Settings& now) {
  std::set<std::string> keys;
  for (const Settings* settings : {&saved, &now}) {
    for (const auto& [key, value] : *settings) keys.insert(key);
  }
  for (const std::string& key : keys) {
    const auto value = [&](const Settings& settings) { return settings.contains(key) ? settings.at(key) : "not set"; };
    if (value(saved) == value(now)) continue;
    fail(FIELDFOLD_ERROR_CHECKPOINT,
         "the average '{}' has changed since the checkpoint {}: {} was {} and is now {}. Change it back, rename the "
         "average, or {}",
         average, checkpoint.path.string(), key, value(saved), value(now), afresh_hint);
  }
}

void check_settings(const Checkpoint& checkpoint, const SavedAverage& saved, const input::Config& config,
                    const input::Average& average) {
  const Clock& clock = checkpoint.manifest.clock;
  const auto is_ahead = [&](const input::Span& end) {
    return end.value >= (end.unit == input::Unit::time ? clock.time : static_cast<double>(clock.last.count));
  };
  Settings before = saved.settings;
  Settings now = settings_of(config, average);
  for (Settings* settings : {&before, &now}) {
    settings->erase("converged");
    settings->erase("statistics");
    if (!saved.windows.has_ended && (!average.end || is_ahead(*average.end))) settings->erase("end");
  }
  compare(checkpoint, average.name, before, now);
}

/// A manifest can match its checksum and still have been edited.
void check_sizes(const Checkpoint& checkpoint, const SavedAverage& saved, const input::Average& average) {
  const std::int64_t panes = pane_count(average);
  const std::int64_t frames = average.window ? panes + 1 : 1;
  const auto [live, shown, window_end, is_unwritten] = saved.frames;
  const auto has_all_fields = [&](const Bookkeeping& books) {
    return std::ranges::all_of(books.verdicts.latest,
                               [&](const auto& each) { return each.fields.size() == average.fields.size(); });
  };
  const bool fits = std::ssize(saved.all_books) == frames * bin_count(average) &&
                    std::ranges::all_of(saved.all_books, has_all_fields) &&
                    (!saved.windows.has_started || std::ssize(saved.windows.bins) == bin_count(average)) && live >= 0 &&
                    shown >= 0 && (panes > 1 ? live < panes && shown == panes : live + shown == frames - 1);
  if (!fits) {
    fail(FIELDFOLD_ERROR_CHECKPOINT, "the checkpoint {} is damaged: its state of '{}' does not fit its settings",
         checkpoint.path.string(), average.name);
  }
}

/// Which kinds of an average's planes a checkpoint lacks.
struct Lacking {
  bool variance = false;
  bool error_bars = false;
  bool others = false;
};

Lacking find_lacking(const SavedAverage& saved, const Average& average) {
  Lacking lacking{saved.lacks_variance, !saved.has_error_bars};
  for (const StateShape& shape : average.shapes()) {
    if (shape.rule.sums == kernels::Sums::harmonic) continue;  // No statistic changes them.
    const std::vector<std::string> planes = shape.plane_names();
    const std::size_t first_bar = planes.size() - static_cast<std::size_t>(shape.bars * shape.bar_planes());
    for (std::size_t plane = 0; plane < planes.size(); ++plane) {
      if (has_plane(saved, shape, planes[plane])) continue;
      (plane >= first_bar ? lacking.error_bars : planes[plane] == "sum0" ? lacking.variance : lacking.others) = true;
    }
  }
  return lacking;
}

void check_statistics(const Checkpoint& checkpoint, const SavedAverage& saved, const input::Average& average,
                      const Lacking& lacking) {
  const auto is_lacking = [&](const std::string& name) {
    const Statistic& statistic = statistic_named(name);
    return (lacking.variance && statistic.needs.sums != kernels::Sums::mean) ||
           (lacking.error_bars && statistic.quantity == kernels::Quantity::standard_error);
  };
  if (!lacking.others && std::ranges::none_of(average.statistics, is_lacking)) return;
  const auto statistics = [](const Settings& settings) {
    return Settings{{"statistics", settings.contains("statistics") ? settings.at("statistics") : "[mean]"}};
  };
  compare(checkpoint, average.name, statistics(saved.settings), statistics(input::settings(average)));
}

void restore_average(const Checkpoint& checkpoint, const SavedAverage& saved, const Plan& plan, const Ranks& ranks,
                     Average& average) {
  compare(checkpoint, saved.name, saved.shapes, shapes_of(plan, average.plan()));
  const Lacking lacking = find_lacking(saved, average);
  check_statistics(checkpoint, saved, average.config(), lacking);
  average.frames = saved.frames;
  average.lacks_variance = lacking.variance;
  for (int i = 0; i < std::ssize(average.accumulators); ++i) {
    Bookkeeping& books = average.accumulators[i].books = saved.all_books[i];
    migrate_phase_time(books, average.config(), i % bin_count(average.config()), checkpoint.manifest.clock);
    if (!lacking.error_bars) continue;
    books.batches = {};
    books.verdicts = {};
  }
  restore_planes(checkpoint.path, &saved - checkpoint.manifest.averages.data(), saved, average, plan.fields.grid,
                 ranks);
}

}  // namespace

Manifest describe(const input::Config& config, Pipeline& pipeline, const TimeState& time_state) {
  Manifest manifest{.diagnostics = pipeline.recorder.histories,
                    .sample = config.sample,
                    .sampler = time_state.sampler,
                    .gaps = pipeline.gaps,
                    .fingerprints = pipeline.fingerprints(),
                    .geometry = pipeline.geometry};
  for (const Selector& selector : pipeline.selectors) manifest.selections.push_back(selector.counts);
  for (const Average& average : pipeline.engine.averages()) {
    const std::size_t index = manifest.averages.size();
    SavedAverage saved{average.config().name,
                       settings_of(config, average.config()),
                       shapes_of(pipeline.engine.plan(), average.plan()),
                       has_error_bars(average.config()),
                       average.lacks_variance,
                       time_state.windows[index],
                       pipeline.recorder.detectors[index],
                       average.frames,
                       pipeline.files.empty() ? time_state.clock.time : pipeline.files[index]->written.time};
    for (const Accumulator& accumulator : average.accumulators) saved.all_books.push_back(accumulator.books);
    for (const StateShape& shape : average.shapes())
      saved.states.push_back({shape.name, shape.layout_name, shape.plane_names()});
    manifest.averages.push_back(std::move(saved));
  }
  return manifest;
}

TimeState restore_timetable(const Checkpoint& checkpoint, const input::Config& config) {
  TimeState time_state{checkpoint.manifest.clock, checkpoint.manifest.sampler};
  for (const input::Average& average : config.averages) {
    Windows& windows = time_state.windows.emplace_back();
    if (const SavedAverage* saved = checkpoint.manifest.find(average.name)) {
      check_settings(checkpoint, *saved, config, average);
      check_sizes(checkpoint, *saved, average);
      windows = saved->windows;
    }
  }
  return time_state;
}

void restore(const Checkpoint& checkpoint, const Ranks& ranks, Pipeline& pipeline) {
  const Manifest& manifest = checkpoint.manifest;
  const Plan& plan = pipeline.engine.plan();
  for (std::size_t index = 0; index < plan.averages.size(); ++index) {
    Average& average = pipeline.engine.averages()[index];
    const SavedAverage* saved = manifest.find(average.config().name);
    average.clear();
    if (saved != nullptr) restore_average(checkpoint, *saved, plan, ranks, average);
    pipeline.recorder.detectors[index] = saved != nullptr ? saved->steady : SteadyDetector();
  }
  if (const std::string change = difference(manifest.geometry, pipeline.geometry); !change.empty()) {
    fail(FIELDFOLD_ERROR_CHECKPOINT,
         "the grid is not that of the checkpoint {}: {}. If the mesh moves, the solver must say so with its grid "
         "(`moving`). If not, choose another `output.directory`, or {}",
         checkpoint.path.string(), change, afresh_hint);
  }
  pipeline.recorder.resume(manifest.diagnostics);
  for (Selector& selector : pipeline.selectors) {
    const auto saved = std::ranges::find(manifest.selections, selector.counts.name, &SelectionCounts::name);
    selector.counts = saved != manifest.selections.end() ? *saved : SelectionCounts{selector.counts.name};
  }
  pipeline.gaps = manifest.gaps;
  pipeline.earlier_fingerprints = manifest.fingerprints;
}

}  // namespace fieldfold::plugin
