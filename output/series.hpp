// The .pvd files that list results over time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "output/files.hpp"

namespace fieldfold::output {

/// "<name>/000012": how every file of a series' result number 12 begins, relative to the output directory.
std::string result_stem(const std::string& name, std::int64_t number);

struct Entry {
  double time = 0;
  int part = 0;      ///< Fields on different meshes are parts of one result.
  int bin = -1;      ///< With phases.
  double phase = 0;  ///< Where the samples of that bin lie within the period.
  std::string file;  ///< Relative to the output directory.
};

/// `<name>.pvd`, continuing what is already in it. With phase bins that file plays the latest result as one cycle, and
/// `<name>.history.pvd` lists every result. Touches files only in `add`.
class Series {
 public:
  Series(Path directory, std::string name);

  /// Those that `add` may write. Any thread may ask.
  [[nodiscard]] std::vector<Path> files() const;
  /// The entries of one result, whose files are complete. Repeating the latest call lists nothing twice.
  void add(const std::vector<Entry>& entries);

 private:
  Path directory_;
  std::string name_;
  std::string latest_;  ///< The last file of the latest call.
  bool has_history_ = false;
  std::size_t end_ = 0;  ///< Of the entries in the file that lists every result; 0 until that has been read.
};

}  // namespace fieldfold::output
