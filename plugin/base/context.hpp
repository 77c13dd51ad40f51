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
  std::int32_t steps = FIELDFOLD_LIVE;  ///< As in fieldfold_options.
  DeferredErrors deferred;
  Devices devices;
  std::unique_ptr<Outbox> outbox;                     ///< None if no files are written.
  std::function<void(const std::string&)> on_result;  ///< If set, it takes the place of the averages' files.
};

}  // namespace fieldfold::plugin
