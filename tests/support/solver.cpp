#include "tests/support/solver.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace fieldfold::test {
namespace {

std::int64_t size_of(std::int32_t type) { return type == FIELDFOLD_FLOAT32 || type == FIELDFOLD_INT32 ? 4 : 8; }

void store(std::byte* at, std::int32_t type, double value) {
  const auto put = [at](auto typed) { std::memcpy(at, &typed, sizeof typed); };
  if (type == FIELDFOLD_FLOAT64) put(value);
  if (type == FIELDFOLD_FLOAT32) put(static_cast<float>(value));
  if (type == FIELDFOLD_INT32) put(static_cast<std::int32_t>(value));
  if (type == FIELDFOLD_INT64) put(static_cast<std::int64_t>(value));
}

void lay_out(fieldfold_array& array, Order order) {
  std::int64_t stride = size_of(array.type) * (order == Order::gapped ? 3 : 1);
  for (int n = 0; n < array.dimensions; ++n) {
    const int axis = order == Order::fortran ? n : array.dimensions - 1 - n;
    array.stride[axis] = order == Order::reversed ? -stride : stride;
    stride *= array.extent[axis];
  }
  array.order =
      order == Order::c ? FIELDFOLD_C_ORDER : (order == Order::fortran ? FIELDFOLD_FORTRAN_ORDER : FIELDFOLD_STRIDED);
}

std::size_t bytes_spanned(const fieldfold_array& array) {
  std::int64_t bytes = size_of(array.type);
  for (int axis = 0; axis < array.dimensions; ++axis) {
    if (array.extent[axis] == 0) return 0;
    bytes += (array.extent[axis] - 1) * std::abs(array.stride[axis]);
  }
  return bytes;
}

}  // namespace

std::vector<Box> split(const Grid& grid, const Index& parts) {
  std::array<std::vector<std::int64_t>, 3> cuts;
  Index counts{};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t cells = axis < grid.dimensions() ? grid.cells[axis] : 1;
    const std::int64_t count = counts[axis] = std::clamp<std::int64_t>(parts[axis], 1, cells);
    for (std::int64_t n = 0; n <= count; ++n) cuts[axis].push_back(n + (cells - count) * n * n / (count * count));
  }
  std::vector<Box> boxes;
  for_each_index({}, counts, [&](const Index& at) {
    Box& box = boxes.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      box.lo[axis] = cuts[axis][at[axis]];
      box.hi[axis] = cuts[axis][at[axis] + 1];
    }
  });
  return boxes;
}

Solver::Solver(Problem problem, const std::string& yaml, Device& device, Storage storage, Hooks hooks)
    : Averager(yaml, std::move(hooks)), problem_(std::move(problem)), device_(device), storage_(std::move(storage)) {
  if (!problem_.grid.volumes.empty() && !storage_.listed) {
    storage_.listed.emplace(problem_.grid.volumes.size());
    std::iota(storage_.listed->begin(), storage_.listed->end(), 0);
  }
  describe_problem();
}

void Solver::describe_problem() {
  const Grid& whole = problem_.grid;
  fieldfold_grid grid{.size = sizeof grid, .dimensions = whole.dimensions(), .is_moving = whole.is_moving};
  for (int axis = 0; axis < whole.dimensions(); ++axis) {
    grid.periodic[axis] = whole.periodic[axis] ? 1 : 0;
    grid.cells[axis] = whole.cells[axis];
    grid.origin[axis] = whole.origin[axis];
    grid.spacing[axis] = whole.spacing[axis];
    if (!whole.edges[axis].empty()) grid.edges[axis] = whole.edges[axis].data();
  }
  std::vector<double> volumes;
  if (storage_.listed) {
    for (const std::int64_t cell : *storage_.listed) volumes.push_back(whole.volumes[cell]);
    grid.is_list = 1;
    grid.cells[0] = static_cast<std::int64_t>(volumes.size());
    grid.volumes = volumes.data();
    if (storage_.with_ids) grid.ids = storage_.listed->data();
  }
  check(api().grid(handle(), &grid));

  for (const Field& field : problem_.fields) {
    fieldfold_field declared{.size = sizeof declared, .name = field.name.c_str(), .components = field.components};
    for (int axis = 0; axis < whole.dimensions(); ++axis) {
      declared.centering[axis] = field.node[axis] ? FIELDFOLD_NODE : FIELDFOLD_CELL;
      declared.ghosts[axis] = storage_.ghosts;
    }
    check(api().declare(handle(), &declared));
  }
}

Solver& Solver::advance(int first, int last) {
  for (int number = first; number <= last; ++number) {
    Tick tick = problem_.ticks.at(number - 1);
    if (std::exchange(moved_, false)) tick.flags |= FIELDFOLD_STEP_MOVED;
    step(tick, compute(number), device_.stream());
    for (const auto& [memory, bytes] : allocations_) {
      if (memory) device_.fill(memory.get(), poison, bytes);
    }
  }
  return *this;
}

void Solver::move_to(std::vector<Box> boxes) {
  storage_.boxes = std::move(boxes);
  allocations_.clear();
  moved_ = true;
}

std::vector<fieldfold_array> Solver::compute(int step) {
  std::vector<Box> boxes = storage_.boxes.value_or(split(problem_.grid, {1, 1, 1}));
  if (storage_.listed) boxes[0].hi[0] = static_cast<std::int64_t>(storage_.listed->size());
  allocations_.resize(problem_.fields.size() * boxes.size());
  std::vector<fieldfold_array> arrays;
  for (const Field& field : problem_.fields) {
    for (const Box& box : boxes) arrays.push_back(compute(field, box, step, allocations_[arrays.size()]));
  }
  return arrays;
}

fieldfold_array Solver::compute(const Field& field, const Box& box, int step, Allocation& allocation) {
  const int dimensions = problem_.grid.dimensions();
  Index hi = box.hi;
  std::vector<std::int64_t> extent;
  for (int axis = 0; axis < dimensions; ++axis) {
    if (field.node[axis]) ++hi[axis];
    extent.push_back(hi[axis] - box.lo[axis] + 2 * storage_.ghosts);
  }
  if (field.components > 1) extent.push_back(field.components);
  fieldfold_array array = array_of(field.name.c_str(), nullptr, field.type, device_.memory(), extent);
  std::copy(box.lo.begin(), box.lo.end(), array.lo);
  array.is_box = storage_.boxes ? 1 : 0;

  lay_out(array, storage_.order);
  if (storage_.lent) check(api().lend(handle(), &array, device_.stream()));
  std::vector<std::byte> image(bytes_spanned(array), std::byte{poison});
  const std::int64_t first =
      storage_.order == Order::reversed && !image.empty() ? std::ssize(image) - size_of(field.type) : 0;
  for_each_index(box.lo, hi, [&](Index index) {
    std::int64_t offset = first;
    for (int axis = 0; axis < dimensions; ++axis) {
      offset += (index[axis] - box.lo[axis] + storage_.ghosts) * array.stride[axis];
    }
    if (storage_.listed) index[0] = (*storage_.listed)[index[0]];
    for (int component = 0; component < field.components; ++component) {
      store(&image[offset + component * array.stride[dimensions]], field.type,
            problem_.value(field, step, index, component));
    }
  });

  if (storage_.lent) {
    device_.write(array.data, image.data(), image.size());
    return array;
  }
  if (!allocation.memory) allocation = {device_.allocate(image.size()), image.size()};
  device_.write(allocation.memory.get(), image.data(), image.size());
  array.data = allocation.memory.get() + first;
  return array;
}

}  // namespace fieldfold::test
