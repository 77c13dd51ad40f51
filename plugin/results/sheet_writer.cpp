#include "plugin/results/sheet_writer.hpp"

#include <algorithm>
#include <cmath>

#include "output/table.hpp"

namespace fieldfold::plugin {
namespace {

using Form = FileLayout::Form;

/// Gives the arrays of one file. Without snapshots they have only their names and shapes.
std::vector<output::Array> arrays_of(const ResultPart& part, std::span<const Snapshot> snapshots, std::size_t file) {
  std::vector<output::Array> arrays;
  for (std::size_t index = 0; index < part.members.size(); ++index) {
    const ResultPart::Member& member = part.members[index];
    std::size_t plane = 0;
    for (const Output& output : member.outputs) {
      std::vector<double> values;
      if (!snapshots.empty()) {
        const Box& box = member.files.boxes[file].box;
        const auto components = std::ssize(output.components);
        Index stride = box.strides(member.files.order);
        for (std::int64_t& each : stride) each *= components;
        values.assign(box.size() * components, std::nan(""));
        for (int component = 0; component < components; ++component) {
          snapshots[index].fill(member, plane++, {box, stride, values.data() + component});
        }
      }
      arrays.push_back({output.name(), output.component_names, member.files.on_points, std::move(values)});
    }
  }
  return arrays;
}

}  // namespace

SheetWriter::SheetWriter(output::Path directory, const output::Format& format, std::string name,
                         std::vector<ResultPart> parts)
    : directory_(std::move(directory)),
      format_(format),
      name_(std::move(name)),
      parts_(std::move(parts)),
      series_(directory_, name_) {}

std::string SheetWriter::file_name(const Sheet& sheet, std::size_t file) const {
  const FileLayout& files = parts_[sheet.part].files();
  const std::int64_t rank = files.boxes[file].rank;
  const char* suffix = files.mesh.uniform ? "vti" : "vtr";
  switch (files.form) {
    case Form::table:
      return sheet.part == 0 ? name_ + ".csv" : fmt::format("{}/part{}.csv", name_, sheet.part);
    case Form::rank_tables:
      return fmt::format("{}/{}rank{}.csv", name_, sheet.part == 0 ? "" : fmt::format("part{}_", sheet.part), rank);
    case Form::single:
      return fmt::format("{}.{}", sheet.stem, suffix);
    default:
      return fmt::format("{}_rank{}_{}.{}", sheet.stem, rank, file, suffix);
  }
}

std::string SheetWriter::index_name(const Sheet& sheet) const {
  const FileLayout& files = parts_[sheet.part].files();
  if (files.form == Form::single) return file_name(sheet, 0);
  if (files.form == Form::blocks) return sheet.stem + ".vtm";
  return sheet.stem + (files.mesh.uniform ? ".pvti" : ".pvtr");
}

std::vector<output::Path> SheetWriter::index_paths(std::span<const Sheet> sheets) const {
  std::vector<output::Path> paths = series_.files();
  for (const Sheet& sheet : sheets) paths.push_back(directory_ / index_name(sheet));
  return paths;
}

void SheetWriter::write_table(const Sheet& sheet, std::span<const Snapshot> snapshots, std::size_t file) const {
  const ResultPart& part = parts_[sheet.part];
  const FileLayout& files = part.files();
  const Box& box = files.boxes[file].box;
  const std::vector<output::Array> arrays = arrays_of(part, snapshots, file);

  std::vector<std::string> columns{"time"};
  if (sheet.stamp.bin >= 0) columns.insert(columns.end(), {"bin", "phase_time"});
  if (!files.row_name.empty()) columns.push_back(files.row_name);
  for (const output::Array& array : arrays) {
    for (std::string& name : column_names(array.name, array.components)) columns.push_back(std::move(name));
  }

  std::vector<output::Number> cells;
  cells.reserve(box.size() * columns.size());
  for (std::int64_t row = 0; row < box.size(); ++row) {
    cells.emplace_back(sheet.stamp.end);
    if (sheet.stamp.bin >= 0) cells.insert(cells.end(), {std::int64_t{sheet.stamp.bin}, sheet.stamp.phase_time});
    if (!files.coordinates.empty()) {
      cells.emplace_back(files.coordinates[row]);
    } else if (!files.row_name.empty()) {
      cells.emplace_back(part.members[0].mesh->id(box.lo[0] + row));
    }
    for (const output::Array& array : arrays) {
      const std::size_t components = std::max<std::size_t>(array.components.size(), 1);
      const auto values = std::span(std::get<std::vector<double>>(array.values)).subspan(row * components, components);
      cells.insert(cells.end(), values.begin(), values.end());
    }
  }
  output::Table(file_path(sheet, file), std::move(columns)).append(cells);
}

void SheetWriter::write_file(const Sheet& sheet, std::span<const Snapshot> snapshots, std::size_t file) const {
  const ResultPart& part = parts_[sheet.part];
  if (part.files().is_table()) return write_table(sheet, snapshots, file);
  output::write_grid(file_path(sheet, file), part.files().mesh, part.files().extents[file],
                     arrays_of(part, snapshots, file), sheet.stamp, format_);
}

void SheetWriter::write_index(std::span<const Sheet> sheets) {
  std::vector<output::Entry> entries;
  for (const Sheet& sheet : sheets) {
    const ResultPart& part = parts_[sheet.part];
    const FileLayout& files = part.files();
    std::vector<output::Piece> pieces;
    for (std::size_t file = 0; file < files.extents.size(); ++file) {
      pieces.push_back({file_path(sheet, file).filename(), files.extents[file]});
    }
    const output::Path path = directory_ / index_name(sheet);
    if (files.form == Form::blocks) output::write_blocks(path, pieces);
    if (files.form == Form::pieces)
      output::write_pieces(path, files.mesh, pieces, arrays_of(part, {}, 0), sheet.stamp, format_);
    entries.push_back({sheet.stamp.end, sheet.part, sheet.stamp.bin, sheet.stamp.phase_time, index_name(sheet)});
  }
  series_.add(entries);
}

}  // namespace fieldfold::plugin
