// Checkpoints hold these spellings. Changing one would make every saved average look changed.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "input/input.hpp"
#include "input/text.hpp"

namespace fieldfold::input {
namespace {

using Texts = std::vector<std::string>;

std::string list(const Texts& items) { return fmt::format("[{}]", fmt::join(items, ", ")); }
std::string mapping(const Texts& entries) { return fmt::format("{{{}}}", fmt::join(entries, ", ")); }

/// Spells a list whose order changes no result.
std::string sorted_list(Texts items) {
  std::sort(items.begin(), items.end());
  return list(items);
}

std::string span(Span value) {
  if (value.unit == Unit::time) return spell(value.value);
  return fmt::format("{{steps: {}}}", static_cast<std::int64_t>(value.value));
}

std::string cut(const Cut& value) {
  if (value.kind == Cut::Kind::range) return list({spell(value.low), spell(value.high)});
  return value.kind == Cut::Kind::at ? spell(value.low) : "centre";
}

template <class T, class Spell>
Texts each(const std::vector<T>& values, Spell spell_one) {
  Texts texts(values.size());
  std::transform(values.begin(), values.end(), texts.begin(), spell_one);
  return texts;
}

}  // namespace

std::map<std::string, std::string> settings(const Average& average) {
  std::map<std::string, std::string> keys;
  if (!average.fields.empty()) {
    keys["fields"] = sorted_list(each(average.fields, escaped));
    if (average.statistics != Texts{"mean"}) keys["statistics"] = sorted_list(average.statistics);
  }
  if (!average.covariances.empty()) {
    const auto pair = [](const std::array<std::string, 2>& fields) {
      return list({escaped(fields[0]), escaped(fields[1])});
    };
    keys["covariances"] = sorted_list(each(average.covariances, pair));
  }
  if (!average.harmonics.empty()) keys["harmonics"] = list(each(average.harmonics, spell));

  if (average.start) keys["start"] = span(*average.start);
  if (average.steady) keys["start"] = mapping({"steady: " + escaped(*average.steady)});
  if (average.end) keys["end"] = span(*average.end);
  if (const auto& window = average.window) {
    keys["window"] = mapping({"length: " + span(window->length), "every: " + span(window->every)});
  }
  if (average.decay) keys["window"] = mapping({"decay: " + span(*average.decay)});
  if (const auto& phase = average.phase) {
    keys["phase"] = mapping({"period: " + span(phase->period), fmt::format("bins: {}", phase->bins)});
  }
  if (const auto& bound = average.converged) {
    Texts entries;
    if (bound->relative) entries.push_back("relative: " + spell(*bound->relative));
    if (bound->absolute) entries.push_back("absolute: " + spell(*bound->absolute));
    keys["converged"] = mapping(entries);
  }

  Texts cuts, collapsed;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::string letter(1, "xyz"[axis]);
    if (average.region[axis].kind != Cut::Kind::all) cuts.push_back(letter + ": " + cut(average.region[axis]));
    if (average.collapse[axis]) collapsed.push_back(letter);
  }
  if (!cuts.empty()) keys["region"] = mapping(cuts);
  if (!collapsed.empty()) keys["collapse"] = list(collapsed);
  if (average.weight) keys["weight"] = escaped(*average.weight);
  if (average.equal_weights) keys["weighting"] = "samples";
  return keys;
}

}  // namespace fieldfold::input
