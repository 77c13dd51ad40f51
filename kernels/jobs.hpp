// All the work that a back end does, as plain values. Pointers are into its own memory unless they say otherwise.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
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

/// Reads the solver's array once: copies it into a ring slot, checks it, and reduces each tile.
struct Stash {
  Work work;
  Type type = Type::float64;
  int components = 1;
  /// The fill value, of the field's own type or NaN. It is no fault, counts nowhere, and is stashed as NaN.
  std::optional<Number> missing;
  bool is_weight = false;                 ///< A negative weight is a fault, though it counts in the totals.
  const std::uint64_t* length = nullptr;  ///< The device's counter of a list, whose one box ends there.
  void* slot = nullptr;                   ///< Without a slot the job only reduces.
  Type slot_type = Type::float64;
  std::int64_t slot_stride = 0;  ///< The distance between the slot's components, in values.
  Reduce reduce = Reduce::check;
  Totals* tiles = nullptr;  ///< Room for `work.tiles` totals for each component.
};

/// Completes the reductions of several steps, in a fixed order.
struct Gather {
  struct Step {
    Totals* tiles = nullptr;      ///< The tiles' totals, which the job may overwrite.
    std::int64_t tile_count = 0;  ///< The number of tiles, which may be zero.
    Totals* totals = nullptr;     ///< The totals of each component, in visible memory.
  };
  Type type = Type::float64;
  int components = 1;
  int count = 0;
  std::array<Step, max_gather> steps{};
};

/// One sample on a tape. A cell leaves it out if an input is not finite, or its weight is not finite and positive. The
/// cell's past fades even then.
struct Sample {
  std::array<const void*, 3> inputs{};  ///< Dense planes of `count` values, without padding.
  const void* weights = nullptr;        ///< A plane that multiplies `weight` cell by cell.
  double weight = 0;
  double fade = 1;    ///< The factor that first multiplies all earlier weight. It may be zero.
  double before = 0;  ///< The nominal weight before the fade.
  double time = 0;
  double cosine = 0;
  double sine = 0;
  Totals* tiles = nullptr;  ///< If set, the input is also reduced into these totals, as Fold::reduction says.

  [[nodiscard]] double after() const { return std::fma(before, fade, weight); }
};

/// Folds a tape into a state, in order. The bits do not depend on how the samples were shared among tapes.
struct Fold {
  State state;
  bool expect_gaps = false;  ///< A hint that cells will have their own weights.
  /// With this work list the fold also does the work of a Stash that has no slot, no missing value and no positions.
  std::optional<Work> reduction;
  int count = 0;
  std::array<Sample, max_tape> tape{};
};

/// Makes every cell of a state blank.
struct Clear {
  State state;
};

/// Adds the later samples of one state to another. The nominal weights add up, and either may be zero.
struct Merge {
  State into;
  double into_weight = 0;
  State from;
  double from_weight = 0;
};

/// Works out one of the rule's quantities for every cell.
struct Finish {
  State state;
  double weight = 0;
  int quantity = 0;
  double if_empty = std::numeric_limits<double>::quiet_NaN();  ///< The result of a cell without weight.
  double* out = nullptr;  ///< Room for `count` values, which may be in visible memory.
};

/// The planes of one mean's error bar.
struct Bar {
  double* previous = nullptr;  ///< The mean at the end of the last batch, or NaN.
  double* spread = nullptr;
  /// Two planes that are set if cells have weights of their own. `span` is the weight that `spread` covers.
  double* previous_weight = nullptr;
  double* span = nullptr;
};

/// Works out each cell's standard error: sqrt(spread scale), or with a span sqrt(spread / span / weight scale).
struct FinishBar {
  State state;
  double weight = 0;
  Bar bar;
  double scale = 0;
  double* out = nullptr;
};

/// Sums over the counted cells that have a weight.
struct BatchSums {
  double cells = 0;
  double spread = 0;
  double variance = 0;
  double mean_square = 0;
};
inline constexpr int batch_tiles = 1024;

/// Ends a batch of an error bar: spread += factor (mean - previous)^2 unless `previous` is NaN, and previous = mean.
/// With a span, the factor is the cell's previous weight times its present one, and the sums get spread / span /
/// weight.
struct EndBatch {
  State state;  ///< A state whose rule is Variance.
  double weight = 0;
  bool first = false;  ///< The bar's planes are not initialised yet, and are not read.
  double factor = 0;
  Bar bar;
  const std::uint8_t* counted = nullptr;  ///< Without this mask every cell counts.
  BatchSums* sums = nullptr;              ///< Room for `batch_tiles` sums in visible memory, all of which are written.
};

/// Copies a box of a result into the solver's array.
struct Scatter {
  std::array<std::int64_t, 3> extent{1, 1, 1};
  const double* from = nullptr;               ///< The result's values. Without them the box is filled with NaN.
  std::array<std::int64_t, 3> from_stride{};  ///< The strides of `from`, in values.
  std::byte* to = nullptr;
  std::array<std::int64_t, 3> to_stride{};  ///< The strides of `to`, in bytes.
  Type type = Type::float64;
};

/// One component of a particle field.
struct Column {
  const std::byte* data = nullptr;
  std::int64_t stride = 0;
  Type type = Type::float64;
};

struct Matches {
  std::int64_t length = 0;   ///< The length of the list.
  std::int64_t matched = 0;  ///< The number of matches, whether kept or not.
  std::int64_t dropped = 0;  ///< By how much a counted list overran its array.
};

/// A stable compaction. Record r is at `records[r * (1 + keep.size())]`: the index, then the kept values, widened.
struct Select {
  struct Range {
    Column column;
    Number low;  ///< Both bounds are included, and are values of the column's type. NaN lies in no range.
    Number high;
    std::optional<Number> missing;  ///< A fill value, which lies in no range either.
  };
  std::int64_t count = 0;                 ///< The length of the columns, which may be zero.
  const std::uint64_t* length = nullptr;  ///< The counter of a counted list, as in Stash.
  std::vector<Range> ranges;
  std::vector<Column> keep;
  std::byte* workspace = nullptr;  ///< Scratch memory of `select_workspace(count)` bytes.
  std::int64_t capacity = 0;       ///< The most records that are written. Further matches are only counted.
  Number* records = nullptr;
  Matches* matches = nullptr;  ///< The counts, in visible memory.
};

std::size_t select_workspace(std::int64_t count);

using Job = std::variant<Stash, Gather, Fold, Clear, Merge, Finish, FinishBar, EndBatch, Scatter, Select>;

/// Asserts what the back ends assume of a job. It does nothing in a build with NDEBUG.
void check_preconditions(const Job& job);

}  // namespace fieldfold::kernels
