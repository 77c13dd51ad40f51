// Takes snapshots of the averages' results, and queues the jobs that write them.
#pragma once

#include <memory>
#include <vector>

#include "plugin/base/context.hpp"
#include "plugin/fold/average.hpp"
#include "plugin/plan/budget.hpp"
#include "plugin/results/sheet_writer.hpp"

namespace fieldfold::plugin {

class ResultFiles {
 public:
  ResultFiles(Context& context, const Plan& plan, const Budget& budget);

  /// Queues the result of the plan's average at that position, unless its series has one of that time. Collective.
  void write(std::size_t position, Average& average);
  /// Frees the memory that waits for the next snapshots.
  void shrink() { memory_.free_spares(); }

 private:
  /// Returns false if there was no room for the sheet.
  bool submit(const std::shared_ptr<SheetWriter>& writer, const Sheet& sheet, const Accumulator& accumulator);

  Outbox& outbox_;
  Ranks& ranks_;
  SnapshotMemory memory_;
  std::vector<std::shared_ptr<SheetWriter>> writers_;  ///< A writer for each average, which the average's jobs share.
};

}  // namespace fieldfold::plugin
