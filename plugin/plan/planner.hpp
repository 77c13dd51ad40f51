// Chooses the states that give one average's results.
#pragma once

#include "plugin/plan/plan.hpp"

namespace fieldfold::plugin {

/// Adds the rings that the average reads to the plan, or refuses an average that does not fit its fields.
AveragePlan plan_average(Plan& plan, const input::Config& config, const input::Average& average);

}  // namespace fieldfold::plugin
