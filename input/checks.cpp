#include "input/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "input/text.hpp"

namespace fieldfold::input {
namespace {

/// Fails at the line of one of the keys of an average or a selection.
[[noreturn]] void refuse(const Node& owner, std::string_view key, std::string_view reason) {
  const Node* culprit = owner.find(key);
  (culprit ? *culprit : owner).fail(fmt::format("in {}, {}", quote(owner.key), reason));
}

void refuse_repeats(const std::vector<std::string>& names, const Node& owner, std::string_view key) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (seen.insert(name).second) continue;
    refuse(owner, key, quote(name) + " is listed twice, which gives two outputs of one name");
  }
}

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

void check_outputs(const Average& average, const Node& node) {
  if (average.fields.empty()) {
    if (average.covariances.empty()) refuse(node, "fields", "'fields' must name what to average");
    if (!average.statistics.empty()) refuse(node, "statistics", "'statistics' needs 'fields' to apply to");
    if (!average.harmonics.empty()) refuse(node, "harmonics", "'harmonics' needs 'fields' to apply to");
    if (average.converged) refuse(node, "converged", "'converged' needs 'fields' to apply to");
  } else if (average.statistics.empty() && average.harmonics.empty()) {
    refuse(node, "statistics", "'statistics' is empty, so nothing is computed of 'fields'");
  }
  refuse_repeats(average.fields, node, "fields");
  refuse_repeats(average.statistics, node, "statistics");

  std::vector<std::string> frequencies(average.harmonics.size());
  std::transform(average.harmonics.begin(), average.harmonics.end(), frequencies.begin(), spell);
  refuse_repeats(frequencies, node, "harmonics");

  // A pair's array is named like the covariance of a field A_B, or of another pair that splits elsewhere.
  std::set<std::string> taken;
  if (contains(average.statistics, "covariance")) taken.insert(average.fields.begin(), average.fields.end());
  for (const auto& pair : average.covariances) {
    const std::string name = pair_name(pair);
    if (!taken.insert(name).second) refuse(node, "covariances", "two outputs are named " + quote(name + "_covariance"));
  }
}

void check_times(const Average& average, const Node& node) {
  if (average.start && average.end && average.start->unit == average.end->unit &&
      average.start->value >= average.end->value) {
    refuse(node, "end",
           fmt::format("'end' ({}) must come after 'start' ({})", average.end->value, average.start->value));
  }
}

/// `name` is the statistic or the key that has those limits, and `key` is where it stands.
void check_limits(const Average& average, const Node& node, std::string_view key, std::string_view name,
                  const Limits& limits) {
  const auto refuse_with = [&](std::string_view window) {
    refuse(node, key, fmt::format("'{}' has no meaning with {}: {}", name, window, limits.reason));
  };
  const bool slides = average.window && average.window->length.value > average.window->every.value;
  if (average.decay && !limits.can_fade) refuse_with("'decay'");
  if (slides && !limits.can_merge) refuse_with("a sliding window ('length' beyond 'every')");
}

void check_axes(const Average& average, const Node& node) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Cut::Kind kind = average.region[axis].kind;
    if (average.collapse[axis] && (kind == Cut::Kind::at || kind == Cut::Kind::centre)) {
      refuse(node, "collapse",
             fmt::format("'region' cuts {} at one point, which leaves nothing to 'collapse' along it", "xyz"[axis]));
    }
  }
}

/// Returns the column's own spelling. Its component cannot be checked until the fields are known.
std::string steady_column(const Average& average, const Node& node, const std::vector<Diagnostics>& diagnostics) {
  const std::string& typed = *average.steady;
  std::vector<std::string> columns;
  for (const Diagnostics& entry : diagnostics) {
    const std::string prefix = entry.field + '_';
    const std::string rest = typed.starts_with(prefix) ? lower(typed.substr(prefix.size())) : "";
    for (const std::string& name : entry.names) {
      if (rest == name || rest.starts_with(name + '_')) return prefix + rest;
      columns.push_back(prefix + name);
    }
  }
  refuse(node, "start",
         fmt::format("'steady' must name a column <field>_<diagnostic> that 'diagnostics' lists, not {}{}",
                     quote(typed), suggest(typed, columns)));
}

/// Averages and selections share the output directory with each other and with our own files.
class FileNames {
 public:
  void claim(const Node& node) {
    constexpr std::size_t longest = 200;  // This limit leaves room for suffixes within the usual 255 bytes.
    const std::string& name = node.key;
    if (name.starts_with('.') || name.find_first_of("/\\\t\n") != std::string::npos || name.size() > longest) {
      node.fail(fmt::format("{} names files, so it must be a plain file name: no slash, no leading dot, up to {} bytes",
                            quote(name), longest));
    }
    for (const char* ours : {"checkpoint", "diagnostics", "diagnostics.csv", "last-run.yaml", "previous", "report",
                             "report.html", "summary", "summary.yaml"}) {
      if (lower(name) != ours && !name.ends_with(".fieldfold-tmp")) continue;
      node.fail(quote(name) + " is reserved for fieldfold's own files; choose another name");
    }
    // Some file systems ignore case.
    for (const char* suffix : {"", ".csv", ".pvd", ".history.pvd"}) {
      const auto [entry, is_new] = owners_.emplace(lower(name) + suffix, &node);
      if (is_new) continue;
      node.fail(fmt::format("{} and {} on line {} would write files of one name; rename one", quote(name),
                            quote(entry->second->key), entry->second->line));
    }
  }

 private:
  std::map<std::string, const Node*> owners_;
};

}  // namespace

WindowKeys checked_window(WindowKeys window, const Node& node) {
  if (window.decay) {
    if (window.length || window.every) node.fail("a 'window' has either 'decay' or 'length' and 'every', not both");
    return window;
  }
  if (!window.length) node.fail("a 'window' needs 'length' or 'decay'");
  if (!window.every) window.every = window.length;
  if (window.length->unit != window.every->unit) {
    node.fail("a window's 'length' and 'every' must both be times, or both be {steps: N}");
  }
  // Periods are typed to a few digits, so a multiple is seldom exact.
  constexpr double tolerance = 1e-6;
  const double length = window.length->value, every = window.every->value;
  const double slack = window.length->unit == Unit::time ? tolerance * length : 0;
  if (std::abs(length - every) <= slack) {
    window.length = window.every;
  } else if (length > every) {
    if (length / (max_panes + 0.5) > every) {
      node.fail(fmt::format("a window's 'length' ({}) may be at most {} times 'every' ({})", length, max_panes, every));
    }
    if (std::abs(std::remainder(length, every)) > slack) {
      node.fail(fmt::format("a sliding window's 'length' ({}) must be a multiple of 'every' ({})", length, every));
    }
  }
  return window;
}

Average checked_average(Average average, const Node& node, const Vocabulary& vocabulary) {
  average.name = node.key;
  average.where = node.where();
  if (!average.fields.empty() && !node.find("statistics")) average.statistics = {"mean"};
  check_outputs(average, node);
  check_times(average, node);
  average.has_error_bars = average.converged.has_value();
  for (const StatisticWord& word : vocabulary.statistics) {
    if (!contains(average.statistics, word.name)) continue;
    check_limits(average, node, "statistics", word.name, word.limits);
    average.has_error_bars |= word.needs_error_bars;
  }
  if (average.converged) check_limits(average, node, "converged", "converged", error_bar_limits);
  check_axes(average, node);
  return average;
}

Diagnostics checked_diagnostics(std::vector<std::string> names, const Node& node) {
  if (names.empty()) node.fail(fmt::format("no diagnostics are listed for {}", quote(node.key)));
  refuse_repeats(names, node, {});
  return {node.key, node.where(), std::move(names)};
}

Selection checked_selection(Selection selection, const Node& node) {
  selection.name = node.key;
  selection.where = node.where();
  if (selection.ranges.empty() && selection.keep.empty()) refuse(node, "where", "'where' or 'keep' must name a field");
  refuse_repeats(selection.keep, node, "keep");
  for (const char* column : {"step", "time", "index"}) {
    if (!contains(selection.keep, column)) continue;
    refuse(node, "keep", fmt::format("two outputs are named '{}': every selection has that column already", column));
  }
  return selection;
}

Config checked_config(Config config, const Node& root) {
  if (config.averages.empty() && config.diagnostics.empty() && config.selections.empty()) {
    root.fail("there is nothing to compute: give 'averages', 'diagnostics' or 'selections'");
  }
  config.checkpoint.enabled &= config.output.enabled;
  if (!config.checkpoint.enabled) config.checkpoint.resume = Resume::never;

  FileNames files;
  for (const char* section : {"averages", "selections"}) {
    if (const Node* owners = root.find(section)) {
      for (const Node& owner : owners->children) files.claim(owner);
    }
  }
  const Node* averages = root.find("averages");
  for (std::size_t i = 0; i < config.averages.size(); ++i) {
    Average& average = config.averages[i];
    if (average.steady) average.steady = steady_column(average, averages->children[i], config.diagnostics);
  }
  return config;
}

}  // namespace fieldfold::input
