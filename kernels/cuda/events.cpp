#include "kernels/cuda/events.hpp"

#include <utility>

namespace fieldfold::kernels::cuda {
namespace {

/// While the solver captures a graph, any thread that waits for an event spoils the capture, unless it is in this mode.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace

EventPool::~EventPool() {
  const ContextScope scope(context_);
  for (cudaEvent_t event : idle_) cudaEventDestroy(event);
}

std::shared_ptr<const PooledEvent> EventPool::record(cudaStream_t stream) {
  return std::make_shared<PooledEvent>(shared_from_this(), stream);
}

PooledEvent::PooledEvent(std::shared_ptr<EventPool> pool, cudaStream_t stream) : pool_(std::move(pool)) {
  if (const std::lock_guard lock(pool_->mutex_); !pool_->idle_.empty()) {
    event_ = pool_->idle_.back();
    pool_->idle_.pop_back();
  }
  if (event_ == nullptr) status_ = cudaEventCreateWithFlags(&event_, cudaEventDisableTiming);
  if (status_ == cudaSuccess) status_ = cudaEventRecord(event_, stream);
}

PooledEvent::~PooledEvent() {
  const std::lock_guard lock(pool_->mutex_);
  if (event_ != nullptr) pool_->idle_.push_back(event_);
}

cudaEvent_t PooledEvent::recorded() const {
  check(status_, "to record an event");
  return event_;
}

bool PooledEvent::done() const {
  const ContextScope scope(pool_->context_);
  const RelaxedCapture relaxed;
  const cudaError_t status = cudaEventQuery(recorded());
  if (status == cudaErrorNotReady) return false;
  check(status, "in work on the device");
  return true;
}

void PooledEvent::wait() const {
  const ContextScope scope(pool_->context_);
  const RelaxedCapture relaxed;
  check(cudaEventSynchronize(recorded()), "in work on the device");
}

void PooledEvent::precede(cudaStream_t stream) const {
  check(cudaStreamWaitEvent(stream, recorded()), "to order two streams");
}

}  // namespace fieldfold::kernels::cuda
