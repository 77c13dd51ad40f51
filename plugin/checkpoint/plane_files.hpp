// The raw planes of a checkpoint: one file for each average and rank.
#pragma once

#include <cstddef>

#include "output/files.hpp"
#include "plugin/checkpoint/manifest.hpp"
#include "plugin/fold/average.hpp"

namespace fieldfold::plugin {

output::Path plane_file(const output::Path& checkpoint, std::size_t average, std::size_t rank);

SavedFile save_planes(const output::Path& path, const Average& average, bool is_root);

/// Throws Damaged if the file is not as it was written.
void verify_planes(const output::Path& path, const SavedFile& file);

/// Whether the checkpoint holds that plane of the state, under its own name or another.
bool has_plane(const SavedAverage& saved, const StateShape& shape, const std::string& plane);

/// Gives `average` the planes of the checkpoint's average at that position, whatever boxes and ranks wrote them. The
/// source refers to all its arguments.
PlaneSource saved_planes(const output::Path& checkpoint, std::size_t index, const SavedAverage& saved,
                         const Average& average, const Ranks& ranks);

}  // namespace fieldfold::plugin
