#include "kernels/jobs.hpp"

#include "kernels/math/selecting.hpp"

namespace fieldfold::kernels {

std::size_t select_workspace(std::int64_t count) { return Marks::bytes(count); }

}  // namespace fieldfold::kernels
