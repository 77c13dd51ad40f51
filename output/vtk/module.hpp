// The interface of libfieldfold_vtk.so. The module is built with the plugin, so C++ types may cross.
#pragma once

#include <streambuf>

#include "output/dataset.hpp"

namespace fieldfold::output::vtk {

/// Each function writes one file into a buffer that can seek, and throws what VTK reports as a std::runtime_error.
struct Module {
  void (*write_grid)(std::streambuf& file, const Mesh& mesh, const Extent& extent, std::span<const Array> arrays,
                     const Stamp& stamp, const Format& format);
  void (*write_points)(std::streambuf& file, std::span<const double> positions, std::span<const Array> arrays,
                       const Format& format);
};

/// The module's one symbol: a Module. The number changes with any type that crosses.
inline constexpr const char* module_symbol = "fieldfold_vtk_module_1";

}  // namespace fieldfold::output::vtk
