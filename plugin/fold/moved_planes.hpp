// Brings an average's planes to boxes that have moved.
#pragma once

#include "plugin/fold/average.hpp"

namespace fieldfold::plugin {

/// Gives `to` the planes of the same average on its former boxes. Each call of the source is collective.
PlaneSource moved_planes(const Average& from, const Average& to, Ranks& ranks);

}  // namespace fieldfold::plugin
