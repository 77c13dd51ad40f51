// `fieldfold average`: streams a series of files through the plugin, one step in memory at a time.
#pragma once

#include <fieldfold/fieldfold.hpp>
#include <string>
#include <vector>

namespace fieldfold::files {

struct AverageRequest {
  std::vector<std::string> series;
  bool ignore_times = false;
  bool prefer_points = false;
  bool continues = false;  ///< Whether the saved average goes on.
  bool is_moving = false;  ///< Whether the saved average may come from a mesh with other coordinates.
};

/// Averages the series. Returns false if the files held bad values; the results are then written without them.
bool average(const Options& options, const AverageRequest& request);

}  // namespace fieldfold::files
