// A configuration and its cost, in words.
#pragma once

#include <string>
#include <vector>

#include "output/files.hpp"
#include "plugin/plan/budget.hpp"

namespace fieldfold::plugin {

/// A line for each average, field with diagnostics and selection, and one for the files.
std::vector<std::string> explain_config(const input::Config& config, const output::Path& directory);

std::string explain_budget(const Budget& budget);

/// The budget of one rank that holds every field whole, in arrays of that type.
Budget estimate_budget(const input::Config& config, Inputs inputs, kernels::Type type);

}  // namespace fieldfold::plugin
