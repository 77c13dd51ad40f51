#include "plugin/diagnostics/steady.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

namespace fieldfold::plugin {
namespace {

constexpr std::size_t most_blocks = 512;
constexpr std::size_t least_blocks = 100;
/// One slow swing also satisfies MSER. A steady series crosses its mean again and again...
constexpr int least_crossings = 10;
/// ...unless it has no noise, and has settled to this share of its range.
constexpr double settled = 1e-6;
/// MSER alone accepts a drift of several times the noise, so the slope must be within so many of its standard errors.
constexpr double most_slope = 2;

struct Tail {
  std::span<const double> values;
  double mean = 0;
};

Tail best_tail(std::span<const double> series) {
  Tail best;
  double least = 0;
  double mean = 0;
  double moment = 0;
  for (std::size_t length = 1; length <= series.size(); ++length) {
    const auto count = static_cast<double>(length);
    const double deviation = series[series.size() - length] - mean;
    mean += deviation / count;
    moment += deviation * deviation * (count - 1) / count;
    if (length < series.size() / 10) continue;  // A few values can agree by chance.
    if (const double error = moment / (count * count); best.values.empty() || error <= least) {
      best = {series.last(length), mean};
      least = error;
    }
  }
  return best;
}

/// Fits a line. The slope's error allows for the correlation of neighbouring residuals.
bool drifts(std::span<const double> values) {
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  const auto place = [&](std::size_t i) { return static_cast<double>(i) - static_cast<double>(values.size() - 1) / 2; };
  double leverage = 0;
  double slope = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    leverage += place(i) * place(i);
    slope += place(i) * (values[i] - mean);
  }
  slope /= leverage;

  double squares = 0;
  double products = 0;
  double previous = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double residual = values[i] - mean - slope * place(i);
    squares += residual * residual;
    products += residual * std::exchange(previous, residual);
  }
  const double correlation = std::max(products / squares, 0.0);
  const double variance = squares / static_cast<double>(values.size()) * (1 + correlation) / (1 - correlation);
  return slope * slope * leverage > most_slope * most_slope * variance;
}

double range_of(std::span<const double> values) {
  const auto [low, high] = std::ranges::minmax(values);
  return high - low;
}

}  // namespace

void SteadyDetector::add(double value) {
  open_sum += value;
  if (++open_count < block_length) return;
  means.push_back(open_sum / static_cast<double>(open_count));
  open_sum = 0;
  open_count = 0;
  if (means.size() < most_blocks) return;
  for (std::size_t i = 0; i < most_blocks / 2; ++i) means[i] = (means[2 * i] + means[2 * i + 1]) / 2;
  means.resize(most_blocks / 2);
  block_length *= 2;
}

bool SteadyDetector::is_steady() const {
  if (means.size() < least_blocks) return false;
  const double range = range_of(means);
  if (range == 0) return false;
  if (range_of(std::span(means).last(means.size() / 2)) <= settled * range) return true;

  const Tail tail = best_tail(means);
  int crossings = 0;
  for (std::size_t i = 1; i < tail.values.size(); ++i) {
    crossings += (tail.values[i] > tail.mean) != (tail.values[i - 1] > tail.mean) ? 1 : 0;
  }
  if (2 * tail.values.size() <= means.size() || crossings < least_crossings) return false;
  // The beginning of a long tail holds the last of the transient, which is no drift now.
  return !drifts(tail.values.last(std::min(tail.values.size(), std::max(means.size() / 2, most_blocks / 4))));
}

}  // namespace fieldfold::plugin
