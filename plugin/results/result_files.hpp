// Writes one average's results.
#pragma once

#include <memory>
#include <vector>

#include "output/rewind.hpp"
#include "output/series.hpp"
#include "plugin/base/context.hpp"
#include "plugin/fold/average.hpp"
#include "plugin/results/parts.hpp"
#include "plugin/results/snapshot.hpp"

namespace fieldfold::plugin {

/// Its jobs share it and the plan, since a write that has failed may outlive the boxes that it was made for.
class ResultFiles : public std::enable_shared_from_this<ResultFiles> {
 public:
  ResultFiles(Context& context, std::shared_ptr<const Plan> plan, const AveragePlan& average, SnapshotMemory memory);

  /// Queues the average's result, unless the series has one of that time already. Collective.
  void write(Average& average);

  output::SeriesEnd written;

 private:
  /// One part of one bin of one result.
  struct Sheet {
    int part = 0;
    output::Stamp stamp;
    std::string stem;
  };

  [[nodiscard]] bool has_tables() const { return parts_.front().form == ResultPart::Form::table; }
  [[nodiscard]] std::string file_name(const Sheet& sheet, std::size_t file) const;
  [[nodiscard]] std::string index_name(const Sheet& sheet) const;
  [[nodiscard]] std::vector<output::Array> arrays_of(const ResultPart& part, std::span<const Snapshot> snapshots,
                                                     std::size_t file) const;

  /// False if there was no room for it.
  bool submit(const Sheet& sheet, const Accumulator& accumulator);

  // On the writer's thread.
  void write_table(const Sheet& sheet, std::span<const Snapshot> snapshots, std::size_t file) const;
  void write_file(const Sheet& sheet, std::span<const Snapshot> snapshots, std::size_t file) const;
  void write_index(std::span<const Sheet> sheets);

  Outbox& outbox_;
  Ranks& ranks_;
  std::shared_ptr<const Plan> plan_;
  const Grid& grid_;
  const AveragePlan& average_;
  std::vector<ResultPart> parts_;
  SnapshotMemory memory_;  ///< All the averages of a run share one.
  output::Series series_;
};

}  // namespace fieldfold::plugin
