#include "plugin/results/result_files.hpp"

#include <algorithm>
#include <cmath>

#include "output/table.hpp"
#include "plugin/plan/vocabulary.hpp"

namespace fieldfold::plugin {

ResultFiles::ResultFiles(Context& context, std::shared_ptr<const Plan> plan, const AveragePlan& average,
                         SnapshotMemory memory)
    : outbox_(*context.outbox),
      ranks_(context.ranks),
      plan_(std::move(plan)),
      grid_(plan_->fields.grid),
      average_(average),
      parts_(plan_parts(*plan_, average, context.ranks)),
      memory_(std::move(memory)),
      series_(outbox_.directory(), average.config->name) {
  if (!has_tables()) output::require_vtk();
}

void ResultFiles::write(Average& average) {
  const std::optional<output::Stamp> whole = average.stamp();
  if (!whole || whole->end <= written.time) return;
  average.show();
  const std::string stem = output::result_stem(average.config().name, written.next_number++);
  written.time = whole->end;

  const Outbox::Ticket ticket = Outbox::new_ticket();
  std::vector<Sheet> sheets;
  Outbox::Files lists = series_.files();
  for (int bin = 0; bin < bin_count(average.config()); ++bin) {
    const std::optional<output::Stamp> stamp = average.stamp(bin);
    for (int part = 0; stamp && part < std::ssize(parts_); ++part) {
      Sheet sheet{part, *stamp, stem};
      if (average.config().phase) sheet.stem += fmt::format("_bin{:02}", bin);
      if (part > 0) sheet.stem += fmt::format("_part{}", part);
      if (!submit(sheet, average.shown(bin))) *ticket = Outbox::Progress::lost;
      if (has_tables() || parts_[part].members[0].files.empty()) continue;
      lists.push_back(outbox_.directory() / index_name(sheet));
      sheets.push_back(std::move(sheet));
    }
  }
  if (sheets.empty()) return;
  const auto index = [self = shared_from_this(), sheets] { self->write_index(sheets); };
  outbox_.index_when_written(ticket, {average.config().name, index}, std::move(lists));
}

bool ResultFiles::submit(const Sheet& sheet, const Accumulator& accumulator) {
  const ResultPart& part = parts_[sheet.part];
  std::size_t bytes = 0;
  for (const ResultPart::Member& member : part.members) bytes += Snapshot::bytes(average_, member);
  const bool has_room = outbox_.wait_for([&] { return memory_.has_room(bytes); });
  // Other ranks may need values of this one, so the snapshots are taken even so.
  std::vector<Snapshot> snapshots;
  snapshots.reserve(part.members.size());
  for (const ResultPart::Member& member : part.members)
    snapshots.emplace_back(average_, member, accumulator, memory_, ranks_);

  std::vector<std::size_t> left;
  Outbox::Files paths;
  for (std::size_t file = part.members[0].files.size(); file-- > 0;) {
    if (part.members[0].files[file].rank != ranks_.rank()) continue;
    left.push_back(file);
    paths.push_back(outbox_.directory() / file_name(sheet, file));
  }
  auto write = [self = shared_from_this(), sheet, snapshots = std::move(snapshots), left = std::move(left)]() mutable {
    for (; !left.empty(); left.pop_back()) self->write_file(sheet, snapshots, left.back());
  };
  return has_room && outbox_.submit({average_.config->name, std::move(write), bytes}, paths);
}

std::string ResultFiles::file_name(const Sheet& sheet, std::size_t file) const {
  const ResultPart& part = parts_[sheet.part];
  const std::int64_t rank = part.members[0].files[file].rank;
  const std::string& name = average_.config->name;
  if (part.form == ResultPart::Form::table) {
    if (grid_.is_list && part.axis >= 0 && !ranks_.alone()) {
      return fmt::format("{}/{}rank{}.csv", name, sheet.part == 0 ? "" : fmt::format("part{}_", sheet.part), rank);
    }
    return sheet.part == 0 ? name + ".csv" : fmt::format("{}/part{}.csv", name, sheet.part);
  }
  const char* suffix = part.mesh.uniform ? "vti" : "vtr";
  if (part.form == ResultPart::Form::single) return fmt::format("{}.{}", sheet.stem, suffix);
  return fmt::format("{}_rank{}_{}.{}", sheet.stem, rank, file, suffix);
}

std::string ResultFiles::index_name(const Sheet& sheet) const {
  const ResultPart& part = parts_[sheet.part];
  if (part.form == ResultPart::Form::single) return file_name(sheet, 0);
  if (part.form == ResultPart::Form::blocks) return sheet.stem + ".vtm";
  return sheet.stem + (part.mesh.uniform ? ".pvti" : ".pvtr");
}

/// Without snapshots, only their names and shapes.
std::vector<output::Array> ResultFiles::arrays_of(const ResultPart& part, std::span<const Snapshot> snapshots,
                                                  std::size_t file) const {
  Order vtk_order{};
  for (int axis = 0; axis < 3; ++axis) vtk_order[2 - grid_.axes[axis].letter] = axis;

  std::vector<output::Array> arrays;
  for (std::size_t index = 0; index < part.members.size(); ++index) {
    const ResultPart::Member& member = part.members[index];
    std::size_t plane = 0;
    for (const int which : member.outputs) {
      const Output& output = average_.outputs[which];
      std::vector<double> values;
      if (!snapshots.empty()) {
        const Box& box = member.files[file].box;
        const auto components = std::ssize(output.components);
        Index stride = box.strides(vtk_order);
        for (std::int64_t& each : stride) each *= components;
        values.assign(box.size() * components, std::nan(""));
        for (int component = 0; component < components; ++component) {
          snapshots[index].fill(plane++, {box, stride, values.data() + component});
        }
      }
      arrays.push_back({output.name(), output.component_names, member.on_points, std::move(values)});
    }
  }
  return arrays;
}

void ResultFiles::write_table(const Sheet& sheet, std::span<const Snapshot> snapshots, std::size_t file) const {
  const ResultPart& part = parts_[sheet.part];
  const Box& box = part.members[0].files[file].box;
  const std::vector<output::Array> arrays = arrays_of(part, snapshots, file);

  std::vector<std::string> columns{"time"};
  if (sheet.stamp.bin >= 0) columns.insert(columns.end(), {"bin", "phase_time"});
  if (part.axis >= 0) columns.push_back(grid_.is_list ? "cell" : std::string(1, grid_.axes[part.axis].name()));
  for (const output::Array& array : arrays) {
    for (std::string& name : column_names(array.name, array.components)) columns.push_back(std::move(name));
  }

  std::vector<output::Number> cells;
  cells.reserve(box.size() * columns.size());
  for (std::int64_t row = 0; row < box.size(); ++row) {
    cells.emplace_back(sheet.stamp.end);
    if (sheet.stamp.bin >= 0) cells.insert(cells.end(), {std::int64_t{sheet.stamp.bin}, sheet.stamp.phase_time});
    if (part.axis >= 0) {
      cells.push_back(grid_.is_list ? output::Number(grid_.list.id(box.lo[0] + row))
                                    : output::Number(part.coordinates[row]));
    }
    for (const output::Array& array : arrays) {
      const std::size_t components = std::max<std::size_t>(array.components.size(), 1);
      const auto values = std::span(std::get<std::vector<double>>(array.values)).subspan(row * components, components);
      cells.insert(cells.end(), values.begin(), values.end());
    }
  }
  output::Table(outbox_.directory() / file_name(sheet, file), std::move(columns)).append(cells);
}

void ResultFiles::write_file(const Sheet& sheet, std::span<const Snapshot> snapshots, std::size_t file) const {
  const ResultPart& part = parts_[sheet.part];
  if (part.form == ResultPart::Form::table) return write_table(sheet, snapshots, file);
  output::write_grid(outbox_.directory() / file_name(sheet, file), part.mesh, part.extents[file],
                     arrays_of(part, snapshots, file), sheet.stamp, outbox_.format());
}

void ResultFiles::write_index(std::span<const Sheet> sheets) {
  std::vector<output::Entry> entries;
  for (const Sheet& sheet : sheets) {
    const ResultPart& part = parts_[sheet.part];
    std::vector<output::Piece> pieces;
    for (std::size_t file = 0; file < part.extents.size(); ++file) {
      pieces.push_back({output::Path(file_name(sheet, file)).filename(), part.extents[file]});
    }
    const output::Path path = outbox_.directory() / index_name(sheet);
    if (part.form == ResultPart::Form::blocks) output::write_blocks(path, pieces);
    if (part.form == ResultPart::Form::pieces) {
      output::write_pieces(path, part.mesh, pieces, arrays_of(part, {}, 0), sheet.stamp, outbox_.format());
    }
    entries.push_back({sheet.stamp.end, sheet.part, sheet.stamp.bin, sheet.stamp.phase_time, index_name(sheet)});
  }
  series_.add(entries);
}

}  // namespace fieldfold::plugin
