// The parser that turns YAML text into a Config.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "input/config.hpp"

namespace fieldfold::input {

struct Word {
  std::string_view name;
  std::string_view help;
};

/// The averages that a statistic can be taken in.
struct Limits {
  bool can_fade = true;     ///< The statistic has a meaning with `decay`.
  bool can_merge = true;    ///< The statistic can be joined from the panes of a sliding window.
  std::string_view reason;  ///< The reason why it cannot fade or merge.
};

/// The limits of error bars, which also apply to `converged`.
inline constexpr Limits error_bar_limits{false, false, "error bars need an average that forgets nothing"};

struct StatisticWord : Word {
  Limits limits;
  bool needs_error_bars = false;
};

/// The words that the engine defines, so that a new statistic needs no edit here.
struct Vocabulary {
  std::vector<StatisticWord> statistics;
  std::vector<Word> diagnostics;
};

/// Returns the bytes of a configuration file. A file over the size limit is refused.
std::string read_file(const std::filesystem::path& path);

/// `name` is what errors call the text.
Config parse(std::string_view bytes, std::string_view name, const Vocabulary& vocabulary);

std::string json_schema(const Vocabulary& vocabulary);

/// Returns an average's keys, each with its value in one canonical spelling. Keys at their default are left out.
/// Checkpoints store these to notice a changed average, so a spelling never changes.
std::map<std::string, std::string> settings(const Average& average);

/// Returns a hint such as "; did you mean 'variance'?", or else a list of the choices.
std::string suggest(std::string_view typed, std::span<const std::string> words);

}  // namespace fieldfold::input
