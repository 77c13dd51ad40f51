// Shares a node's cores and memory among the ranks that run on it.
#pragma once

#include <span>

#include "kernels/backend.hpp"
#include "plugin/base/ranks.hpp"

namespace fieldfold::plugin {

/// The share of the cores that this rank may run on, when each core is divided among the ranks that may use it.
/// Collective.
double share_of_cores(Ranks& ranks);

/// The bytes that are this rank's, when each pool is shared out by what its ranks need. Collective.
double share_of_memory(std::span<const kernels::Headroom> pools, double need, Ranks& ranks);

}  // namespace fieldfold::plugin
