// One result as plain arrays, and its VTK files.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "output/files.hpp"

namespace fieldfold::output {

struct Format {
  enum class Compression { none, lz4, zlib };
  bool single_precision = false;  ///< Floating-point arrays become float32. Coordinates and field data stay float64.
  bool raw = false;
  Compression compression = Compression::none;
};

/// A named array in VTK's order: components fastest, then x, y, z.
struct Array {
  std::string name;
  std::vector<std::string> components;  ///< The names of the components. A scalar has none.
  bool on_points = false;
  std::variant<std::vector<double>, std::vector<std::int64_t>> values;
};

/// The first and last point index along x, y and z, as VTK counts them.
using Extent = std::array<std::int64_t, 6>;

/// The points of a whole result, counted from 0. An axis that it lacks has one point.
struct Mesh {
  std::array<std::vector<double>, 3> points;
  bool uniform = true;  ///< A uniform mesh is image data with this `spacing`. Any other is a rectilinear grid.
  std::array<double, 3> spacing{1, 1, 1};
  bool operator==(const Mesh&) const = default;
};

/// A result's stamp, which becomes the field data `interval`, `samples`, `cut_short` and, if there is one, `bin`.
struct Stamp {
  double begin = 0;
  double end = 0;
  std::int64_t samples = 0;
  bool cut_short = false;
  int bin = -1;
  double phase_time = 0;  ///< The place of a bin's samples within the period. The lists of results hold it.
};

struct Piece {
  std::string file;  ///< The path relative to the file that lists the piece.
  Extent extent{};
};

/// Loads the VTK module, so that a missing one is found at the start of a run and not at its end.
void require_vtk();

/// Writes all of a mesh or a piece of it, as a `.vti` if the mesh is uniform and otherwise as a `.vtr`.
void write_grid(const Path& path, const Mesh& mesh, const Extent& extent, std::span<const Array> arrays,
                const Stamp& stamp, const Format& format);

/// Writes a `.pvti` or `.pvtr` for pieces that cover the mesh and share their boundary points.
/// The arrays' values are not read.
void write_pieces(const Path& path, const Mesh& mesh, std::span<const Piece> pieces, std::span<const Array> arrays,
                  const Stamp& stamp, const Format& format);

/// Writes a `.vtm` for pieces that leave holes.
void write_blocks(const Path& path, std::span<const Piece> pieces);

/// Writes a `.vtp` with a vertex at each x, y, z of `positions`.
void write_points(const Path& path, std::span<const double> positions, std::span<const Array> arrays,
                  const Format& format);

}  // namespace fieldfold::output
