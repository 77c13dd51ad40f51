// An averager's back ends: the host, and at most one device.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>

#include "kernels/backend.hpp"
#include "plugin/space/array.hpp"

namespace fieldfold::plugin {

class Devices {
 public:
  using Stream = std::optional<void*>;

  /// Work can be queued while one lives.
  class Scope {
   public:
    Scope(Devices& devices, Stream stream);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Devices& devices_;
  };

  /// Comes before any work. The share of the cores is known only once the ranks have talked.
  void start_cpu(double share_of_cores) { cpu_ = kernels::make_cpu_backend(share_of_cores); }

  [[nodiscard]] bool has_device() const { return device_ != nullptr; }
  [[nodiscard]] kernels::Backend& backend(bool on_device) const { return on_device ? *device_ : *cpu_; }

  /// Refuses an array that is not where it claims to be. The first device array chooses the device.
  void admit(const View& view, std::string_view name);
  void use_current_device();

  /// Runs the host's code from within a Scope.
  template <class Call>
  void outside(Call call) {
    const Stream stream = stream_;
    leave();
    call();
    enter(stream);
  }

  /// After each call to `step`.
  void count_step(bool read_arrays);
  [[nodiscard]] std::int64_t steps_in_flight();

 private:
  struct Pending {
    std::int64_t call;
    kernels::EventPtr done;
  };

  struct Place {
    const void* data = nullptr;
    const void* length = nullptr;
    bool on_device = false;

    bool operator==(const Place&) const = default;
  };

  void check_place(const View& view, std::string_view name);
  void enter(Stream stream);
  void leave();

  std::unique_ptr<kernels::Backend> cpu_;
  std::unique_ptr<kernels::Backend> device_;
  /// Solvers take a few arrays in turn, and asking the driver about one is a good part of a small step.
  std::array<Place, 16> admitted_{};
  std::size_t admissions_ = 0;
  Stream stream_;
  bool entered_ = false;
  kernels::EventPtr latest_;
  std::int64_t calls_ = 0;
  std::deque<Pending> pending_;
};

}  // namespace fieldfold::plugin
