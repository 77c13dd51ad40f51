#include "plugin/checkpoint/retention.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

namespace fieldfold::plugin {
namespace {

constexpr double first_interval = 10;
constexpr double longest_interval = 15 * 60;
/// Automatic checkpoints take at most one part in this many of the run's time.
constexpr double run_per_checkpoint = 50;
/// The bytes written in a second, from which the cost of the first checkpoint is estimated.
constexpr double assumed_speed = 500e6;
/// A file that the solver overwrites has the state of the newest checkpoint for it, or still that of the one before.
constexpr int checkpoints_per_path = 2;

}  // namespace

CheckpointTimer::CheckpointTimer(const input::Checkpoint& config, double bytes) {
  if (!config.enabled || config.every) return;
  is_automatic_ = !config.every_seconds;
  interval_ = config.every_seconds.value_or(first_interval);
  due_ = is_automatic_ ? std::max(interval_, run_per_checkpoint * bytes / assumed_speed) : interval_;
}

void CheckpointTimer::note(double began, double ended) {
  if (is_automatic_) interval_ = std::min(2 * interval_, longest_interval);
  due_ = ended + std::max(interval_, is_automatic_ ? run_per_checkpoint * (ended - began) : 0);
}

void CheckpointTimer::yield_to_solver() {
  if (is_automatic_) due_ = HUGE_VAL;
}

std::vector<char> choose_kept(std::span<const Listing> all, std::int64_t keep, const std::string& resumed,
                              const std::function<bool(const std::string&)>& exists) {
  std::vector<char> stays;
  std::int64_t asked_for = std::ranges::count(all, false, &Listing::is_automatic);
  std::set<std::uint64_t> doublings;
  std::map<std::string, int> claims;
  for (const Listing& each : all) {
    for (const std::string& path : each.kept_for) ++claims[path];
  }
  for (const Listing& each : all) {
    bool is_wanted = false;
    if (each.is_automatic) {
      // The oldest of each doubling of age stays, so that it lives to fill the next.
      const auto age = static_cast<std::uint64_t>(all.back().clock.last.count - each.clock.last.count);
      is_wanted = doublings.insert(std::bit_floor(age)).second || each.path == resumed;
    } else {
      is_wanted = asked_for-- <= keep;
    }
    for (const std::string& path : each.kept_for) {
      if (claims[path]-- <= checkpoints_per_path && exists(path)) is_wanted = true;
    }
    stays.push_back(is_wanted || &each == &all.back() ? 1 : 0);
  }
  return stays;
}

}  // namespace fieldfold::plugin
