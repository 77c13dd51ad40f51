// Ends the batches of an average's error bars, and collects their sums over the cells once those have arrived.
#pragma once

#include <vector>

#include "plugin/fold/accumulator.hpp"

namespace fieldfold::plugin {

class BatchQueue {
 public:
  explicit BatchQueue(const AverageContext& context);

  /// Waits only if the queue is full. Collective.
  void end_batch(Accumulator& accumulator, std::int64_t step);
  /// Gives the accumulators their verdicts on the batches up to that step. Collective unless there are none.
  void judge_until(std::int64_t last_step);
  void judge_all();

 private:
  struct Pending {
    Accumulator* accumulator = nullptr;
    Batches batches;
    std::int64_t step = 0;
    int slot = 0;
    kernels::EventPtr done;
  };

  [[nodiscard]] kernels::BatchSums* tiles(int state, int bar, int slot) const;
  void receive_oldest();

  const AverageContext* context_;
  /// For each state with error bars: which of its cells count, unless all do, and room for the sums over them.
  std::vector<kernels::Buffer> counted_;
  std::vector<kernels::Buffer> sums_;
  std::vector<Pending> pending_;
};

}  // namespace fieldfold::plugin
