// The .pvd files that list results over time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "output/files.hpp"

namespace fieldfold::output {

/// Returns how the files of a result begin, such as "<name>/000012", relative to the output directory.
std::string result_stem(const std::string& name, std::int64_t number);

struct Entry {
  double time = 0;
  int part = 0;      ///< Fields on different meshes are parts of one result.
  int bin = -1;      ///< The phase bin, or -1 without phases.
  double phase = 0;  ///< The place of the bin's samples within the period.
  std::string file;  ///< The path relative to the output directory.
};

/// Continues the list in `<name>.pvd`. With phase bins that file plays the latest result as one cycle, and
/// `<name>.history.pvd` lists every result. Only `add` touches the files.
class Series {
 public:
  Series(Path directory, std::string name);

  /// Returns the files that `add` may write. Any thread may call it.
  [[nodiscard]] std::vector<Path> files() const;
  /// Lists the entries of one result, whose files are complete. Repeating the latest call lists nothing twice.
  void add(const std::vector<Entry>& entries);

 private:
  Path directory_;
  std::string name_;
  std::string latest_;  ///< The last file of the latest call.
  bool has_history_ = false;
  std::size_t end_ = 0;  ///< The end of the entries in the file that lists every result, or 0 until that is read.
};

}  // namespace fieldfold::output
