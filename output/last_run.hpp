// The file last-run.yaml tells the next run how this one ended, and which of its results only close has caused.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "output/files.hpp"

namespace fieldfold::output {

inline constexpr std::string_view last_run_file = "last-run.yaml";

struct RunExtent {
  double begin = 0;  ///< The beginning of the run's first step, or of a gap before that.
  double time = 0;   ///< A run that was killed may have come further.
  bool has_closed = false;
};

struct ClosingResult {
  double time = 0;
  bool cut_short = false;
};

struct LastRun : RunExtent {
  std::map<std::string, ClosingResult> closing;  ///< The keys are the names of averages.
};

/// The record must be written before the results that it names, so that no kill can leave one of them unrecorded.
void write_last_run(const Path& directory, const LastRun& run);

/// Returns nothing if the file is missing, or not ours.
std::optional<LastRun> read_last_run(const Path& directory);

}  // namespace fieldfold::output
