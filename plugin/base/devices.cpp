#include "plugin/base/devices.hpp"

#include <algorithm>

#include "plugin/base/error.hpp"

namespace fieldfold::plugin {

Devices::Scope::Scope(Devices& devices, Stream stream) : devices_(devices) { devices.enter(stream); }

Devices::Scope::~Scope() { devices_.leave(); }

void Devices::enter(Stream stream) {
  if (device_) device_->enter(stream);
  cpu_->enter(std::nullopt);
  stream_ = stream;
  entered_ = true;
}

void Devices::leave() {
  if (!std::exchange(entered_, false)) return;
  cpu_->leave();
  if (device_) latest_ = device_->leave();
}

void Devices::admit(const View& view, std::string_view name) {
  const Place place{view.data, view.length, view.on_device};
  if (view.box.empty() || std::ranges::count(admitted_, place) > 0) return;
  check_place(view, name);
  admitted_[admissions_++ % admitted_.size()] = place;
}

void Devices::check_place(const View& view, std::string_view name) {
  if (!view.on_device) {
    if (kernels::is_device_only(view.data)) refuse("{} is said to be in host memory, but it is on a GPU", name);
    return;
  }
  const std::optional<int> device = kernels::device_of(view.data);
  if (!device) refuse("{} is said to be in CUDA memory, but no GPU can read it", name);
  if (view.length != nullptr && !kernels::device_of(view.length)) {
    refuse("{} is in CUDA memory, but its length is not", name);
  }
  if (!device_) {
    auto backend = kernels::make_device_backend(device);
    if (entered_) backend->enter(stream_);
    device_ = std::move(backend);
  }
  if (device != device_->device()) {
    refuse("{} is on GPU {}, but this averager works on GPU {}", name, *device, device_->device().value_or(0));
  }
}

void Devices::use_current_device() {
  if (device_) return;
  auto backend = kernels::make_device_backend(std::nullopt);
  if (entered_) backend->enter(stream_);
  device_ = std::move(backend);
}

void Devices::count_step(bool read_arrays) {
  ++calls_;
  if (!read_arrays || !latest_) return;
  pending_.push_back({calls_, latest_});
  // The monitor has waited for everything older.
  if (pending_.size() > std::size_t{2} * kernels::max_gather) pending_.pop_front();
}

std::int64_t Devices::steps_in_flight() {
  while (!pending_.empty() && pending_.front().done->done()) pending_.pop_front();
  return pending_.empty() ? 0 : calls_ - pending_.front().call + 1;
}

}  // namespace fieldfold::plugin
