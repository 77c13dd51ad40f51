#include "plugin/budget.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "output/table.hpp"
#include "plugin/exact_sum.hpp"
#include "plugin/parts.hpp"
#include "plugin/schedule.hpp"
#include "plugin/term.hpp"

namespace fieldfold::plugin {
namespace {

using kernels::bytes_in_words;

/// Beyond these the state is a small part of the traffic, and more slots buy little.
constexpr int deepest_stashed = 8;
constexpr int deepest_lent = 16;
/// A ring must save this share of the traffic to be worth its memory.
constexpr double least_gain = 0.05;

double total(const Bytes& bytes) { return bytes[0] + bytes[1]; }

Bytes ring_bytes(const Plan& plan, std::span<const Path> paths, int depth) {
  Bytes bytes{};
  for (int source = 0; source < std::ssize(paths); ++source) {
    bytes[plan.field_of(source).on_device ? 1 : 0] +=
        slot_count(paths[source], depth) * static_cast<double>(slot_bytes(plan, source));
  }
  return bytes;
}

double plane_bytes(const Layout& layout) { return sizeof(double) * static_cast<double>(kernels::padded(layout.count)); }

/// Reading a result, saving, restoring and moving go a plane at a time. Pooling takes all of a term's at once.
double scratch_of(const Plan& plan, const AveragePlan& average, const TermPlan& term) {
  constexpr double copies_of_a_plane = 2.5;  // Two, and a float32 one.
  const double plane = plane_bytes(plan.sources[term.source()].layout);
  if (!average.is_collapsed) return copies_of_a_plane * plane;
  // An exchange between ranks holds the pool's sums several times over.
  constexpr double copies_of_the_sums = 6;
  const int planes = kernels::plane_count(term.rule.sums) + 2;
  return (planes + 0.5) * plane +
         copies_of_the_sums * planes * sizeof(ExactSum) * static_cast<double>(term.shown.count);
}

/// What the writer makes of a snapshot: the arrays in VTK's order and precision, or the cells of a table.
double writing_bytes(const input::Config& config, const Plan& plan, const TermPlan& term, double components) {
  const Layout& layout = term.shown;
  const bool is_table = std::ranges::count(term.region.dropped, false) <= 1;
  // A line, or a lone rank's grid, is one file with the holes between the boxes.
  const bool is_whole =
      !plan.fields.grid.is_list &&
      (is_table || (layout.all.size() == layout.patches.size() && layout.count * most_sparse >= layout.region.size()));
  const auto values = static_cast<double>(std::max(layout.count, is_whole ? layout.region.size() : 0));
  if (!is_table) return values * components * (sizeof(double) + (config.output.single_precision ? sizeof(float) : 0));
  constexpr double leading_columns = 4;
  return values * (components * sizeof(double) + (components + leading_columns) * sizeof(output::Number));
}

/// All but the ring.
Budget fixed_budget(const input::Config& config, const Plan& plan, bool writes_results) {
  Budget budget{.state = total(state_bytes(plan))};
  double writing = 0;
  for (const AveragePlan& average : plan.averages) {
    for (const TermPlan& term : average.terms)
      budget.scratch = std::max(budget.scratch, scratch_of(plan, average, term));
    if (!writes_results) continue;
    std::map<const TermPlan*, double> components;  // By the first term of each source, which stands for its layout.
    for (const Output& output : average.outputs) {
      const auto first = std::ranges::find(average.terms, average.term_of(output).source(), &TermPlan::source);
      components[&*first] += static_cast<double>(output.components.size());
    }
    double snapshot = 0;
    double copy = 0;
    for (const auto& [term, count] : components) {
      snapshot += count * plane_bytes(term->shown);
      copy += writing_bytes(config, plan, *term, count);
    }
    budget.snapshot = std::max(budget.snapshot, snapshot);
    writing = std::max(writing, copy);
  }
  budget.scratch += writing;
  return budget;
}

/// The bytes that a step moves, apart from reading its input once.
double traffic(const Plan& plan, std::span<const Path> paths, int depth) {
  double bytes = 0;
  for (int source = 0; source < std::ssize(paths); ++source) {
    if (paths[source] == Path::lent) continue;
    bytes += 2.0 * slot_count(paths[source], depth) * static_cast<double>(slot_bytes(plan, source));
  }
  for (const AveragePlan& average : plan.averages) {
    for (const TermPlan& term : average.terms) {
      const SourcePlan& source = plan.sources[term.source()];
      const std::size_t sums = sizeof(double) * (kernels::plane_count(term.rule.sums) + (term.weight ? 1 : 0));
      const std::size_t extrema = term.rule.extrema ? 2 * kernels::size_of(source.slot_type) : 0;
      bytes += 2.0 * static_cast<double>((sums + extrema) * source.layout.count);
    }
  }
  return bytes / depth;
}

int deepest(const Plan& plan, std::span<const Path> paths) {
  for (std::size_t source = 0; source < paths.size(); ++source) {
    if (paths[source] == Path::lent && plan.sources[source].is_folded) return deepest_lent;
  }
  return deepest_stashed;
}

}  // namespace

int slot_count(Path path, int depth) {
  if (path == Path::lent) return std::max(depth, 2);  // The host may read one while it writes the next.
  return path == Path::dense ? depth - 1 : depth;
}

std::size_t slot_bytes(const Plan& plan, int source) {
  const SourcePlan& planned = plan.sources[source];
  if (!planned.is_folded) return 0;
  return kernels::size_of(planned.slot_type) * kernels::padded(planned.layout.count) * plan.field_of(source).components;
}

Bytes state_bytes(const Plan& plan) {
  Bytes bytes{};
  for (const AveragePlan& average : plan.averages) {
    const double copies = static_cast<double>(average.frame_count()) * bin_count(*average.config);
    for (const TermShape& shape : term_shapes(plan, average)) {
      bytes[shape.on_device ? 1 : 0] += copies * static_cast<double>(shape.bytes());
    }
  }
  return bytes;
}

Budget make_budget(const input::Config& config, const Plan& plan, std::span<const Path> paths,
                   const Allowance& allowance) {
  const Bytes state = state_bytes(plan);
  const Bytes& free = allowance.free;
  const double limit = config.memory_limit ? static_cast<double>(*config.memory_limit) : HUGE_VAL;
  Budget budget = fixed_budget(config, plan, allowance.writes_results);
  const Bytes passing{budget.snapshot + budget.scratch, 0};
  const auto is_worth_it = [&](int depth) {
    const Bytes ring = ring_bytes(plan, paths, depth);
    for (int space = 0; space < 2; ++space) {
      if (ring[space] == 0) continue;
      if (ring[space] > free[space] / 4 || state[space] + passing[space] + ring[space] > free[space]) return false;
    }
    return budget.peak() + total(ring) <= limit &&
           traffic(plan, paths, depth) < (1 - least_gain) * traffic(plan, paths, 1);
  };
  budget.depth = config.depth.value_or(std::min(deepest(plan, paths), allowance.deepest));
  while (!config.depth && budget.depth > 1 && !is_worth_it(budget.depth)) --budget.depth;
  const Bytes ring = ring_bytes(plan, paths, budget.depth);
  budget.ring = total(ring);

  if (budget.peak() > limit) {
    fail(FIELDFOLD_ERROR_MEMORY,
         "the averages need {} of memory: {} for their state, {} for a ring of depth {} and {} for results on their "
         "way out. But memory.limit is {}",
         bytes_in_words(budget.peak()), bytes_in_words(budget.state), bytes_in_words(budget.ring), budget.depth,
         bytes_in_words(passing[0]), bytes_in_words(limit));
  }
  if (const double both = allowance.old_state + budget.state + budget.scratch;
      allowance.old_state > 0 && both > limit) {
    fail(FIELDFOLD_ERROR_MEMORY,
         "moving the boxes needs {} of memory for the old and the new state, but memory.limit is {}",
         bytes_in_words(both), bytes_in_words(limit));
  }
  // The system would grant host memory that it does not have, and kill the solver when that is touched.
  for (int space = 0; space < 2; ++space) {
    if (state[space] + ring[space] <= free[space]) continue;
    fail(FIELDFOLD_ERROR_MEMORY,
         "the averages need {} of {} memory for their state and {} for a ring of depth {}, but {} is free for this "
         "process",
         bytes_in_words(state[space]), space == 0 ? "host" : "GPU", bytes_in_words(ring[space]), budget.depth,
         bytes_in_words(free[space]));
  }
  return budget;
}

}  // namespace fieldfold::plugin
