// How a structured mesh lays out the files of its results.
#include <algorithm>
#include <optional>

#include "plugin/space/structured_mesh.hpp"

namespace fieldfold::plugin {
namespace {

/// A lone rank writes one file with NaN in the holes, unless the holes are this many times its boxes.
constexpr std::int64_t most_sparse = 8;

/// The field's boxes without the nodes that they share, if they then cover it exactly.
std::optional<std::vector<Placed>> disjoint_cover(const Variable& field) {
  const Box whole = field.whole();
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

}  // namespace

FileLayout StructuredMesh::files(const Variable& variable, const Region& region, const Layout& shown,
                                 int rank_count) const {
  if (std::ranges::count(region.dropped, false) <= 1) return table_files(variable.on_nodes, region, shown.region);

  FileLayout files;
  for (int axis = 0; axis < 3; ++axis) {
    files.on_points |= variable.on_nodes[axis] && !region.dropped[axis];
    files.order[2 - axes_[axis].letter] = axis;
  }
  if (region.collapsed != Axes{} || (rank_count == 1 && total_size(shown.all) * most_sparse >= shown.region.size())) {
    files.boxes = {{0, shown.region}};
  } else if (const auto cover = disjoint_cover(variable)) {
    files.form = FileLayout::Form::pieces;
    files.boxes = pieces_of(*cover, shown.region, files.on_points);
  } else {
    files.form = FileLayout::Form::blocks;
    files.boxes = shown.all;
  }
  lay_out_points(files, variable.on_nodes, region);
  return files;
}

FileLayout StructuredMesh::table_files(const Axes& on_nodes, const Region& region, const Box& shown) const {
  FileLayout files{.form = FileLayout::Form::table, .boxes = {{0, shown}}};
  for (int axis = 0; axis < 3; ++axis) {
    if (region.dropped[axis]) continue;
    files.row_name = axes_[axis].name();
    for (std::int64_t at = shown.lo[axis]; at < shown.hi[axis]; ++at) {
      files.coordinates.push_back(axes_[axis].position(at, on_nodes[axis]));
    }
  }
  return files;
}

void StructuredMesh::lay_out_points(FileLayout& files, const Axes& on_nodes, const Region& region) const {
  files.extents.resize(files.boxes.size());
  for (int index = 0; index < 3; ++index) {
    const Axis& axis = axes_[index];
    const std::int64_t lo = region.box.lo[index];
    const std::int64_t hi = region.box.hi[index];
    std::vector<double>& points = files.mesh.points[axis.letter];
    if (region.dropped[index]) {
      const double middle = (axis.position(lo, on_nodes[index]) + axis.position(hi - 1, on_nodes[index])) / 2;
      points = {index < dimensions_ ? middle : axis.origin};
      continue;
    }
    // Cells lie between points. Values on any nodes are points themselves, at their own positions.
    const std::int64_t beyond = files.on_points ? 0 : 1;
    for (std::int64_t at = lo; at < hi + beyond; ++at) {
      points.push_back(axis.position(at, on_nodes[index] || !files.on_points));
    }
    files.mesh.uniform = files.mesh.uniform && axis.edges.empty();
    files.mesh.spacing[axis.letter] = axis.spacing;
    for (std::size_t file = 0; file < files.boxes.size(); ++file) {
      const std::size_t first = std::size_t{2} * axis.letter;
      files.extents[file][first] = files.boxes[file].box.lo[index] - lo;
      files.extents[file][first + 1] = files.boxes[file].box.hi[index] - lo - 1 + beyond;
    }
  }
}

}  // namespace fieldfold::plugin
