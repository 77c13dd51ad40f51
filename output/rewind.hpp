// Readies the output directory for a run that begins where an earlier one has already written.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "output/files.hpp"

namespace fieldfold::output {

struct Rewind {
  struct Series {
    /// The name of an average, a selection or "diagnostics". It covers `<name>.pvd`, `<name>.csv` and `<name>/`.
    std::string name;
    double keep_until = 0;  ///< Results stamped later leave the series.
    /// The time of the checkpoint from which the run continues this series. A result up to then that only close caused
    /// is superseded, and is deleted. Any other that close cut short leaves the series like a later one.
    std::optional<double> resumed_from;
  };
  std::vector<Series> series;
  bool afresh = false;  ///< The run does not resume, so `checkpoint/` and the two YAML files leave too.
  /// If the run resumes, these checkpoints leave: those after its own, the newest first, and the unusable ones.
  std::vector<std::string> abandoned;
  std::vector<std::string> damaged;
};

/// The point that a series has reached.
struct SeriesEnd {
  std::int64_t next_number = 0;
  double time = -std::numeric_limits<double>::infinity();  ///< The time of the latest result.
};

struct Rewound {
  std::vector<SeriesEnd> ends;  ///< The end of each series after the rewind.
  Path previous;                ///< The folder `previous/<n>` that holds what left, or an empty path if nothing did.
};

/// A rewind can safely be killed and repeated. It also clears away what a killed run left half written.
Rewound rewind(const Path& directory, const Rewind& request);

}  // namespace fieldfold::output
