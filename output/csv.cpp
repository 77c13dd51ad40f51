#include "output/csv.hpp"

#include <algorithm>

#include "output/text.hpp"

namespace fieldfold::output::csv {
namespace {

std::string_view last_line(std::string_view rows) {
  return rows.substr(rows.substr(0, rows.size() - 1).rfind('\n') + 1);
}

/// A spreadsheet runs a formula in a cell, but takes it as text after an apostrophe. Apostrophes before the sign do not
/// count, so that the one that we add can be told from the name's own.
bool is_formula(std::string_view cell) {
  const std::size_t first = cell.find_first_not_of("' \t\n");
  return first != std::string_view::npos && std::string_view("=+-@").find(cell[first]) != std::string_view::npos;
}

std::optional<double> time_of(std::string_view line, const std::vector<std::string>& columns) {
  const std::size_t column = std::find(columns.begin(), columns.end(), "time") - columns.begin();
  const std::vector<std::string_view> cells = pop_row(line);
  if (column == columns.size() || cells.size() != columns.size()) return std::nullopt;
  return parse<double>(cells[column]);
}

}  // namespace

std::string header(std::span<const std::string> columns) {
  std::string line;
  for (const std::string& column : columns) {
    const bool quoted = column.find_first_of(",;\t\"\r\n") != std::string::npos;
    if (quoted) line += '"';
    if (is_formula(column)) line += '\'';
    for (const char c : column) line.append(c == '"' ? 2 : 1, c);
    line += quoted ? "\"," : ",";
  }
  line.back() = '\n';
  return line;
}

std::vector<std::string_view> pop_row(std::string_view& rows) {
  std::string_view line = rows.substr(0, rows.find('\n'));
  rows.remove_prefix(std::min(line.size() + 1, rows.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  std::vector<std::string_view> cells;
  for (std::size_t at = 0; at <= line.size(); at += cells.back().size() + 1) {
    cells.push_back(line.substr(at, line.find(',', at) - at));
  }
  return cells;
}

TableText::TableText(std::string_view text) : columns(1) {
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      if (!quoted && i > 0 && text[i - 1] == '"') columns.back() += c;
      quoted = !quoted;
    } else if (!quoted && c == ',') {
      columns.emplace_back();
    } else if (!quoted && c == '\n') {
      header = text.substr(0, i + 1);
      rows = text.substr(i + 1, text.rfind('\n') - i);
      for (std::string& column : columns) {
        if (column.starts_with('\'') && is_formula(column)) column.erase(0, 1);
      }
      return;
    } else if (quoted || c != '\r') {
      columns.back() += c;
    }
  }
  columns.clear();
}

std::optional<double> TableText::last_time() const { return time_of(last_line(rows), columns); }

std::size_t TableText::until(double time) const {
  std::string_view kept = rows;
  while (!kept.empty()) {
    const std::string_view line = last_line(kept);
    if (const auto stamp = time_of(line, columns); stamp && *stamp <= time) break;
    kept.remove_suffix(line.size());
  }
  return kept.size();
}

}  // namespace fieldfold::output::csv
