// What the system leaves to this process.
#pragma once

#include <optional>
#include <vector>

#include "kernels/backend.hpp"

namespace fieldfold::kernels::cpu {

/// The free memory of the node, of each control group that the process is in, and of its address space.
std::vector<Headroom> memory_headroom();

/// How many cores' worth of time its control groups allow, if they have a quota.
std::optional<double> core_quota();

}  // namespace fieldfold::kernels::cpu
