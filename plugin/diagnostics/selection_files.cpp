#include "plugin/diagnostics/selection_files.hpp"

#include <algorithm>
#include <span>

#include "output/series.hpp"
#include "output/table.hpp"
#include "plugin/plan/vocabulary.hpp"

namespace fieldfold::plugin {
namespace {

using Records = std::span<const kernels::Number>;

std::vector<std::string> table_columns(const input::Selection& config, const std::vector<RecordMember>& members) {
  std::vector<std::string> columns{"step", "time"};
  for (const RecordMember& member : members) {
    for (const std::string& name : column_names(member.name, component_names(member.components))) {
      if (std::ranges::count(columns, name) > 0) {
        fail(FIELDFOLD_ERROR_CONFIG, "{}: two columns of '{}' are named {}", config.where, config.name, name);
      }
      columns.push_back(name);
    }
  }
  return columns;
}

}  // namespace

class SelectionFiles::Target {
 public:
  Target(const Outbox& outbox, const input::Selection& config, const std::vector<RecordMember>& members)
      : directory_(outbox.directory()),
        format_(outbox.format()),
        name_(config.name),
        members_(members),
        length_(members.back().offset + members.back().components),
        table_(directory_ / (name_ + ".csv"), table_columns(config, members)),
        series_(directory_, name_) {
    if (position() != nullptr) output::require_vtk();
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::vector<output::Path> files(std::int64_t number) const {
    std::vector<output::Path> all = series_.files();
    all.insert(all.end(), {directory_ / (name_ + ".csv"), directory_ / points_file(number)});
    return all;
  }

  void write_table(std::int64_t step, double time, Records records) {
    std::vector<output::Number> cells;
    cells.reserve(records.size() / length_ * (length_ + 2));
    for (std::size_t at = 0; at < records.size(); at += length_) {
      cells.insert(cells.end(), {step, time});
      for (const RecordMember& member : members_) {
        for (const kernels::Number value : records.subspan(at + member.offset, member.components)) {
          cells.push_back(member.is_integer ? output::Number(value.integer) : output::Number(value.real));
        }
      }
    }
    table_.append(cells);
  }

  void write_points(std::int64_t number, double time, Records records) {
    const RecordMember* place = position();
    if (place == nullptr) return;
    std::vector<output::Array> arrays;
    for (const RecordMember& member : members_) {
      output::Array& array = arrays.emplace_back(output::Array{member.name, component_names(member.components), true});
      if (member.is_integer) {
        array.values = values_of<std::int64_t>(member, records, member.components);
      } else {
        array.values = values_of<double>(member, records, member.components);
      }
    }
    const std::string file = points_file(number);
    output::write_points(directory_ / file, values_of<double>(*place, records, 3), arrays, format_);
    series_.add({{.time = time, .file = file}});
  }

 private:
  [[nodiscard]] std::string points_file(std::int64_t number) const {
    return output::result_stem(name_, number) + ".vtp";
  }

  [[nodiscard]] const RecordMember* position() const {
    const auto found = std::ranges::find(members_, "position", &RecordMember::name);
    return found != members_.end() && found->components <= 3 ? &*found : nullptr;
  }

  /// Returns the member's values, padded with zeros to `width` components.
  template <class T>
  [[nodiscard]] std::vector<T> values_of(const RecordMember& member, Records records, int width) const {
    std::vector<T> values(records.size() / length_ * width);
    for (std::size_t record = 0; record < records.size() / length_; ++record) {
      for (int component = 0; component < member.components; ++component) {
        const kernels::Number value = records[record * length_ + member.offset + component];
        values[record * width + component] =
            member.is_integer ? static_cast<T>(value.integer) : static_cast<T>(value.real);
      }
    }
    return values;
  }

  output::Path directory_;
  output::Format format_;
  std::string name_;
  std::vector<RecordMember> members_;
  std::size_t length_;
  output::Table table_;
  output::Series series_;
};

SelectionFiles::SelectionFiles(Outbox& outbox, const input::Selection& config, const std::vector<RecordMember>& members)
    : outbox_(&outbox), target_(std::make_shared<Target>(outbox, config, members)) {}

void SelectionFiles::write(std::int64_t step, double time, std::vector<kernels::Number> records) {
  if (records.empty()) return;
  const std::size_t bytes = records.size() * sizeof(kernels::Number);
  const std::int64_t number = outbox_->end_of(target_->name()).next_number++;
  // The rows come last, since all else can be written twice.
  auto write = [target = target_, number, step, time, records = std::move(records)] {
    target->write_points(number, time, records);
    target->write_table(step, time, records);
  };
  outbox_->submit({target_->name(), std::move(write), bytes}, target_->files(number));
}

}  // namespace fieldfold::plugin
