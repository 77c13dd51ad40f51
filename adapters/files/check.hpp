// `fieldfold check`: validates a configuration and says what it will compute, touching no file.
#pragma once

#include <cstdint>
#include <fieldfold/fieldfold.hpp>
#include <string>
#include <vector>

namespace fieldfold::files {

struct CheckRequest {
  std::vector<std::int64_t> cells;  ///< The grid's size. Without it there is no grid, and so no memory figure.
  std::vector<double> origin;
  std::vector<double> spacing;
  std::vector<std::string> vectors;
  std::vector<std::string> particles;
  std::string type = "float64";
};

std::string check(Options options, const CheckRequest& request);

}  // namespace fieldfold::files
