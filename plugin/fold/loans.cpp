#include "plugin/fold/loans.hpp"

#include <algorithm>
#include <span>

#include "plugin/base/error.hpp"
#include "plugin/base/sized.hpp"
#include "plugin/space/array.hpp"

namespace fieldfold::plugin {
namespace {

/// Sets the strides, with each component a plane of its own, and returns the bytes.
std::size_t lay_out(fieldfold_array& array, int components) {
  if (array.dimensions < 1 || array.dimensions > 4) refuse("{} has {} dimensions", array.name, array.dimensions);
  if (array.order != FIELDFOLD_C_ORDER && array.order != FIELDFOLD_FORTRAN_ORDER) {
    refuse("{} can be lent in C order or in Fortran order", array.name);
  }
  const auto bytes = static_cast<std::int64_t>(kernels::size_of(read_type(array.type, array.name)));
  const int spatial = array.dimensions - (components > 1 ? 1 : 0);
  std::int64_t run = 1;
  for (int i = 0; i < spatial; ++i) {
    const int axis = array.order == FIELDFOLD_C_ORDER ? spatial - 1 - i : i;
    array.stride[axis] = run * bytes;
    if (array.extent[axis] < 0 || __builtin_mul_overflow(run, array.extent[axis], &run) ||
        run > std::int64_t{1} << 48) {
      refuse("{} has an impossible shape", array.name);
    }
  }
  if (components > 1) {
    if (array.extent[spatial] != components)
      refuse("the shape of {} must end in its {} components", array.name, components);
    array.stride[spatial] = kernels::padded(run) * bytes;
  }
  array.order = FIELDFOLD_STRIDED;
  return kernels::padded(run) * bytes * components;
}

bool same_shape(const fieldfold_array& a, const fieldfold_array& b) {
  return a.type == b.type && a.memory == b.memory && a.dimensions == b.dimensions &&
         std::equal(a.extent, a.extent + a.dimensions, b.extent) &&
         std::equal(a.stride, a.stride + a.dimensions, b.stride);
}

}  // namespace

void Loans::lend(fieldfold_array& array, int components, kernels::Backend& backend, int count) {
  const std::size_t bytes = lay_out(array, components);
  Pool& pool = pools_[array.name];
  if (pool.loans.empty()) pool.shape = array;
  if (!same_shape(array, pool.shape)) refuse("{} was lent with another shape, type or memory before", array.name);
  if (pool.next == pool.loans.size() && std::ssize(pool.loans) < count) {
    pool.loans.push_back({backend.allocate(bytes, kernels::Placement::state, fmt::format("lending {}", array.name))});
  }
  pool.next %= pool.loans.size();
  Loan& loan = pool.loans[pool.next++];
  loan.is_out = true;
  array.data = loan.buffer.get();
  array.device = backend.device().value_or(0);
}

bool Loans::has_lent(const std::string& field, const std::byte* data) const {
  const auto pool = pools_.find(field);
  return pool != pools_.end() &&
         std::ranges::any_of(pool->second.loans, [&](const Loan& loan) { return loan.buffer.get() == data; });
}

template <class Visit>
void Loans::for_each_loan(const fieldfold_step& step, Visit visit) {
  if (pools_.empty() || step.arrays == nullptr) return;
  for (const fieldfold_array* theirs : std::span(step.arrays, step.array_count)) {
    const fieldfold_array array = copy_in(theirs, "an array");
    const auto pool = pools_.find(std::string_view(array.name != nullptr ? array.name : ""));
    if (pool == pools_.end()) continue;
    for (Loan& loan : pool->second.loans) {
      if (loan.buffer.get() == array.data) visit(array, loan);
    }
  }
}

std::optional<fieldfold_array> Loans::find_reused(const fieldfold_step& step) {
  std::optional<fieldfold_array> reused;
  for_each_loan(step, [&](const fieldfold_array& array, const Loan& loan) {
    if (!loan.is_out) reused = array;
  });
  return reused;
}

void Loans::end_loans(const fieldfold_step& step) {
  for_each_loan(step, [](const fieldfold_array&, Loan& loan) { loan.is_out = false; });
}

}  // namespace fieldfold::plugin
