#include "plugin/space/variable.hpp"

#include <span>

#include "plugin/space/mesh.hpp"

namespace fieldfold::plugin {

Box Variable::whole() const { return mesh->box(on_nodes); }

std::vector<Box> Variable::owned(std::size_t box, const Axes& wrapped) const {
  Box distinct = whole();
  for (int axis = 0; axis < 3; ++axis) distinct.hi[axis] -= on_nodes[axis] && wrapped[axis] ? 1 : 0;
  std::vector<Box> parts{intersect(boxes[box], distinct)};
  if (parts[0].empty()) return {};
  if (on_nodes == Axes{}) return parts;
  for (const Placed& earlier : std::span(all).first(first + box)) {
    if (!intersect(earlier.box, boxes[box]).empty()) parts = subtract(parts, earlier.box);
  }
  return parts;
}

void Variable::check_overlaps() const {
  const int dimensions = mesh->dimensions();
  for (std::size_t mine = first; mine < first + boxes.size(); ++mine) {
    for (std::size_t other = 0; other < mine; ++other) {
      const Box both = intersect(all[mine].box, all[other].box);
      bool allowed = both.empty();
      for (int axis = 0; axis < dimensions; ++axis) allowed |= on_nodes[axis] && both.extent(axis) == 1;
      if (!allowed) {
        refuse("the boxes of {} at {} and at {} overlap; boxes share only their boundary nodes", name,
               in_words(all[other].box.lo, dimensions), in_words(all[mine].box.lo, dimensions));
      }
    }
  }
}

}  // namespace fieldfold::plugin
