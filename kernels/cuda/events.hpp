// Events that are used again, since creating one costs as much as a launch.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "kernels/backend.hpp"
#include "kernels/cuda/runtime.hpp"

namespace fieldfold::kernels::cuda {

class PooledEvent;

/// A pool lives as long as any of its events.
class EventPool : public std::enable_shared_from_this<EventPool> {
 public:
  explicit EventPool(CUcontext context) : context_(context) {}
  ~EventPool();
  EventPool(const EventPool&) = delete;
  EventPool& operator=(const EventPool&) = delete;

  /// If CUDA fails, the event reports that when it is used.
  std::shared_ptr<const PooledEvent> record(cudaStream_t stream);

 private:
  friend PooledEvent;

  CUcontext context_;
  std::mutex mutex_;
  std::vector<cudaEvent_t> idle_;
};

class PooledEvent final : public Event {
 public:
  PooledEvent(std::shared_ptr<EventPool> pool, cudaStream_t stream);
  ~PooledEvent() override;
  PooledEvent(const PooledEvent&) = delete;
  PooledEvent& operator=(const PooledEvent&) = delete;

  [[nodiscard]] bool done() const override;
  void wait() const override;
  /// Makes later work on that stream wait for the event.
  void precede(cudaStream_t stream) const;

 private:
  [[nodiscard]] cudaEvent_t recorded() const;

  std::shared_ptr<EventPool> pool_;
  cudaEvent_t event_ = nullptr;
  cudaError_t status_ = cudaSuccess;
};

}  // namespace fieldfold::kernels::cuda
