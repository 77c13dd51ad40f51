// When the wall clock asks for a checkpoint, and which checkpoints stay.
#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "input/config.hpp"
#include "plugin/checkpoint/heading.hpp"

namespace fieldfold::plugin {

/// All times are seconds since the run's first step.
class CheckpointTimer {
 public:
  CheckpointTimer() = default;
  /// `bytes` is the size of a checkpoint, which tells what the first will cost.
  CheckpointTimer(const input::Checkpoint& config, double bytes);

  /// Whether the timer will ever be due. All ranks give the same answer.
  [[nodiscard]] bool is_running() const { return due_ < HUGE_VAL; }
  [[nodiscard]] bool is_due(double now) const { return now >= due_; }
  /// Whether nobody has asked for its checkpoints.
  [[nodiscard]] bool is_automatic() const { return is_automatic_; }
  /// Notes one of the timer's checkpoints, whether it was written or not.
  void note(double began, double ended);
  /// A solver that asks for checkpoints restarts from those, so automatic ones would serve nothing.
  void yield_to_solver();

 private:
  double due_ = HUGE_VAL;
  double interval_ = 0;
  bool is_automatic_ = false;
};

/// Returns whether each checkpoint stays, the oldest first. `resumed` is the path of the one that this run began from.
std::vector<char> choose_kept(std::span<const Listing> all, std::int64_t keep, const std::string& resumed,
                              const std::function<bool(const std::string&)>& exists);

}  // namespace fieldfold::plugin
