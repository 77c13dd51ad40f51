#include "plugin/fold/error_bars.hpp"

#include <algorithm>
#include <cmath>

#include "plugin/time/time_state.hpp"

namespace fieldfold::plugin {
namespace {

/// The variance over the squared standard error is the number of independent samples.
constexpr double least_independent_samples = 50;
/// With fewer batches, a single series passes that test by chance too often.
constexpr std::int64_t least_batches = 16;
/// For how many batches in a row a bound must hold.
constexpr std::size_t streak = 4;

}  // namespace

double Batches::end(double weight) {
  const double factor = last_weight * weight;
  if (count++ == 0) first_weight = weight;
  last_weight = weight;
  return factor;
}

bool Batches::can_trust(double squared_error, double variance) const {
  return count >= least_batches && variance > least_independent_samples * squared_error;
}

void Verdicts::add(std::int64_t step, const Batches& batches, std::span<const kernels::BatchSums> fields) {
  while (latest.size() > streak && latest[streak].step <= step - 2 * exchange_period) latest.erase(latest.begin());
  std::vector<Verdict>& now = latest.emplace_back(Batch{step}).fields;
  for (const kernels::BatchSums& sums : fields) {
    now.push_back({batches.can_trust(sums.spread, sums.variance), std::sqrt(sums.spread / sums.cells),
                   std::sqrt(sums.mean_square / sums.cells)});
  }
}

bool Verdicts::meet(const input::Bound& bound, std::int64_t last_step) const {
  const auto is_within = [&](const Verdict& verdict) {
    return verdict.is_trusted && ((bound.absolute && verdict.error <= *bound.absolute) ||
                                  (bound.relative && verdict.error <= *bound.relative * verdict.mean));
  };
  std::size_t in_a_row = 0;
  for (const Batch& batch : latest) {
    if (batch.step > last_step) break;
    in_a_row = !batch.fields.empty() && std::ranges::all_of(batch.fields, is_within) ? in_a_row + 1 : 0;
  }
  return in_a_row >= streak;
}

void RunningMean::add(double value, double its_weight) {
  const double before = weight;
  const double deviation = value - mean;
  weight += its_weight;
  mean += deviation * (its_weight / weight);
  moment += deviation * (deviation * (before * (its_weight / weight)));
  if (weight <= batch_growth * batches.last_weight) return;
  spread += batches.end(weight) * (mean - previous) * (mean - previous);
  previous = mean;
}

double RunningMean::value() const { return weight > 0 ? mean : std::nan(""); }

double RunningMean::standard_error() const {
  const double squared_error = spread * batches.scale(weight);
  return batches.can_trust(squared_error, moment / weight) ? std::sqrt(squared_error) : std::nan("");
}

}  // namespace fieldfold::plugin
