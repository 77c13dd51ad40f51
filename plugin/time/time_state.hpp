// Everything that follows from the solver's clock alone, and so is the same on every rank.
#pragma once

#include <optional>
#include <vector>

#include "input/config.hpp"
#include "plugin/time/clock.hpp"
#include "plugin/time/sampler.hpp"
#include "plugin/time/windows.hpp"

namespace fieldfold::plugin {

/// Diagnostics are collected from the device, exchanged and acted on after every so many steps.
inline constexpr std::int64_t exchange_period = 16;

/// What one step has to do.
struct StepActions {
  std::optional<Interval> interval;          ///< The step's interval. Without one there is nothing to do.
  std::vector<std::vector<Action>> actions;  ///< The actions of each average.
  bool repeats = false;                      ///< Whether the step has no interval because it is the latest step again.
  bool writes = false;                       ///< `output.every` is due.
  bool checkpoints = false;
  bool exchanges = false;
  bool reads_state = false;  ///< Some result or batch needs the tapes folded.

  [[nodiscard]] bool is_collective() const { return exchanges || reads_state; }
  [[nodiscard]] bool adds_to(std::size_t average) const;
};

/// The decision that an average with `start: {steady: ...}` begins after that step.
struct SteadyStart {
  std::size_t average = 0;
  std::int64_t after_step = 0;
};

/// A plain value: a step is tried on a copy, which takes the original's place if the step is accepted.
struct TimeState {
  Clock clock;
  Sampler sampler;
  std::vector<Windows> windows;

  void advance(const input::Config& config, const fieldfold_step& step, StepActions& due);
  void apply(const SteadyStart& start) { windows[start.average].steady_after = start.after_step; }
};

}  // namespace fieldfold::plugin
