// Reads what a run has left on the disk.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/averager.hpp"

namespace fieldfold::test {

/// Where a run writes by default.
inline const std::string out = "fieldfold-out";

/// A scratch directory, which is the current one for as long as this lives.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

 private:
  std::string before_;
  std::string path_;
};

std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& bytes);
/// Every file below a directory, relative to it and sorted.
std::vector<std::string> list_files(const std::string& directory);
void move_directory(const std::string& from, const std::string& to);
void copy_directory(const std::string& from, const std::string& to);
void remove_directory(const std::string& path);

/// A CSV file's columns. Throws if a row is not whole.
std::map<std::string, Values> read_table(const std::string& path);
/// The text under those keys of summary.yaml.
std::string summary(const std::vector<std::string>& keys);
/// Returns the beginning and the end of each gap in the summary.
std::vector<Values> summary_gaps();

/// One data set of a `.pvd`, as VTK's own reader sees it.
struct Frame {
  double time = 0;
  std::string type;  ///< The VTK class, such as "vtkImageData".
  Values bounds;
  Values values;  ///< The values of one array, with x fastest.

  bool operator==(const Frame&) const = default;
};
/// Reads the frames in a process of its own, so that the tests link no VTK. Throws if VTK cannot read one of them.
std::vector<Frame> read_series(const std::string& path, const std::string& array);

/// Returns how two output directories differ, or an empty string if they hold the same results, byte for byte.
/// `checkpoint/` and `previous/` do not count.
std::string file_difference(const std::string& first, const std::string& second);

}  // namespace fieldfold::test
