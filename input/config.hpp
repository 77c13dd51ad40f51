// The configuration as plain, validated values.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace fieldfold::input {

/// A mistake in the YAML. The message begins with `file:line`.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline constexpr int max_depth = 32;
inline constexpr int max_bins = 1000;
inline constexpr int max_panes = 1000;

enum class Unit { time, steps };

/// A moment or a duration. In steps it is a whole number.
struct Span {
  double value = 0;
  Unit unit = Unit::time;
};

/// What a region keeps of one axis.
struct Cut {
  enum class Kind { all, range, at, centre };
  Kind kind = Kind::all;
  double low = 0;  ///< The low end of a range, or the coordinate of `at`.
  double high = 0;
};

/// Both spans are positive and have one unit. A length beyond `every` is a whole multiple of it.
struct Window {
  Span length;
  Span every;
};

struct Phase {
  Span period;
  int bins = 1;
};

/// A bound on the error bar. At least one member is set. With both, meeting either is enough.
struct Bound {
  std::optional<double> relative;
  std::optional<double> absolute;
};

struct Average {
  std::string name;
  std::string where;                    ///< The `file:line` for mistakes that only the grid reveals.
  std::vector<std::string> fields;      ///< The list may be empty if there are covariances.
  std::vector<std::string> statistics;  ///< The names are distinct and in lower case.
  std::vector<std::array<std::string, 2>> covariances;
  std::vector<double> harmonics;
  std::optional<Span> start;
  std::optional<std::string> steady;  ///< A column of the diagnostics, in place of `start`.
  std::optional<Span> end;
  std::optional<Window> window;
  std::optional<Span> decay;
  std::optional<Phase> phase;
  std::optional<Bound> converged;
  std::array<Cut, 3> region{};  ///< The cuts along x, y and z.
  std::array<bool, 3> collapse{};
  std::optional<std::string> weight;
  bool equal_weights = false;
  bool has_error_bars = false;  ///< A statistic or `converged` needs error bars.
};

/// A pair of `covariances` stands in the results like a field of this name.
inline std::string pair_name(const std::array<std::string, 2>& pair) { return pair[0] + '_' + pair[1]; }

struct Diagnostics {
  std::string field;
  std::string where;
  std::vector<std::string> names;  ///< The names are distinct and in lower case.
};

struct Selection {
  struct Range {
    std::string field;
    long double low = 0;  ///< Either end may be infinite. The type holds every float64 and every int64.
    long double high = 0;
  };
  std::string name;
  std::string where;
  std::vector<Range> ranges;  ///< Without ranges every particle matches.
  std::vector<std::string> keep;
  std::optional<std::int64_t> limit;
};

/// A fill value, which may be NaN. A whole number that fits stays exact, for 64-bit integer fields.
using Missing = std::variant<double, std::int64_t>;

enum class Compression { none, lz4, zlib };

struct Output {
  bool enabled = true;
  std::string directory = "fieldfold-out";
  std::optional<Span> every;
  bool single_precision = false;
  bool raw = false;
  Compression compression = Compression::none;
};

enum class Resume {
  never,
  matching,  ///< The run resumes from the checkpoint that belongs to the solver's present state.
  latest,    ///< The run resumes from the newest checkpoint, unchecked.
};

struct Checkpoint {
  bool enabled = true;               ///< Turning the output off turns checkpoints off too.
  Resume resume = Resume::matching;  ///< The value is `never` unless checkpoints are enabled.
  std::optional<Span> every;
  std::optional<double> every_seconds;  ///< A wall-clock interval, in place of `every`.
  std::int64_t keep = 5;
};

/// Lists keep the order of the file.
struct Config {
  Output output;
  Checkpoint checkpoint;
  std::optional<std::int64_t> memory_limit;  ///< The limit in bytes.
  std::optional<int> depth;
  std::int64_t sample = 1;
  std::map<std::string, Missing> missing;
  std::vector<Average> averages;
  std::vector<Diagnostics> diagnostics;
  std::vector<Selection> selections;
};

}  // namespace fieldfold::input
