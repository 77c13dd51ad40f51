// An averager's back ends: the CPU, and at most one device.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>

#include "kernels/backend.hpp"
#include "plugin/base/memory_space.hpp"

namespace fieldfold::plugin {

/// Where the solver says that an array is.
struct Address {
  MemorySpace space = MemorySpace::host;
  const void* data = nullptr;
  const void* length = nullptr;  ///< The counter of a counted list.

  bool operator==(const Address&) const = default;
};

class Devices {
 public:
  using Stream = std::optional<void*>;

  /// Work can be queued while a Scope lives.
  class Scope {
   public:
    Scope(Devices& devices, Stream stream);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Devices& devices_;
  };

  /// This call must come before any work. The share of the cores is known only once the ranks have talked.
  void start_cpu(double share_of_cores) { backends_.host = kernels::make_cpu_backend(share_of_cores); }

  /// Starts that GPU, or the current one, unless one has been started.
  void start_device(std::optional<int> device = std::nullopt);

  [[nodiscard]] bool has(MemorySpace space) const { return backends_[space] != nullptr; }
  [[nodiscard]] kernels::Backend& backend(MemorySpace space) const { return *backends_[space]; }
  /// The event follows all the work that has been queued on either back end.
  [[nodiscard]] kernels::EventPtr record() const;

  /// Refuses an array that is not where it claims to be. The first device array chooses the device.
  void admit(const Address& address, std::string_view name);

  /// Runs the solver's code from within a Scope.
  template <class Call>
  void outside(Call call) {
    const Stream stream = stream_;
    leave();
    call();
    enter(stream);
  }

  /// This call must follow each call to `step`.
  void count_step(bool read_arrays);
  [[nodiscard]] std::int64_t steps_in_flight();

 private:
  struct Pending {
    std::int64_t call;
    kernels::EventPtr done;
  };

  void check_address(const Address& address, std::string_view name);
  void enter(Stream stream);
  void leave();

  PerSpace<std::unique_ptr<kernels::Backend>> backends_;
  /// The latest addresses that were admitted. Solvers pass a few arrays in turn, and asking the driver about one is a
  /// good part of a small step.
  std::array<Address, 16> admitted_{};
  std::size_t admissions_ = 0;
  Stream stream_;
  bool entered_ = false;
  kernels::EventPtr latest_;
  std::int64_t calls_ = 0;
  std::deque<Pending> pending_;
};

}  // namespace fieldfold::plugin
