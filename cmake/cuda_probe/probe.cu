// A toolkit that is installed in pieces may lack these headers.
#include <cuda.h>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

// With a host compiler that is too old, nvcc drops the flag for C++20 and only warns.
static_assert(__cplusplus >= 202002L, "nvcc's host compiler lacks C++20");

__global__ void nothing() {}

int main() { nothing<<<1, 1>>>(); }
