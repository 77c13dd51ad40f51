// The two files that say how a run stands: the summary for people, and last-run.yaml for the next run.
#pragma once

#include "output/summary.hpp"
#include "plugin/base/outbox.hpp"

namespace fieldfold::plugin {

/// Queues both files. A later call takes the place of one that has not been written yet.
void write_status(Outbox& outbox, output::Summary summary);

}  // namespace fieldfold::plugin
