// Pools the cells of a state along its collapsed axes.
#pragma once

#include "plugin/base/ranks.hpp"
#include "plugin/fold/rule_state.hpp"
#include "plugin/plan/plan.hpp"

namespace fieldfold::plugin {

/// Sets all of `pool` but its error bars, with the same bits on every rank and for any decomposition. Collective.
void collapse(const Plan& plan, const StatePlan& state, const RuleState& cells, double nominal_weight, RuleState& pool,
              Ranks& ranks);

}  // namespace fieldfold::plugin
