// The jobs on the CPU's cores. Each is done when its function returns.
#pragma once

#include "kernels/jobs.hpp"

namespace fieldfold::kernels::cpu {

void run(const Stash& job);
void run(const Gather& job);
void run(const Fold& job);
void run(const Clear& job);
void run(const Merge& job);
void run(const Finish& job);
void run(const FinishBar& job);
void run(const EndBatch& job);
void run(const Scatter& job);
void run(const Select& job);

}  // namespace fieldfold::kernels::cpu
