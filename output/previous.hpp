// The numbered folders under previous/, which hold what reruns and rollbacks have set aside.
#pragma once

#include <string>
#include <vector>

#include "output/files.hpp"

namespace fieldfold::output::previous {

/// What leaves the output directory is gathered here, until `publish` gives the folder its number.
Path staging(const Path& directory);

/// Moves all the checkpoints to the staging folder, for a run that starts afresh.
void stage_all_checkpoints(const Path& directory);
/// Stages the named checkpoints, for a run that goes on from an earlier one. A damaged checkpoint is renamed,
/// so that it does not pass for abandoned.
void stage_checkpoints(const Path& directory, const std::vector<std::string>& abandoned,
                       const std::vector<std::string>& damaged);

/// Returns the numbered folder, or nothing if nothing has left. Only the last three reruns and the last three
/// rollbacks keep their checkpoints' state.
Path publish(const Path& directory);

/// Lists the folders of checkpoints that rollbacks have abandoned since a run last started afresh, the latest first.
std::vector<Path> abandoned_branches(const Path& directory);
/// Lists the folders of checkpoints that runs which started afresh have replaced.
std::vector<Path> replaced_branches(const Path& directory);
/// Lists the folders of all checkpoints that have been set aside.
std::vector<Path> all_branches(const Path& directory);

}  // namespace fieldfold::output::previous
