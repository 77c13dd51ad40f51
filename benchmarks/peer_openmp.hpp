// One fused OpenMP loop, compiled for the machine at hand.
#pragma once

#include "standard.hpp"

namespace bench {

/// Masked stores save traffic on some CPUs and are slow on others, so the benchmark tries both ways.
template <class T, bool MaskedStores>
Summary<T> step_with_openmp(const StandardStep<T>& step);

}  // namespace bench
