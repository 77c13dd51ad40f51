// Whether a checkpoint fits the configuration and the mesh of a later run.
#pragma once

#include "plugin/checkpoint/checkpoints.hpp"

namespace fieldfold::plugin {

/// Names an average in a manifest, with all that must be the same for a later run to continue it.
SavedAverage identify(const input::Config& config, const Plan& plan, const Average& average);

/// Gives the checkpoint's clock and windows, or refuses an average whose settings have changed.
TimeState saved_time(const Checkpoint& checkpoint, const input::Config& config);

/// Gives the manifest as these averages can restore it. It refuses other shapes, and statistics that the saved planes
/// do not give.
Manifest fit_manifest(const Checkpoint& checkpoint, const Plan& plan, std::span<const Average> averages);

/// Refuses a mesh that is not that of the checkpoint.
void check_geometry(const Checkpoint& checkpoint, const Geometry& geometry);

}  // namespace fieldfold::plugin
