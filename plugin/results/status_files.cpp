#include "plugin/results/status_files.hpp"

#include <algorithm>

#include "output/last_run.hpp"

namespace fieldfold::plugin {

void write_status(Outbox& outbox, output::Summary summary) {
  output::LastRun run{{summary.begin, summary.time, summary.closed}};
  for (const auto& [begin, end] : summary.gaps) run.begin = std::min(run.begin, begin);
  for (const output::Summary::Average& average : summary.averages) {
    if (average.written_at_close && average.covers)
      run.closing[average.name] = {average.covers->end, average.covers->cut_short};
  }
  const output::Path& directory = outbox.directory();
  auto write = [directory, run = std::move(run), summary = std::move(summary)] {
    output::write_last_run(directory, run);
    output::write_summary(directory, summary);
  };
  outbox.submit({.series = "summary", .run = std::move(write), .supersedes = true},
                {directory / output::last_run_file, directory / output::summary_file});
}

}  // namespace fieldfold::plugin
