// What summary.yaml tells the next run: how the last one ended, and which results only close caused.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "output/files.hpp"

namespace fieldfold::output {

inline constexpr std::string_view summary_file = "summary.yaml";

struct LastRun {
  double begin = 0;  ///< Of its first step, or of a gap before that.
  double time = 0;   ///< A run that was killed may have come further.
  bool has_closed = false;
};

/// Nothing if the summary is missing, or not ours.
std::optional<LastRun> read_last_run(const Path& directory);

struct ClosingResult {
  double time = 0;
  bool cut_short = false;
};

/// By the average's name. A summary that is missing, or not ours, has none.
std::map<std::string, ClosingResult> read_closing_results(const Path& directory);

/// Makes the summary that of a run under way, so that it cannot condemn a later result of the same time.
void reopen_summary(const Path& directory);

}  // namespace fieldfold::output
