#include "plugin/space/fields.hpp"

#include <algorithm>
#include <cmath>
#include <variant>

#include "plugin/base/sized.hpp"

namespace fieldfold::plugin {
namespace {

using kernels::Type;

template <class Visit>
void for_each_array(const Fields& fields, const fieldfold_step& step, Visit visit) {
  if (step.array_count > 0 && step.arrays == nullptr) refuse("the step's `arrays` is a null pointer");
  for (const fieldfold_array* theirs : std::span(step.arrays, step.array_count)) {
    const fieldfold_array array = copy_in(theirs, "an array");
    if (array.name == nullptr) refuse("an array has no name");
    if (const int field = fields.find(array.name); field >= 0) visit(field, array);
  }
}

View view_of(const fieldfold_array& array, const Field& field, const Grid& grid) {
  View view = read_view(array, field.name, field, field.is_particle ? 1 : grid.dimensions);
  if (view.length != nullptr && !field.is_particle) refuse("{} has a `length`, but is no particle field", field.name);
  if (field.is_particle && view.box.lo != Index{}) refuse("{} is a particle field, which has no `lo`", field.name);
  if (grid.is_list && !field.is_particle) {
    view.box.lo[0] += grid.list.first;
    view.box.hi[0] += grid.list.first;
  }
  return view;
}

bool is_selected(const input::Config& config, const std::string& name) {
  return std::ranges::any_of(config.selections, [&](const input::Selection& selection) {
    return std::ranges::count(selection.keep, name) > 0 ||
           std::ranges::count(selection.ranges, name, &input::Selection::Range::field) > 0;
  });
}

/// In the field's type; nothing if no value of that type can equal it.
std::optional<kernels::Number> missing_as(const input::Missing& missing, Type type) {
  const double real = std::visit([](auto value) { return static_cast<double>(value); }, missing);
  if (type == Type::float64) return kernels::Number{.real = real};
  if (type == Type::float32) return kernels::Number{.real = static_cast<float>(real)};
  if (real != std::trunc(real) || std::abs(real) > 0x1p63) return std::nullopt;
  if (std::holds_alternative<double>(missing) && real == 0x1p63) return std::nullopt;
  const auto integer = std::visit([](auto value) { return static_cast<std::int64_t>(value); }, missing);
  if (type == Type::int32 && integer != static_cast<std::int32_t>(integer)) return std::nullopt;
  return kernels::Number{.integer = integer};
}

/// What one rank sees of one of its arrays.
struct Sighting {
  int field = 0;
  int rank = 0;
  int components = 1;
  int dimensions = 0;
  Type type = Type::float64;
  bool is_box = false;
  Box box;
};

void number_list(Grid& grid, Ranks& ranks) {
  const auto counts = ranks.all_gather<std::int64_t>({grid.list.count});
  grid.list.first = 0;
  grid.axes[0].cells = 0;
  for (int rank = 0; rank < ranks.count(); ++rank) {
    if (rank < ranks.rank()) grid.list.first += counts[rank];
    grid.axes[0].cells += counts[rank];
  }
}

/// The cells that the first field's boxes span.
void infer_grid(Fields& fields, std::span<const Sighting> sightings) {
  const auto on_grid = [&](const Sighting& sighting) { return !fields.list[sighting.field].is_particle; };
  const auto first = std::ranges::find_if(sightings, on_grid);
  if (first == sightings.end()) return;
  const Field& field = fields.list[first->field];
  Box spanned = first->box;
  for (const Sighting& sighting : sightings) {
    if (sighting.field == first->field) spanned = hull(spanned, sighting.box);
  }
  fields.grid.dimensions = first->dimensions;
  for (int axis = 0; axis < first->dimensions; ++axis) {
    fields.grid.axes[axis].cells = spanned.hi[axis] - (field.on_nodes[axis] ? 1 : 0);
    if (fields.grid.axes[axis].cells < 1) {
      refuse("{} has the shape {}, which leaves no cell", field.name, in_words(spanned.hi, first->dimensions));
    }
  }
}

void check_place(const Field& field, const Sighting& sighting, const Grid& grid) {
  const int dimensions = grid.dimensions;
  const Box whole = grid.box(field.on_nodes);
  if (sighting.dimensions != dimensions) {
    refuse("{} has a shape of {} axes, but the grid has {}{}", field.name, sighting.dimensions, dimensions,
           sighting.dimensions == dimensions + 1 ? "; a vector's components must be declared" : "");
  }
  if (!sighting.is_box && sighting.box != whole) {
    refuse("{} has the shape {} without its ghosts, but the grid and its centering give {}", field.name,
           in_words(sighting.box.extents(), dimensions), in_words(whole.extents(), dimensions));
  }
  if (!sighting.box.empty() && !whole.contains(sighting.box)) {
    refuse("{} has a box of the shape {} at {}, which leaves the grid's {} values", field.name,
           in_words(sighting.box.extents(), dimensions), in_words(sighting.box.lo, dimensions),
           in_words(whole.extents(), dimensions));
  }
}

void check_overlaps(const Field& field, int dimensions) {
  for (std::size_t mine = field.first; mine < field.first + field.boxes.size(); ++mine) {
    for (std::size_t other = 0; other < mine; ++other) {
      const Box both = intersect(field.all[mine].box, field.all[other].box);
      bool allowed = both.empty();
      for (int axis = 0; axis < dimensions; ++axis) allowed |= field.on_nodes[axis] && both.extent(axis) == 1;
      if (!allowed) {
        refuse("the boxes of {} at {} and at {} overlap; boxes share only their boundary nodes", field.name,
               in_words(field.all[other].box.lo, dimensions), in_words(field.all[mine].box.lo, dimensions));
      }
    }
  }
}

void check_list(const Field& field, const List& list, bool in_boxes) {
  if (field.on_nodes[0]) refuse("{} is on nodes, which a flat list of cells does not have", field.name);
  std::int64_t cells = 0;
  for (const Box& box : field.boxes) {
    cells += box.size();
    if (!box.empty() && (box.lo[0] < list.first || box.hi[0] > list.first + list.count)) {
      refuse("{} has the shape ({}) at {}, which leaves the list's {} cells", field.name, box.size(),
             box.lo[0] - list.first, list.count);
    }
  }
  if (!in_boxes && cells != list.count)
    refuse("{} has the shape ({}), but the list has {} cells", field.name, cells, list.count);
}

void settle_field(int index, Fields& fields, std::span<const Sighting> sightings, int rank) {
  Field& field = fields.list[index];
  for (int axis = fields.grid.dimensions; axis < 3; ++axis) field.on_nodes[axis] = false;
  bool in_boxes = false;
  for (const Sighting& sighting : sightings) {
    if (sighting.field != index) continue;
    if (field.all.empty()) field.type = sighting.type;
    if (sighting.type != field.type) {
      refuse("{} has two types, {} and {}", field.name, name_of(field.type), name_of(sighting.type));
    }
    if (sighting.components != field.components) refuse("the ranks disagree on the components of {}", field.name);
    if (!field.is_particle && !fields.grid.is_list) check_place(field, sighting, fields.grid);
    if (sighting.rank < rank) ++field.first;
    in_boxes |= sighting.is_box;
    field.all.push_back({sighting.rank, sighting.box});
  }
  if (field.is_particle ? field.boxes.empty() : field.all.empty()) refuse("{} is absent from the step", field.name);
  if (field.is_particle && field.boxes.size() > 1) refuse("{} is a particle field, which is one array", field.name);
  if (field.is_particle) return;
  if (fields.grid.is_list) check_list(field, fields.grid.list, in_boxes);
  check_overlaps(field, fields.grid.dimensions);
}

void check_unchanged(const Field& field, const View& view, std::size_t box, int dimensions) {
  if (box >= field.boxes.size()) {
    refuse("{} has more than its {} boxes; a step whose boxes have moved must say so", field.name, field.boxes.size());
  }
  if (!field.is_particle && view.box != field.boxes[box]) {
    refuse("{} has changed from the shape {} at {} to the shape {} at {}{}", field.name,
           in_words(field.boxes[box].extents(), dimensions), in_words(field.boxes[box].lo, dimensions),
           in_words(view.box.extents(), dimensions), in_words(view.box.lo, dimensions),
           view.is_box ? "; a step whose boxes have moved must say so" : "");
  }
  if (view.box.empty()) return;
  if (view.type != field.type) {
    refuse("{} has changed its type from {} to {}", field.name, name_of(field.type), name_of(view.type));
  }
  if (view.on_device != field.on_device) {
    refuse("{} has moved {} the GPU; its state stays where its first array was", field.name,
           view.on_device ? "to" : "off");
  }
}

}  // namespace

std::vector<Box> Field::owned(std::size_t box, const Grid& grid, const Axes& wrapped) const {
  Box distinct = grid.box(on_nodes);
  for (int axis = 0; axis < 3; ++axis) distinct.hi[axis] -= on_nodes[axis] && wrapped[axis] ? 1 : 0;
  std::vector<Box> parts{intersect(boxes[box], distinct)};
  if (parts[0].empty()) return {};
  if (on_nodes == Axes{}) return parts;
  for (const Placed& earlier : std::span(all).first(first + box)) {
    if (!intersect(earlier.box, boxes[box]).empty()) parts = subtract(parts, earlier.box);
  }
  return parts;
}

int Fields::find(std::string_view name) const {
  const auto found = std::ranges::find(list, name, &Field::name);
  return found == list.end() ? -1 : static_cast<int>(found - list.begin());
}

std::vector<std::string> field_names(const input::Config& config) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  };
  for (const input::Average& average : config.averages) {
    std::ranges::for_each(average.fields, add);
    for (const auto& pair : average.covariances) std::ranges::for_each(pair, add);
    if (average.weight) add(*average.weight);
  }
  for (const input::Diagnostics& diagnostics : config.diagnostics) add(diagnostics.field);
  for (const input::Selection& selection : config.selections) {
    for (const auto& range : selection.ranges) add(range.field);
    std::ranges::for_each(selection.keep, add);
  }
  return names;
}

Fields declared_fields(const input::Config& config, const Grid& grid, const Declarations& declarations) {
  Fields fields{.grid = grid};
  for (const std::string& name : field_names(config)) {
    const auto declared = declarations.find(name);
    fields.list.push_back(
        {declared != declarations.end() ? declared->second : Declaration{.is_particle = is_selected(config, name)},
         name});
  }
  return fields;
}

void assume_arrays(Fields& fields, Type type) {
  for (Field& field : fields.list) {
    field.type = type;
    field.boxes = {fields.grid.box(field.on_nodes)};
    field.all = {{0, field.boxes[0]}};
  }
}

void survey_arrays(Fields& fields, const input::Config& config, const Declarations& declarations,
                   const fieldfold_step& step, Devices& devices, Ranks& ranks) {
  if (fields.grid.is_list) number_list(fields.grid, ranks);

  std::vector<Sighting> sightings;
  bool has_order = false;
  for_each_array(fields, step, [&](int index, const fieldfold_array& array) {
    Field& field = fields.list[index];
    if (field.is_particle && !declarations.contains(field.name) && array.dimensions == 2) {
      field.components = static_cast<int>(std::clamp<std::int64_t>(array.extent[1], 1, 3));
    }
    Grid shape{.dimensions = fields.grid.dimensions, .is_list = fields.grid.is_list};
    shape.list.first = fields.grid.list.first;
    if (shape.dimensions == 0) shape.dimensions = std::min(space_dimensions(array, field), 3);
    const View view = view_of(array, field, shape);
    devices.admit(view, field.name);
    if (!field.boxes.empty() && view.on_device != field.on_device) {
      refuse("{} has boxes both on the GPU and off it", field.name);
    }
    field.on_device = view.on_device;
    field.boxes.push_back(view.box);
    if (!field.is_particle && !view.box.empty() && !std::exchange(has_order, true)) fields.order = view.order();
    sightings.push_back({index, ranks.rank(), field.components, shape.dimensions, view.type, view.is_box, view.box});
  });
  sightings = ranks.all_gather(std::move(sightings));

  if (fields.grid.dimensions == 0) infer_grid(fields, sightings);
  for (int index = 0; index < std::ssize(fields.list); ++index) {
    settle_field(index, fields, sightings, ranks.rank());
    Field& field = fields.list[index];
    if (field.on_device) devices.use_current_device();  // An empty array names no device.
    if (const auto missing = config.missing.find(field.name); missing != config.missing.end()) {
      field.missing = missing_as(missing->second, field.type);
    }
  }
}

void ArrayReader::read(const Fields& fields, const fieldfold_step& step, std::span<const char> needed,
                       Devices& devices) {
  std::swap(views_, previous_);
  views_.resize(fields.list.size());
  previous_.resize(fields.list.size());
  for (auto& boxes : views_) boxes.clear();

  for_each_array(fields, step, [&](int index, const fieldfold_array& array) {
    if (needed[index] == 0) return;
    const Field& field = fields.list[index];
    const View view = view_of(array, field, fields.grid);
    const std::size_t box = views_[index].size();
    // Asking the driver about a pointer takes longer than all the rest, so an unchanged array is not checked again.
    if (box >= previous_[index].size() || view != previous_[index][box]) {
      check_unchanged(field, view, box, fields.grid.dimensions);
      devices.admit(view, field.name);
    }
    views_[index].push_back(view);
  });
  for (std::size_t index = 0; index < fields.list.size(); ++index) {
    const Field& field = fields.list[index];
    if (needed[index] == 0 || views_[index].size() == field.boxes.size()) continue;
    if (views_[index].empty()) refuse("{} is absent from the step", field.name);
    refuse("{} has {} of its {} boxes; a step whose boxes have moved must say so", field.name, views_[index].size(),
           field.boxes.size());
  }
}

}  // namespace fieldfold::plugin
