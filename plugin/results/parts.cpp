#include "plugin/results/parts.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace fieldfold::plugin {
namespace {

std::int64_t total_size(std::span<const Placed> boxes) {
  std::int64_t size = 0;
  for (const Placed& placed : boxes) size += placed.box.size();
  return size;
}

/// The field's boxes without the nodes that they share, if they then cover it exactly.
std::optional<std::vector<Placed>> disjoint_cover(const Field& field, const Grid& grid) {
  const Box whole = grid.box(field.on_nodes);
  std::vector<Placed> trimmed = field.all;
  for (Placed& placed : trimmed) {
    for (int axis = 0; axis < 3; ++axis) {
      if (field.on_nodes[axis] && placed.box.hi[axis] < whole.hi[axis]) --placed.box.hi[axis];
    }
  }
  if (total_size(trimmed) == whole.size()) return trimmed;
  if (total_size(field.all) == whole.size()) return field.all;
  return std::nullopt;
}

/// One box for a rank whose boxes make one.
std::vector<Placed> join_boxes(const std::vector<Placed>& boxes) {
  std::map<std::int64_t, std::vector<Placed>> by_rank;
  for (const Placed& placed : boxes) by_rank[placed.rank].push_back(placed);
  std::vector<Placed> joined;
  for (const auto& [rank, own] : by_rank) {
    Box around = own[0].box;
    for (const Placed& placed : own) around = hull(around, placed.box);
    if (around.size() == total_size(own)) {
      joined.push_back({rank, around});
    } else {
      joined.insert(joined.end(), own.begin(), own.end());
    }
  }
  return joined;
}

/// VTK's pieces share their boundary points, so a piece of points reaches one further than its own.
std::vector<Placed> pieces_of(const std::vector<Placed>& cover, const Box& region, bool on_points) {
  std::vector<Placed> pieces;
  for (const Placed& placed : cover) {
    const Box part = intersect(placed.box, region);
    if (!part.empty()) pieces.push_back({placed.rank, part});
  }
  pieces = join_boxes(pieces);
  if (!on_points) return pieces;
  for (Placed& piece : pieces) {
    for (int axis = 0; axis < 3; ++axis) {
      piece.box.hi[axis] = std::min(piece.box.hi[axis] + 1, region.hi[axis]);
      if (piece.box.extent(axis) == 1 && region.extent(axis) > 1) piece.box.hi[axis] = piece.box.lo[axis];
    }
  }
  std::erase_if(pieces, [](const Placed& piece) { return piece.box.empty(); });
  return pieces;
}

void lay_out_table(ResultPart& part, const Grid& grid, const Field& field) {
  ResultPart::Member& member = part.members[0];
  const Box& region = member.state->shown.region;
  part.form = ResultPart::Form::table;
  member.files = {{0, region}};
  for (int axis = 0; axis < 3; ++axis) {
    if (!member.state->region.dropped[axis]) part.axis = axis;
  }
  if (part.axis < 0) return;
  if (grid.is_list) {
    member.files = join_boxes(member.state->shown.all);
    return;
  }
  for (std::int64_t at = region.lo[part.axis]; at < region.hi[part.axis]; ++at) {
    part.coordinates.push_back(grid.axes[part.axis].position(at, field.on_nodes[part.axis]));
  }
}

void choose_files(ResultPart& part, const Grid& grid, const Field& field, bool is_pooled, const Ranks& ranks) {
  ResultPart::Member& member = part.members[0];
  const Layout& layout = member.state->shown;
  if (is_pooled || (ranks.alone() && total_size(layout.all) * most_sparse >= layout.region.size())) {
    member.files = {{0, layout.region}};
  } else if (const auto cover = disjoint_cover(field, grid)) {
    member.files = pieces_of(*cover, layout.region, member.on_points);
    part.form = ResultPart::Form::pieces;
  } else {
    member.files = layout.all;
    part.form = ResultPart::Form::blocks;
  }
}

void lay_out_mesh(ResultPart& part, const Grid& grid, const Field& field) {
  const ResultPart::Member& member = part.members[0];
  const Region& region = member.state->region;
  part.extents.resize(member.files.size());
  for (int index = 0; index < 3; ++index) {
    const Axis& axis = grid.axes[index];
    const std::int64_t lo = region.box.lo[index];
    const std::int64_t hi = region.box.hi[index];
    std::vector<double>& points = part.mesh.points[axis.letter];
    if (region.dropped[index]) {
      const double middle =
          (axis.position(lo, field.on_nodes[index]) + axis.position(hi - 1, field.on_nodes[index])) / 2;
      points = {index < grid.dimensions ? middle : axis.origin};
      continue;
    }
    // Cells lie between points. Values on any nodes are points themselves, at their own positions.
    const std::int64_t beyond = member.on_points ? 0 : 1;
    for (std::int64_t at = lo; at < hi + beyond; ++at) {
      points.push_back(axis.position(at, field.on_nodes[index] || !member.on_points));
    }
    part.mesh.uniform = part.mesh.uniform && axis.edges.empty();
    part.mesh.spacing[axis.letter] = axis.spacing;
    for (std::size_t file = 0; file < member.files.size(); ++file) {
      const std::size_t first = std::size_t{2} * axis.letter;
      part.extents[file][first] = member.files[file].box.lo[index] - lo;
      part.extents[file][first + 1] = member.files[file].box.hi[index] - lo - 1 + beyond;
    }
  }
}

bool can_share(const ResultPart& a, const ResultPart& b) {
  const bool is_list = a.axis >= 0 && a.coordinates.empty();
  if (is_list && a.members[0].files != b.members[0].files) return false;
  return a.form == b.form && a.mesh == b.mesh && a.extents == b.extents && a.axis == b.axis &&
         a.coordinates == b.coordinates &&
         std::ranges::equal(a.members[0].files, b.members[0].files, {}, &Placed::rank, &Placed::rank);
}

}  // namespace

std::vector<ResultPart> plan_parts(const Plan& plan, const AveragePlan& average, const Ranks& ranks) {
  const Grid& grid = plan.fields.grid;
  std::vector<ResultPart> parts;
  for (const int ring : average.rings) {
    ResultPart::Member member;
    for (int output = 0; output < std::ssize(average.outputs); ++output) {
      const StatePlan& state = average.state_of(average.outputs[output]);
      if (state.ring() != ring) continue;
      member.state = &state;
      member.outputs.push_back(output);
    }
    if (member.state == nullptr) continue;
    const Field& field = plan.field_of(ring);
    const Axes dropped = member.state->region.dropped;
    for (int axis = 0; axis < 3; ++axis) member.on_points |= field.on_nodes[axis] && !dropped[axis];

    ResultPart part{.members = {member}};
    if (std::ranges::count(dropped, false) <= 1) {
      lay_out_table(part, grid, field);
    } else {
      choose_files(part, grid, field, average.is_collapsed, ranks);
      lay_out_mesh(part, grid, field);
    }
    if (!average.is_collapsed)
      part.members[0].routes = Routes(member.state->shown, part.members[0].files, ranks.rank());

    const auto same = std::ranges::find_if(parts, [&](const ResultPart& other) { return can_share(other, part); });
    if (same == parts.end()) {
      parts.push_back(std::move(part));
    } else {
      same->members.push_back(std::move(part.members[0]));
    }
  }
  return parts;
}

}  // namespace fieldfold::plugin
