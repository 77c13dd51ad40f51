// The file summary.yaml tells people and their scripts how the run stands.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "output/dataset.hpp"

namespace fieldfold::output {

inline constexpr std::string_view summary_file = "summary.yaml";

struct Summary {
  struct Average {
    std::string name;
    std::vector<std::string> fields;
    std::vector<std::string> statistics;
    std::optional<Stamp> covers;    ///< An average without samples has no stamp.
    bool written_at_close = false;  ///< Only close caused its last result, the one that ends at `covers->end`.
    std::optional<bool> converged;  ///< An average without a bound has no verdict.
  };
  struct Diagnostic {
    std::string name;
    std::variant<double, __int128_t> total;
    double mean = 0;
    double standard_error = 0;
  };
  struct Selection {
    std::string name;
    std::int64_t matched = 0;
    std::int64_t kept = 0;
    std::int64_t dropped = 0;  ///< The particles that a full collector dropped before the selection saw them.
  };

  double begin = 0;
  double time = 0;
  std::int64_t steps = 0;
  bool closed = false;
  bool converged = false;
  std::vector<Average> averages;
  std::vector<Diagnostic> diagnostics;
  std::vector<Selection> selections;
  std::vector<std::array<double, 2>> gaps;  ///< The times that restarts have lost.
};

void write_summary(const Path& directory, const Summary& summary);

}  // namespace fieldfold::output
