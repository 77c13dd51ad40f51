// Reads what a run has left on the disk.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/averager.hpp"

namespace fieldfold::test {

/// Where a run writes by default.
inline const std::string out = "fieldfold-out";

/// The current directory, for as long as it lives.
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
/// The beginning and the end of each.
std::vector<Values> summary_gaps();

/// One data set of a `.pvd`, as VTK's own reader sees it.
struct Frame {
  double time = 0;
  std::string type;  ///< Such as "vtkImageData".
  Values bounds;
  Values values;  ///< Of one array, with x fastest.

  bool operator==(const Frame&) const = default;
};
/// Throws if VTK cannot read one of them. It reads in a process of its own, so the tests link no VTK.
std::vector<Frame> read_series(const std::string& path, const std::string& array);

/// Empty if two output directories hold the same results, byte for byte. `checkpoint/` and `previous/` do not count.
std::string file_difference(const std::string& first, const std::string& second);

}  // namespace fieldfold::test
