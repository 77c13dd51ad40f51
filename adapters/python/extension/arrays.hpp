// Python's arrays as the C interface's, and back.
#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "errors.hpp"

namespace fieldfold::python {

/// A CUDA stream's address.
using Stream = std::uintptr_t;

/// The arrays of one call, viewed without a copy and kept alive.
class Arguments {
 public:
  /// `arrays` is the module fieldfold._arrays. Without a `stream`, the device arrays' own is used.
  Arguments(nb::handle arrays, std::optional<Stream> stream) : module_(arrays), requested_(stream) {}

  /// Adds an array, a Box or a list of Boxes.
  void add_field(const char* name, nb::handle value);
  /// Adds a stand-in that the library refuses.
  void add_unusable(const char* name);

  std::vector<const fieldfold_array*> pointers() const;
  void* stream() const { return reinterpret_cast<void*>(used_.value_or(requested_.value_or(0))); }
  /// Hands over the arrays that the device may read after the call has returned.
  std::vector<nb::ndarray<nb::ro>> take_device_arrays() { return std::move(on_device_); }

 private:
  void add_box(const char* name, nb::handle box);
  fieldfold_array& add_array(const char* name, nb::handle array);
  void view_buffer(fieldfold_array& view, nb::handle array);
  void view_dlpack(fieldfold_array& view, nb::handle capsule, nb::handle array);

  nb::handle module_;
  std::optional<Stream> requested_;
  std::optional<Stream> used_;
  std::vector<fieldfold_array> views_;
  std::vector<nb::object> numpy_;
  std::vector<nb::ndarray<nb::ro>> on_host_;
  std::vector<nb::ndarray<nb::ro>> on_device_;
};

/// A DLPack view of a strided array, which keeps `owner` alive.
nb::ndarray<nb::array_api> to_dlpack(const fieldfold_array& array, nb::handle owner);

}  // namespace fieldfold::python
