// A device that does no work until somebody waits for it, so that ordering mistakes show without a GPU.
#pragma once

#include <cstddef>

namespace fieldfold::test::delayed {

/// The library's allocation after that many more fails, once. A negative count disarms it.
void fail_allocation_after(int count);
/// Returns the bytes that the library holds on the device.
std::size_t bytes_held();
/// How often the library has allocated, and how often a wait has found work undone.
int allocations();
int waits();

}  // namespace fieldfold::test::delayed
