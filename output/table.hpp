// CSV files that grow by whole rows.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "output/files.hpp"

namespace fieldfold::output {

/// A number, which is written so that it reads back to the same bits.
using Number = std::variant<double, std::int64_t>;

/// A CSV file that only `append` touches. If the file is there with other columns, it keeps its rows and gets the union
/// of the columns, with `nan` in the gaps.
class Table {
 public:
  Table(Path path, std::vector<std::string> columns);

  /// Appends the cells row after row. After a failure the file is as it was.
  void append(std::span<const Number> cells);

 private:
  Path path_;
  std::vector<std::string> columns_;
};

}  // namespace fieldfold::output
