#include "plugin/plan/plan.hpp"

#include <algorithm>

#include "plugin/base/named.hpp"
#include "plugin/plan/planner.hpp"
#include "plugin/time/windows.hpp"

namespace fieldfold::plugin {
namespace {

using kernels::Type;

/// A fold reads one type, so a float32 field that meets another type in some state is stashed as float64.
void widen_partners(Plan& plan) {
  const auto widen = [&](const StatePlan& state) {
    std::vector<Type*> types;
    for (const StatePlan::Operand& operand : state.operands) types.push_back(&plan.rings[operand.ring].slot_type);
    if (state.weight) types.push_back(&plan.rings[*state.weight].slot_type);
    if (std::ranges::all_of(types, [&](const Type* type) { return *type == *types[0]; })) return false;
    for (Type* type : types) *type = Type::float64;
    return true;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (const AveragePlan& average : plan.averages) changed |= std::ranges::any_of(average.states, widen);
  }
}

}  // namespace

int AveragePlan::frame_count() const { return config->window ? pane_count(*config) + 1 : 1; }

Plan::Plan(const input::Config& config, Inputs surveyed, int rank, int rank_count)
    : rank(rank), rank_count(rank_count), inputs(std::move(surveyed)) {
  for (int input = 0; input < std::ssize(inputs.list); ++input) fields.push_back({inputs.list[input], input});
  for (const input::Diagnostics& diagnostics : config.diagnostics) {
    const int field = find_field(diagnostics.field);
    const int ring = ring_for(field, fields[field].whole());
    for (const std::string& name : diagnostics.names) {
      rings[ring].reduce = std::max(rings[ring].reduce, diagnostic_named(name).needs);
    }
  }
  for (const input::Average& average : config.averages) averages.push_back(plan_average(*this, config, average));
  widen_partners(*this);
}

int Plan::find_field(std::string_view name) const { return position_named(fields, name); }

FileLayout Plan::files_of(const StatePlan& state) const {
  const Field& field = field_of(state.ring());
  return field.mesh->files(field, state.region, state.shown, rank_count);
}

int Plan::ring_for(int field, const Box& region) {
  const auto found = std::ranges::find_if(
      rings, [&](const RingPlan& ring) { return ring.field == field && ring.layout.region == region; });
  if (found != rings.end()) return static_cast<int>(found - rings.begin());
  const Field& its = fields[field];
  rings.push_back({field, Layout(region, inputs.order, its.is_particle ? std::span<const Placed>() : its.all, rank),
                   its.type == Type::float32 ? Type::float32 : Type::float64});
  return static_cast<int>(rings.size()) - 1;
}

}  // namespace fieldfold::plugin
