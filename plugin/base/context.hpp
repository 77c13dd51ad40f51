// What an averager has from its creation on, and all its parts share.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "input/config.hpp"
#include "plugin/base/devices.hpp"
#include "plugin/base/error.hpp"
#include "plugin/base/outbox.hpp"
#include "plugin/base/ranks.hpp"

namespace fieldfold::plugin {

struct Context {
  Ranks ranks;
  Log log;
  input::Config config;
  std::int32_t steps = FIELDFOLD_LIVE;  ///< Where the steps come from, as in fieldfold_options.
  DeferredErrors deferred;
  Devices devices;
  std::unique_ptr<Outbox> outbox;  ///< The outbox, unless no files are written.
  /// The solver's callback. If set, it takes the place of the averages' files.
  std::function<void(const std::string&)> on_result;
};

}  // namespace fieldfold::plugin
