#include "kernels/state.hpp"

#include <algorithm>
#include <cassert>

#include "kernels/math/rules.hpp"

namespace fieldfold::kernels {
namespace {

std::vector<RuleInfo> describe_rules(Type type) {
  std::vector<RuleInfo> all(Rules<double>::size);
  for (int position = 0; position < std::ssize(all); ++position) {
    const auto rule = static_cast<Rule>(position);
    visit_rule(rule, type, [&]<class R>(R blank, auto) {
      all[position] = {rule, R::family, R::inputs};
      blank.planes([&]<class Value>(const Plane& plane, Value value) {
        const Type its_type = std::is_same_v<Value, float> ? Type::float32 : Type::float64;
        all[position].planes.push_back({plane.name, plane.index, plane.role, its_type, value});
      });
    });
  }
  return all;
}

/// Gives a cell that is blank but for its records. Adding zero makes -0 into +0, so that no tie depends on the order.
template <class R>
R read_records(const HostPlanes& planes, std::int64_t i) {
  R cell;
  for_each_plane(cell, [&](int position, const Plane& plane, auto& member) {
    if (plane.role == Role::record) member = planes[position][i] + 0.0;
  });
  return cell;
}

}  // namespace

int RuleInfo::count(Role role) const { return static_cast<int>(std::ranges::count(planes, role, &PlaneInfo::role)); }

std::size_t RuleInfo::cell_bytes() const {
  std::size_t bytes = 0;
  for (const PlaneInfo& plane : planes) bytes += size_of(plane.type);
  return bytes;
}

int RuleInfo::find(std::string_view stem, int index) const {
  const auto found =
      std::ranges::find_if(planes, [&](const PlaneInfo& plane) { return plane.stem == stem && plane.index == index; });
  return found == planes.end() ? -1 : static_cast<int>(found - planes.begin());
}

bool RuleInfo::has_planes_of(const RuleInfo& other) const {
  return std::ranges::all_of(other.planes, [&](const PlaneInfo& plane) { return find(plane.stem, plane.index) >= 0; });
}

std::span<const RuleInfo> all_rules(Type type) {
  // These are never freed, since a solver may close its averager from a destructor that runs at exit.
  static const auto* const narrow = new std::vector(describe_rules(Type::float32));
  static const auto* const wide = new std::vector(describe_rules(Type::float64));
  return type == Type::float32 ? *narrow : *wide;
}

std::size_t state_bytes(Rule rule, Type type, std::int64_t count) {
  return (describe(rule, type).cell_bytes() + sizeof(*State::weights)) * padded(count) + alignment;
}

State lay_out_state(Rule rule, Type type, std::int64_t count, std::byte* memory) {
  State state{rule, type, count};
  const std::vector<PlaneInfo>& planes = describe(rule, type).planes;
  for (std::size_t position = 0; position < planes.size(); ++position) {
    state.planes[position] = memory;
    memory += size_of(planes[position].type) * padded(count);
  }
  state.weights = reinterpret_cast<double*>(memory);
  state.irregular = reinterpret_cast<std::int32_t*>(state.weights + padded(count));
  return state;
}

State view_as(Rule rule, const State& state, int input) {
  State view = state;
  view.rule = rule;
  view.planes = {};
  const std::vector<PlaneInfo>& wanted = describe(rule).planes;
  for (std::size_t position = 0; position < wanted.size(); ++position) {
    const int found = describe(state.rule).find(wanted[position].stem, wanted[position].index + input);
    assert(found >= 0 && "the state has every plane of the rule");
    view.planes[position] = state.planes[found];
  }
  return view;
}

void recentre(Rule rule, std::span<double> cell, double weight, std::span<const double> centre) {
  visit_rule(rule, Type::float64, [&]<class R>(R, auto) {
    R moved;
    for_each_plane(moved, [&](int position, const Plane&, auto& member) { member = cell[position]; });
    typename R::Signals to;
    std::copy_n(centre.begin(), to.size(), to.begin());
    moved.recentre(weight, to);
    for_each_plane(moved, [&](int position, const Plane&, auto member) { cell[position] = member; });
  });
}

void merge_records(Rule rule, HostPlanes& into, const HostPlanes& from, std::span<const std::int64_t> targets) {
  visit_rule(rule, Type::float64, [&]<class R>(R, auto) {
    for (std::int64_t i = 0; i < std::ssize(targets); ++i) {
      if (targets[i] < 0) continue;
      R merged = read_records<R>(into, targets[i]);
      merged.merge(read_records<R>(from, i), 1, 1);
      for_each_plane(merged, [&](int position, const Plane& plane, auto member) {
        if (plane.role == Role::record) into[position][targets[i]] = member;
      });
    }
  });
}

}  // namespace fieldfold::kernels
