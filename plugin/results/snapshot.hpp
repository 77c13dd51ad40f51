// A result, frozen in host memory for the writer's thread.
#pragma once

#include <limits>
#include <memory>
#include <mutex>
#include <vector>

#include "plugin/fold/accumulator.hpp"
#include "plugin/results/parts.hpp"

namespace fieldfold::plugin {

/// Pinning memory takes longer than filling it, so snapshots hand theirs on.
class SnapshotMemory {
 public:
  /// Bounds the buffers that are in use or spare.
  void set_capacity(std::size_t bytes) { capacity_ = bytes; }
  /// Whether those in use leave room for that many bytes.
  [[nodiscard]] bool has_room(std::size_t bytes) const;
  /// The buffer comes back here when its last owner lets go, on any thread.
  kernels::Buffer acquire(kernels::Backend& backend, std::size_t bytes);
  void free_spares();

 private:
  struct Spare {
    const kernels::Backend* backend;
    std::size_t bytes;
    kernels::Buffer buffer;
  };
  struct Shelf {
    std::mutex mutex;
    std::vector<Spare> spares;
    std::size_t used = 0;
  };
  std::shared_ptr<Shelf> shelf_ = std::make_shared<Shelf>();
  std::size_t capacity_ = std::numeric_limits<std::size_t>::max();
};

/// Every component of one member's outputs, in their order.
class Snapshot {
 public:
  /// Waits for the device only if another rank needs values of this one. Collective.
  Snapshot(const ResultPart::Member& member, const Accumulator& accumulator, SnapshotMemory& memory, Ranks& ranks);

  /// The memory that a snapshot of that member takes.
  static std::size_t bytes(const ResultPart::Member& member);
  /// Copies what the snapshot has of one component into the block.
  void fill(const ResultPart::Member& member, std::size_t plane, const Block<double>& to) const;

 private:
  kernels::Buffer memory_;
  std::vector<const double*> planes_;
  kernels::EventPtr ready_;
  std::vector<Routes::Delivery> deliveries_;
};

}  // namespace fieldfold::plugin
