#pragma once

#include <fieldfold/fieldfold.h>
#include <nanobind/nanobind.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace fieldfold::python {

namespace nb = nanobind;

/// An exception that becomes a fieldfold.Error on its way to Python.
struct Failure : std::runtime_error {
  explicit Failure(const std::string& message, fieldfold_status status = FIELDFOLD_ERROR_ARGUMENT)
      : std::runtime_error(message), status(status) {}
  fieldfold_status status;
};

/// The library's text quotes paths and configuration files, which need not be valid UTF-8.
inline nb::object to_python(std::string_view text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "backslashreplace");
}

}  // namespace fieldfold::python
