// Buffers that the solver computes its fields into, so that nothing has to be stashed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fieldfold/fieldfold.h"
#include "kernels/backend.hpp"

namespace fieldfold::plugin {

/// The buffers are lent in turn, and live as long as the averager.
class Loans {
 public:
  /// Completes `array` with the next of the field's buffers, of which it keeps up to `count`.
  void lend(fieldfold_array& array, int components, kernels::Backend& backend, int count);
  [[nodiscard]] bool has_lent(const std::string& field, const std::byte* data) const;
  /// Finds an array of the step in a buffer that an earlier step has had, and that has not been lent again.
  [[nodiscard]] std::optional<fieldfold_array> find_reused(const fieldfold_step& step);
  /// Ends the loans of the step's arrays.
  void end_loans(const fieldfold_step& step);

 private:
  struct Loan {
    kernels::Buffer buffer;
    bool is_out = false;
  };
  /// Calls `visit(array, loan)` for each of the step's arrays that lies in a buffer of ours.
  template <class Visit>
  void for_each_loan(const fieldfold_step& step, Visit visit);

  struct Pool {
    fieldfold_array shape{};
    std::vector<Loan> loans;
    std::size_t next = 0;
  };
  std::map<std::string, Pool, std::less<>> pools_;
};

}  // namespace fieldfold::plugin
