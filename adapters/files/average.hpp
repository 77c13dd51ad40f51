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
  bool continues = false;  ///< The saved average goes on.
  bool is_moving = false;  ///< Even though that was on a mesh with other coordinates.
};

/// False if the files held bad values. The results are then written without them.
bool average(const Options& options, const AverageRequest& request);

}  // namespace fieldfold::files
