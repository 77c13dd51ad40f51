#include "plugin/results/result_reader.hpp"

#include <algorithm>

namespace fieldfold::plugin {
namespace {

output::Stamp stamp_of(const Average& average, int bin) {
  if (const auto stamp = average.stamp(bin)) return *stamp;
  if (average.stamp()) fail(FIELDFOLD_ERROR_NO_RESULT, "bin {} of '{}' has no samples", bin, average.config().name);
  fail(FIELDFOLD_ERROR_NO_RESULT, "the average '{}' has {} yet", average.config().name,
       average.config().window ? "finished no window with samples" : "no samples");
}

/// The axis along which the solver's array is densest goes last, where the kernel wants it.
kernels::Scatter scatter_into(const View& to, const Box& part, int component, const Block<const double>& from) {
  kernels::Scatter job{.to = to.data + to.box.offset(part.lo, to.stride) + component * to.component_stride,
                       .type = to.type};
  if (from.data != nullptr) job.from = from.data + from.box.offset(part.lo, from.stride);
  const Order order = to.order();
  for (int i = 0; i < 3; ++i) {
    job.extent[i] = part.extent(order[i]);
    job.from_stride[i] = from.stride[order[i]];
    job.to_stride[i] = to.stride[order[i]];
  }
  return job;
}

}  // namespace

ResultReader::ResultReader(const Plan& plan, const Average& average, const fieldfold_result& request)
    : output_(average.plan().outputs[find_result(average.config(), request)]),
      state_(average.plan().state_of(output_)),
      accumulator_(average.shown(request.bin)),
      stamp_(stamp_of(average, request.bin)),
      bins_(average.config().phase ? average.config().phase->bins : 0),
      box_(state_.shown.region) {
  const Field& field = plan.field_of(state_.ring());
  const Box local = field.mesh->local_box(field.on_nodes);
  const Box held = intersect(box_, local);
  origin_ = local.lo;
  for (int axis = 0; axis < 3; ++axis) {
    if (state_.region.dropped[axis]) continue;
    axes_.push_back(axis);
    box_.lo[axis] = held.lo[axis];
    box_.hi[axis] = held.hi[axis];
  }
}

void ResultReader::describe(fieldfold_result& result) const {
  const std::optional<int> device = accumulator_.shown(output_.components[0].state).backend().device();
  result = {.size = result.size,
            .average = result.average,
            .field = result.field,
            .statistic = result.statistic,
            .bin = result.bin,
            .bins = bins_,
            .dimensions = static_cast<std::int32_t>(axes_.size()),
            .components = static_cast<std::int32_t>(output_.components.size()),
            .memory = device ? FIELDFOLD_CUDA : FIELDFOLD_HOST,
            .device = device.value_or(0),
            .cut_short = stamp_.cut_short ? 1 : 0,
            .begin = stamp_.begin,
            .end = stamp_.end,
            .samples = stamp_.samples,
            .phase_time = stamp_.phase_time};
  describe_unit(output_, result);
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    result.axis[i] = axes_[i];
    result.extent[i] = box_.extent(axes_[i]);
    result.lo[i] = box_.lo[axes_[i]] - origin_[axes_[i]];
  }
}

View ResultReader::place(const fieldfold_array& into) const {
  const std::string name = "the array for " + output_.name();
  const int dimensions = static_cast<int>(axes_.size());
  const View given = read_view(into, name, std::max(dimensions, 1), static_cast<int>(output_.components.size()));
  if (kernels::is_integer(given.type))
    refuse("{} is {}, but results are float64 or float32", name, name_of(given.type));

  View view = given;
  view.box = box_;
  view.stride = {};
  Index wanted{1, 1, 1};
  for (int i = 0; i < dimensions; ++i) {
    wanted[i] = box_.extent(axes_[i]);
    view.stride[axes_[i]] = given.stride[i];
    if (!given.is_box) continue;
    view.box.lo[axes_[i]] = given.box.lo[i] + origin_[axes_[i]];
    view.box.hi[axes_[i]] = given.box.hi[i] + origin_[axes_[i]];
  }
  if ((!given.is_box || dimensions == 0) && given.box.extents() != wanted) {
    refuse("{} has the shape {}, but the result has the shape {}", name,
           in_words(given.box.extents(), std::max(dimensions, 1)), in_words(wanted, dimensions));
  }
  return view;
}

void ResultReader::read(const fieldfold_array& into, Devices& devices) const {
  const View to = place(into);
  kernels::Backend& source = accumulator_.shown(output_.components[0].state).backend();
  if (to.box.empty()) return;
  if (to.space == MemorySpace::device && !source.device() && !state_.shown.patches.empty()) {
    refuse("{} is kept in host memory, and is read there", output_.name());
  }
  to.admit(devices, "the array for " + output_.name());
  kernels::Backend& target = devices.backend(to.space);

  const Layout& layout = state_.shown;
  const std::size_t bytes = layout.count * sizeof(double);
  const kernels::Buffer finished = source.allocate(bytes, kernels::Placement::state, "reading a result");
  std::vector<double> downloaded(&source != &target ? layout.count : 0);
  const bool has_holes =
      std::ranges::none_of(layout.patches, [&](const auto& patch) { return patch.box.contains(to.box); });
  for (int component = 0; component < std::ssize(output_.components); ++component) {
    auto* plane = reinterpret_cast<double*>(finished.get());
    accumulator_.finish(output_, component, plane);
    if (!downloaded.empty()) {
      source.download(downloaded.data(), plane, bytes, *source.record());
      plane = downloaded.data();
    }
    if (has_holes) target.run(scatter_into(to, to.box, component, {}));
    for (const Layout::Patch& patch : layout.patches) {
      const Box part = intersect(patch.box, to.box);
      if (!part.empty()) target.run(scatter_into(to, part, component, layout.block<const double>(patch, plane)));
    }
  }
}

}  // namespace fieldfold::plugin
