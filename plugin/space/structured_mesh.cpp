#include "plugin/space/structured_mesh.hpp"

#include <algorithm>
#include <cmath>

namespace fieldfold::plugin {
namespace {

/// This keeps every product of extents and bytes within 64 bits.
constexpr double max_cells = 0x1p52;

void read_axis(const fieldfold_grid& given, int index, Axis& axis) {
  axis.cells = given.cells[index];
  axis.spacing = given.spacing[index] == 0 ? 1 : given.spacing[index];
  axis.periodic = given.periodic[index] != 0;
  if (axis.cells < 1) refuse("the grid has {} cells along {}", axis.cells, axis.name());
  if (!std::isfinite(axis.spacing) || axis.spacing < 0) {
    refuse("the grid's spacing along {} is {}", axis.name(), axis.spacing);
  }
  if (given.edges[index] == nullptr) return;
  axis.edges.assign(given.edges[index], given.edges[index] + axis.cells + 1);
  for (std::int64_t cell = 0; cell < axis.cells; ++cell) {
    const double width = axis.width(cell, false);
    if (!std::isfinite(width) || width <= 0) {
      refuse("the edges along {} must rise, but {} follows {}", axis.name(), axis.edge(cell + 1), axis.edge(cell));
    }
  }
}

}  // namespace

StructuredMesh::StructuredMesh(const fieldfold_grid& given)
    : dimensions_(given.dimensions), is_moving_(given.is_moving != 0) {
  if (dimensions_ < 1 || dimensions_ > 3) refuse("a grid has 1 to 3 dimensions, not {}", dimensions_);

  std::string letters = given.axes != nullptr ? given.axes : std::string("xyz", dimensions_);
  const bool one_each = std::ssize(letters) == dimensions_;
  for (const char letter : {'x', 'y', 'z'}) {
    if (letters.find(letter) == std::string::npos) letters += letter;
  }
  if (!one_each || letters.size() != 3) {
    refuse("the axes '{}' are not {} different letters of x, y and z", given.axes, dimensions_);
  }
  double cells = 1;
  for (int axis = 0; axis < 3; ++axis) {
    axes_[axis].letter = letters[axis] - 'x';
    axes_[axis].origin = given.origin[axis];
    if (!std::isfinite(given.origin[axis]))
      refuse("the grid's origin along {} is {}", letters[axis], given.origin[axis]);
    if (axis < dimensions_) read_axis(given, axis, axes_[axis]);
    cells *= static_cast<double>(axes_[axis].cells);
  }
  if (cells > max_cells) refuse("the grid has {:.3g} cells, which is more than fieldfold can number", cells);
}

StructuredMesh::StructuredMesh(int dimensions, const Index& cells) : dimensions_(dimensions) {
  for (int axis = 0; axis < dimensions; ++axis) axes_[axis].cells = cells[axis];
}

Box StructuredMesh::box(const Axes& on_nodes) const {
  Box all;
  for (int axis = 0; axis < dimensions_; ++axis) all.hi[axis] = axes_[axis].cells + (on_nodes[axis] ? 1 : 0);
  return all;
}

void StructuredMesh::check_arrays(const Variable& variable, std::span<const ArrayShape> arrays) const {
  const Box whole = box(variable.on_nodes);
  for (const ArrayShape& array : arrays) {
    if (array.dimensions != dimensions_) {
      refuse("{} has a shape of {} axes, but the grid has {}{}", variable.name, array.dimensions, dimensions_,
             array.dimensions == dimensions_ + 1 ? "; a vector's components must be declared" : "");
    }
    if (!array.is_box && array.box != whole) {
      refuse("{} has the shape {} without its ghosts, but the grid and its centering give {}", variable.name,
             in_words(array.box.extents(), dimensions_), in_words(whole.extents(), dimensions_));
    }
    if (!array.box.empty() && !whole.contains(array.box)) {
      refuse("{} has a box of the shape {} at {}, which leaves the grid's {} values", variable.name,
             in_words(array.box.extents(), dimensions_), in_words(array.box.lo, dimensions_),
             in_words(whole.extents(), dimensions_));
    }
  }
  variable.check_overlaps();
}

std::string StructuredMesh::letters() const {
  std::string letters;
  for (int axis = 0; axis < dimensions_; ++axis) letters += axes_[axis].name();
  return letters;
}

double StructuredMesh::volume(const Index& at, const Axes& on_nodes, const Axes& along) const {
  double product = 1;
  for (int axis = 0; axis < dimensions_; ++axis) {
    if (along[axis]) product *= axes_[axis].width(at[axis], on_nodes[axis]);
  }
  return product;
}

std::vector<double> StructuredMesh::uneven_widths(int axis, const Axes& on_nodes) const {
  std::vector<double> widths(axes_[axis].edges.empty() ? 0 : box(on_nodes).extent(axis));
  for (std::int64_t at = 0; at < std::ssize(widths); ++at) widths[at] = axes_[axis].width(at, on_nodes[axis]);
  return widths;
}

Region StructuredMesh::region(const Axes& on_nodes, const input::Average& average) const {
  using Kind = input::Cut::Kind;
  Region region{.box = box(on_nodes)};
  for (int index = 0; index < 3; ++index) {
    const Axis& axis = axes_[index];
    const Kind kind = average.region[axis.letter].kind;
    if (index >= dimensions_) refuse_axis(axis.letter, average);
    if (kind != Kind::all) {
      const auto [lo, hi] = axis.cut(on_nodes[index], average);
      region.box.lo[index] = lo;
      region.box.hi[index] = hi;
    }
    region.collapsed[index] = average.collapse[axis.letter];
    region.dropped[index] = index >= dimensions_ || region.collapsed[index] || kind == Kind::at || kind == Kind::centre;
  }
  return region;
}

Geometry StructuredMesh::geometry(Ranks& /*ranks*/) const {
  return {is_moving_, {axes_.begin(), axes_.begin() + dimensions_}};
}

std::string StructuredMesh::describe(const Box& region, const Axes& on_nodes) const {
  return fmt::format("{} to {} of {}", in_words(region.lo, dimensions_), in_words(region.hi, dimensions_),
                     in_words(box(on_nodes).hi, dimensions_));
}

}  // namespace fieldfold::plugin
