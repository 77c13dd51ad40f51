// A run's state into a manifest, and out of a checkpoint if that fits the configuration.
#pragma once

#include "plugin/checkpoint/checkpoints.hpp"

namespace fieldfold::plugin {

/// All but the heading and the files.
Manifest describe(const input::Config& config, Pipeline& pipeline, const TimeState& time_state);

/// Refuses an average that has changed.
TimeState restore_timetable(const Checkpoint& checkpoint, const input::Config& config);

/// Replaces all of the run's state. Refuses another grid, and statistics that the saved state does not give.
void restore(const Checkpoint& checkpoint, const Ranks& ranks, Pipeline& pipeline);

}  // namespace fieldfold::plugin
