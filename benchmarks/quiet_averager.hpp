#pragma once

#include <string>

#include <fieldfold/fieldfold.hpp>

namespace bench {

/// Makes an averager that logs nothing and, unless `output` says otherwise, writes nothing.
inline fieldfold::Averager quiet_averager(const std::string& yaml, const std::string& output = "false") {
  fieldfold::Options options;
  options.config_text = yaml + "output: " + output + "\ncheckpoint: false\n";
  options.log = [](int, const char*) {};
  return fieldfold::Averager(options);
}

}  // namespace bench
