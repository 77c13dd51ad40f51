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
    /// An average, a selection or "diagnostics": `<name>.pvd`, `<name>.csv`, and the results and tables in `<name>/`.
    std::string name;
    double keep_until = 0;  ///< Results stamped later leave the series.
    /// The time of the checkpoint from which the run continues this series. A result up to then that only close caused
    /// is superseded, and is deleted. Any other that close cut short leaves the series like a later one.
    std::optional<double> resumed_from;
  };
  std::vector<Series> series;
  bool afresh = false;  ///< The run does not resume, so `checkpoint/` and the two YAML files leave too.
  /// If it does resume, the checkpoints of these names leave: those after its own, the newest first, and unusable ones.
  std::vector<std::string> abandoned;
  std::vector<std::string> damaged;
};

/// How far a series has come.
struct SeriesEnd {
  std::int64_t next_number = 0;
  double time = -std::numeric_limits<double>::infinity();  ///< Of its latest result.
};

struct Rewound {
  std::vector<SeriesEnd> ends;  ///< Of what stays.
  Path previous;                ///< `previous/<n>`, where what left has gone. Empty if nothing has.
};

/// Safe to be killed in and to be repeated. It also clears away what a killed run left half written.
Rewound rewind(const Path& directory, const Rewind& request);

}  // namespace fieldfold::output
