// All the work that a back end does, as plain values. Pointers are into its own memory unless they say otherwise.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "kernels/state.hpp"
#include "kernels/totals.hpp"
#include "kernels/types.hpp"
#include "kernels/work_list.hpp"

namespace fieldfold::kernels {

inline constexpr int max_tape = 32;
/// How many steps' totals one Gather completes at most.
inline constexpr int max_gather = 16;

/// Reads the host's array once: copies it into a ring slot, checks it, and reduces each tile.
struct Stash {
  Work work;
  Type type = Type::float64;
  int components = 1;
  /// In the field's own type, and possibly NaN. Such a value is no fault, counts nowhere, and is stashed as NaN.
  std::optional<Number> missing;
  bool is_weight = false;                 ///< Then a negative value is a fault, though it counts in the totals.
  const std::uint64_t* length = nullptr;  ///< Of a list that the device counted: its one piece ends there.
  void* slot = nullptr;                   ///< Or none, to reduce only.
  Type slot_type = Type::float64;         ///< float32 only for float32.
  std::int64_t slot_stride = 0;           ///< Between its components, in values.
  Reduce reduce = Reduce::check;
  Totals* tiles = nullptr;  ///< Room for `work.tiles` for each component.
};

/// Completes the reductions of several steps, in a fixed order.
struct Gather {
  struct Step {
    Totals* tiles = nullptr;      ///< It may overwrite them.
    std::int64_t tile_count = 0;  ///< May be zero.
    Totals* totals = nullptr;     ///< One for each component. Visible.
  };
  Type type = Type::float64;
  int components = 1;
  int count = 0;
  std::array<Step, max_gather> steps{};
};

/// One sample on a tape. A cell leaves it out if an input is not finite, or its weight is not finite and positive; its
/// past still fades.
struct Sample {
  std::array<const void*, 3> inputs{};  ///< Dense planes of `count` values, aligned to 16 bytes, without padding.
  const void* weights = nullptr;        ///< Another, on all of a tape or none: multiplies `weight` cell by cell.
  double weight = 0;                    ///< Positive.
  double fade = 1;                      ///< Multiplies all earlier weight first. May be zero.
  double before = 0;                    ///< The nominal weight before both.
  double cosine = 0;
  double sine = 0;
  Totals* tiles = nullptr;  ///< If set, the input is also reduced into these, as Fold::reduction says.

  [[nodiscard]] double after() const { return std::fma(before, fade, weight); }
};

/// Folds a tape into a state, in order. The bits do not depend on how the samples were shared among tapes.
struct Fold {
  /// Lets the fold do the work of a Stash without a slot, for a rule of one input and no weights. `work` is of one
  /// dense, owned piece without `widths`, a scalar of the state's type with nothing missing.
  struct Reduction {
    Work work;
    Reduce reduce = Reduce::check;  ///< Not `full`.
  };
  State state;
  bool expect_gaps = false;  ///< Cells will have their own weights. Only a hint.
  std::optional<Reduction> reduction;
  int count = 0;
  std::array<Sample, max_tape> tape{};
};

/// Makes a state that of no samples: zeros, but for infinite extrema.
struct Clear {
  State state;
};

/// Adds the samples of one state to another. The nominal weights add up; either may be zero.
struct Merge {
  State into;
  double into_weight = 0;
  State from;
  double from_weight = 0;
};

/// With a = plane `first`, b = plane `second` and the cell's weight W.
enum class Quantity {
  mean,       ///< a
  moment,     ///< a / W: a variance or a covariance
  deviation,  ///< sqrt(a / W)
  rms,        ///< sqrt(a^2 + b / W)
  skewness,   ///< (b / W) / (a / W)^1.5
  kurtosis,   ///< (b / W) / (a / W)^2
  min,
  max,
  amplitude,       ///< Of the least-squares fit to the five sums of a harmonic, from plane `first` on.
  phase,           ///< Of the same fit.
  standard_error,  ///< sqrt(spread * scale), or sqrt(spread / span / W * scale)
  coverage,        ///< W over the nominal weight, at most 1
};

/// One statistic of every cell. Where W is zero it is NaN, but for the coverage.
struct Finish {
  State state;
  double weight = 0;
  Quantity quantity = Quantity::mean;
  int first = 0;
  int second = 0;
  const double* spread = nullptr;
  const double* span = nullptr;
  double scale = 0;
  bool is_known = true;   ///< If not, every cell is NaN.
  double* out = nullptr;  ///< `count` values. May be visible.
};

/// Sums over the counted cells that have a weight.
struct BatchSums {
  double cells = 0;
  double spread = 0;
  double variance = 0;
  double mean_square = 0;
};
inline constexpr int batch_tiles = 1024;

/// Ends a batch of the error bars: spread += factor * (mean - previous)^2, unless `previous` is NaN; then previous =
/// mean, or NaN for a cell without weight.
struct EndBatch {
  State state;
  double weight = 0;
  int mean = 0;  ///< Planes.
  int moment = 0;
  bool first = false;  ///< The planes below are not initialised, and are not read.
  double factor = 0;
  double* previous = nullptr;
  double* spread = nullptr;
  /// Both or neither, for cells with weights of their own. Then the factor is the cell's previous weight times W,
  /// `span` is the weight that `spread` covers, and the sums get spread / span / W.
  double* previous_weight = nullptr;
  double* span = nullptr;
  const std::uint8_t* counted = nullptr;  ///< Default: all.
  BatchSums* sums = nullptr;              ///< All `batch_tiles` of them are written. Visible.
};

/// Copies a box of a result into the host's array.
struct Scatter {
  std::array<std::int64_t, 3> extent{1, 1, 1};
  const double* from = nullptr;               ///< Or none, to fill with NaN.
  std::array<std::int64_t, 3> from_stride{};  ///< In values.
  std::byte* to = nullptr;
  std::array<std::int64_t, 3> to_stride{};  ///< In bytes.
  Type type = Type::float64;
};

/// One component of a particle field.
struct Column {
  const std::byte* data = nullptr;
  std::int64_t stride = 0;
  Type type = Type::float64;
};

struct Matches {
  std::int64_t length = 0;   ///< Of the list.
  std::int64_t matched = 0;  ///< Kept or not.
  std::int64_t dropped = 0;  ///< By how much a counted list overran its array.
};

/// A stable compaction. Record r is at `records[r * (1 + keep.size())]`: the index, then the kept values, widened.
struct Select {
  struct Range {
    Column column;
    Number low;  ///< Both bounds are included, and are values of the column's type. NaN lies in no range.
    Number high;
    std::optional<Number> missing;  ///< This value lies in no range either.
  };
  std::int64_t count = 0;                 ///< May be zero.
  const std::uint64_t* length = nullptr;  ///< As in Stash.
  std::vector<Range> ranges;
  std::vector<Column> keep;
  std::byte* workspace = nullptr;  ///< Of `select_workspace(count)` bytes.
  std::int64_t capacity = 0;       ///< Matches beyond it are only counted.
  Number* records = nullptr;
  Matches* matches = nullptr;  ///< Visible.
};

std::size_t select_workspace(std::int64_t count);

using Job = std::variant<Stash, Gather, Fold, Clear, Merge, Finish, EndBatch, Scatter, Select>;

}  // namespace fieldfold::kernels
