#include "output/table.hpp"

#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "output/csv.hpp"
#include "output/posix.hpp"

namespace fieldfold::output {
namespace {

constexpr std::size_t chunk_bytes = 1 << 20;
constexpr std::size_t gap = -1;

/// The columns of a file once a table's own have joined them.
struct Union {
  Union(std::vector<std::string> present, const std::vector<std::string>& own)
      : columns(std::move(present)), source(columns.size(), gap), width(own.size()) {
    for (std::size_t i = 0; i < own.size(); ++i) {
      std::size_t at = 0;
      while (at < columns.size() && (source[at] != gap || columns[at] != own[i])) ++at;
      if (at == columns.size()) {
        columns.push_back(own[i]);
        source.push_back(gap);
      }
      source[at] = i;
    }
  }

  std::vector<std::string> columns;
  std::vector<std::size_t> source;  ///< Each column's index among the table's own columns, or `gap`.
  std::size_t width;                ///< The width of the table's own rows.
};

void print(std::string& text, double value) {
  char digits[32];
  text.append(digits, fmt::format_to(digits, FMT_COMPILE("{}"), std::isnan(value) ? std::fabs(value) : value));
}

void print(std::string& text, std::int64_t value) { text += fmt::format_int(value).c_str(); }

/// Hands `write` whole rows, a chunk at a time.
void print_rows(std::span<const Number> cells, const Union& layout, const auto& write) {
  std::string text;
  for (; !cells.empty(); cells = cells.subspan(layout.width)) {
    for (const std::size_t source : layout.source) {
      std::visit([&](auto value) { print(text, value); }, source == gap ? Number(NAN) : cells[source]);
      text += ',';
    }
    text.back() = '\n';
    if (text.size() >= chunk_bytes || cells.size() == layout.width) {
      write(text);
      text.clear();
    }
  }
}

void copy_widened(std::string_view rows, std::size_t width, NewFile& file) {
  std::string text;
  while (!rows.empty()) {
    std::vector<std::string_view> cells = csv::pop_row(rows);
    cells.resize(width, "nan");
    text += fmt::format("{}\n", fmt::join(cells, ","));
    if (text.size() >= chunk_bytes || rows.empty()) {
      file.write(text);
      text.clear();
    }
  }
}

}  // namespace

Table::Table(Path path, std::vector<std::string> columns) : path_(std::move(path)), columns_(std::move(columns)) {}

void Table::append(std::span<const Number> cells) {
  if (columns_.empty() || cells.size() % columns_.size() != 0) {
    throw Error(
        fmt::format("cannot write {}: {} numbers are no rows of {}", path_.string(), cells.size(), columns_.size()));
  }
  const MappedFile present(path_);
  const csv::TableText parts(present.text());
  const Union layout(parts.columns, columns_);

  if (layout.columns.size() > parts.columns.size()) {
    NewFile file(path_);
    file.write(csv::header(layout.columns));
    copy_widened(parts.rows, layout.columns.size(), file);
    print_rows(cells, layout, [&](std::string_view text) { file.write(text); });
    file.commit();
    return;
  }

  const std::size_t whole = parts.header.size() + parts.rows.size();
  OldFile file(path_);
  if (whole < present.text().size()) file.truncate(whole);
  try {
    std::size_t end = whole;
    print_rows(cells, layout, [&](std::string_view text) {
      file.write(end, text);
      end += text.size();
    });
    file.close();
  } catch (...) {
    OldFile(path_).truncate(whole);
    throw;
  }
}

}  // namespace fieldfold::output
