// Turns the snapshots of one average into files, on the writer's thread.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "output/series.hpp"
#include "plugin/results/snapshot.hpp"

namespace fieldfold::plugin {

/// One part of one bin of one result.
struct Sheet {
  int part = 0;
  output::Stamp stamp;
  std::string stem;
};

/// A SheetWriter owns all that it uses, since a write that has failed may outlive the boxes that it was made for. Any
/// thread may call its const functions.
class SheetWriter {
 public:
  SheetWriter(output::Path directory, const output::Format& format, std::string name, std::vector<ResultPart> parts);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<ResultPart>& parts() const { return parts_; }
  [[nodiscard]] output::Path file_path(const Sheet& sheet, std::size_t file) const {
    return directory_ / file_name(sheet, file);
  }
  /// The files that `write_index` may write.
  [[nodiscard]] std::vector<output::Path> index_paths(std::span<const Sheet> sheets) const;

  /// There is a snapshot for each member of the sheet's part.
  void write_file(const Sheet& sheet, std::span<const Snapshot> snapshots, std::size_t file) const;
  /// Lists the sheets of one result, whose files are all written, in the series.
  void write_index(std::span<const Sheet> sheets);

 private:
  [[nodiscard]] std::string file_name(const Sheet& sheet, std::size_t file) const;
  [[nodiscard]] std::string index_name(const Sheet& sheet) const;
  void write_table(const Sheet& sheet, std::span<const Snapshot> snapshots, std::size_t file) const;

  output::Path directory_;
  output::Format format_;
  std::string name_;
  std::vector<ResultPart> parts_;
  output::Series series_;
};

}  // namespace fieldfold::plugin
