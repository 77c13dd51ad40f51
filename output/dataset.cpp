#include "output/dataset.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <limits>
#include <streambuf>

#include "output/text.hpp"
#include "output/vtk/loader.hpp"

namespace fieldfold::output {
namespace {

/// A NewFile as a stream buffer. It keeps a failure to itself until `commit`, so VTK never meets one.
class FileBuffer : public std::streambuf {
 public:
  explicit FileBuffer(const Path& path) : file_(path), space_(std::size_t{1} << 18) { sync(); }

  void commit() {
    sync();
    if (failure_) std::rethrow_exception(failure_);
    file_.commit();
  }

 protected:
  int sync() override {
    const std::string_view pending(pbase(), pptr());
    const std::size_t end = file_.offset() + pending.size();
    try {
      if (!failure_) file_.write(pending);
    } catch (...) {
      failure_ = std::current_exception();
    }
    file_.seek(end);
    setp(space_.data(), space_.data() + space_.size());
    return 0;
  }

  int_type overflow(int_type c) override {
    sync();
    return c == traits_type::eof() ? 0 : sputc(traits_type::to_char_type(c));
  }

  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode mode) override {
    if (from == std::ios::end) return -1;
    const auto here = static_cast<off_type>(file_.offset() + (pptr() - pbase()));
    const off_type target = from == std::ios::cur ? here + offset : offset;
    return target == here ? pos_type(here) : seekpos(target, mode);
  }

  pos_type seekpos(pos_type position, std::ios::openmode /*mode*/) override {
    sync();
    file_.seek(position);
    return position;
  }

 private:
  NewFile file_;
  std::vector<char> space_;
  std::exception_ptr failure_;
};

[[noreturn]] void refuse(const Path& path, std::string_view reason) {
  throw Error(fmt::format("cannot write {}: {}", path.string(), reason));
}

void write_with_vtk(const Path& path, const auto& write) {
  FileBuffer file(path);
  try {
    write(vtk::Lease(), file);
  } catch (const std::exception& error) {
    refuse(path, error.what());
  }
  file.commit();
}

std::size_t components(const Array& array) { return std::max<std::size_t>(1, array.components.size()); }

/// Refuses an array of the wrong size, since VTK would read past the end of a short one.
void check_size(const Path& path, const Array& array, std::size_t tuples) {
  const std::size_t size = std::visit([](const auto& values) { return values.size(); }, array.values);
  if (size != tuples * components(array)) {
    refuse(path, fmt::format("{} has {} values and not {}", array.name, size, tuples * components(array)));
  }
}

std::string field_data(const Stamp& stamp) {
  const auto array = [](const char* type, const char* name, int tuples, const auto& values) {
    return fmt::format(
        "      <DataArray type=\"{}\" Name=\"{}\" NumberOfTuples=\"{}\" format=\"ascii\">{}</DataArray>\n", type, name,
        tuples, values);
  };
  return fmt::format("    <FieldData>\n{}{}{}{}    </FieldData>\n",
                     array("Float64", "interval", 2, fmt::format("{} {}", stamp.begin, stamp.end)),
                     array("Int64", "samples", 1, stamp.samples), array("Int64", "cut_short", 1, int{stamp.cut_short}),
                     stamp.bin >= 0 ? array("Int64", "bin", 1, stamp.bin) : "");
}

std::string declarations(std::span<const Array> arrays, bool on_points, const Format& format) {
  std::string scalars;
  std::string lines;
  for (const Array& array : arrays) {
    if (array.on_points != on_points) continue;
    const std::string name = escape_xml(array.name);
    if (lines.empty() && array.components.empty()) scalars = fmt::format(" Scalars=\"{}\"", name);
    const char* real = format.single_precision ? "Float32" : "Float64";
    lines += fmt::format(R"(      <PDataArray type="{}" Name="{}" NumberOfComponents="{}")",
                         std::holds_alternative<std::vector<double>>(array.values) ? real : "Int64", name,
                         components(array));
    for (std::size_t i = 0; i < array.components.size(); ++i) {
      lines += fmt::format(" ComponentName{}=\"{}\"", i, escape_xml(array.components[i]));
    }
    lines += "/>\n";
  }
  return fmt::format("    <{0}{1}>\n{2}    </{0}>\n", on_points ? "PPointData" : "PCellData", scalars, lines);
}

// VTK's parallel writers pull every piece through one pipeline. Ours are on other ranks, so the lists are plain text.
void write_list(const Path& path, std::string_view type, std::string_view attributes, std::string_view body) {
  write_file(path, fmt::format("<?xml version=\"1.0\"?>\n<VTKFile type=\"{0}\" version=\"1.0\">\n"
                               "  <{0}{1}>\n{2}  </{0}>\n</VTKFile>\n",
                               type, attributes, body));
}

}  // namespace

void require_vtk() { const vtk::Lease lease; }

void write_grid(const Path& path, const Mesh& mesh, const Extent& extent, std::span<const Array> arrays,
                const Stamp& stamp, const Format& format) {
  std::size_t points = 1;
  std::size_t cells = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t first = extent[2 * axis];
    const std::int64_t last = extent[2 * axis + 1];
    if (last >= std::numeric_limits<int>::max()) refuse(path, "VTK counts fewer than 2^31 points along an axis");
    if (first < 0 || last < first || (mesh.uniform ? 0 : last) >= std::ssize(mesh.points[axis])) {
      refuse(path, fmt::format("the extent {} is outside the mesh", fmt::join(extent, " ")));
    }
    points *= last - first + 1;
    cells *= std::max<std::int64_t>(1, last - first);
  }
  for (const Array& array : arrays) check_size(path, array, array.on_points ? points : cells);
  write_with_vtk(path, [&](const vtk::Lease& module, std::streambuf& file) {
    module->write_grid(file, mesh, extent, arrays, stamp, format);
  });
}

void write_pieces(const Path& path, const Mesh& mesh, std::span<const Piece> pieces, std::span<const Array> arrays,
                  const Stamp& stamp, const Format& format) {
  const auto& [x, y, z] = mesh.points;
  std::string attributes =
      fmt::format(R"( WholeExtent="0 {} 0 {} 0 {}" GhostLevel="0")", x.size() - 1, y.size() - 1, z.size() - 1);
  std::string body = field_data(stamp) + declarations(arrays, true, format) + declarations(arrays, false, format);
  if (mesh.uniform) {
    attributes += fmt::format(R"( Origin="{} {} {}" Spacing="{}")", x[0], y[0], z[0], fmt::join(mesh.spacing, " "));
  } else {
    body += "    <PCoordinates>\n";
    for (const char axis : {'x', 'y', 'z'})
      body += fmt::format("      <PDataArray type=\"Float64\" Name=\"{}\"/>\n", axis);
    body += "    </PCoordinates>\n";
  }
  for (const Piece& piece : pieces) {
    body +=
        fmt::format("    <Piece Extent=\"{}\" Source=\"{}\"/>\n", fmt::join(piece.extent, " "), escape_xml(piece.file));
  }
  write_list(path, mesh.uniform ? "PImageData" : "PRectilinearGrid", attributes, body);
}

void write_blocks(const Path& path, std::span<const Piece> pieces) {
  std::string body;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    body += fmt::format("    <DataSet index=\"{}\" file=\"{}\"/>\n", i, escape_xml(pieces[i].file));
  }
  write_list(path, "vtkMultiBlockDataSet", "", body);
}

void write_points(const Path& path, std::span<const double> positions, std::span<const Array> arrays,
                  const Format& format) {
  if (positions.size() % 3 != 0) refuse(path, "a position has three coordinates");
  for (const Array& array : arrays) check_size(path, array, positions.size() / 3);
  write_with_vtk(path, [&](const vtk::Lease& module, std::streambuf& file) {
    module->write_points(file, positions, arrays, format);
  });
}

}  // namespace fieldfold::output
