#pragma once

#include <stdexcept>
#include <string>

#include <fieldfold/fieldfold.h>

namespace fieldfold {

/// The exception for every failure, thrown on the caller's side of the C interface.
class Error : public std::runtime_error {
 public:
  Error(fieldfold_status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  /// Returns the failure's status, one of FIELDFOLD_ERROR_*.
  fieldfold_status status() const noexcept { return status_; }

 private:
  fieldfold_status status_;
};

}  // namespace fieldfold
