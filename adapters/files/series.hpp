// Which files make up a series, in which order and at which times.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reader.hpp"

namespace fieldfold::files {

struct Frame {
  std::vector<Path> pieces;
  std::optional<double> time;
};

/// Lists the frames of .pvd and .series files, data files and patterns. There is at least one frame, and its files
/// exist. Either no frame has a time, or all do and the times rise.
std::vector<Frame> list_frames(const std::vector<std::string>& arguments, bool ignore_times);

}  // namespace fieldfold::files
