// The text of a table: a header of any names, then lines of numbers.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fieldfold::output::csv {

/// Returns the header and its line end. A name that a spreadsheet would take for a formula gets a leading apostrophe.
std::string header(std::span<const std::string> columns);

/// Removes the first line from `rows` and returns its cells.
std::vector<std::string_view> pop_row(std::string_view& rows);

/// Views into the text of a file.
struct TableText {
  explicit TableText(std::string_view text);

  /// Returns nothing if there are no rows, or the last has no number under `time`.
  std::optional<double> last_time() const;
  /// Counts the bytes at the start of `rows` that are stamped `time` or earlier. The search runs from the end.
  std::size_t until(double time) const;

  std::vector<std::string> columns;
  std::string_view header;  ///< The header, which is empty unless it is whole.
  std::string_view rows;    ///< The rows, without a torn last row.
};

}  // namespace fieldfold::output::csv
