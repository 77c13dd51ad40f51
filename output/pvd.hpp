// The text of .pvd files, and the one or two of them that make a series.
//
// A file of more than a page has a size that is a power of two, with blanks between its last entry and its closing
// tags. New entries overwrite those blanks, so adding one costs the same however many there are. No entry crosses from
// one page to the next, and a kill interrupts a write only between pages, so the file is always well formed.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "output/series.hpp"

namespace fieldfold::output::pvd {

/// The main file is the one to open in ParaView. The history file lists every result of a series with phase bins.
Path main_file(const Path& directory, const std::string& name);
Path history_file(const Path& directory, const std::string& name);

/// Returns nothing if the file is not a whole list of results in `<name>/`. A missing file lists none.
std::optional<std::vector<Entry>> read(const Path& path, const std::string& name);

/// Returns the offset at which the entries end.
std::size_t write(const Path& path, std::span<const Entry> entries);

/// Adds to a file whose entries end at `end`, and returns the new end, or nothing if there is no room.
std::optional<std::size_t> append(const Path& path, std::size_t end, std::span<const Entry> entries);

/// Writes the bins of one result, with their phases as the times.
void write_cycle(const Path& path, std::span<const Entry> result);

bool has_bins(std::span<const Entry> entries);

/// Reads every entry of a series.
std::vector<Entry> load(const Path& directory, const std::string& name);

/// Replaces the entries of a series, and returns where they end in the file that lists them all.
std::size_t store(const Path& directory, const std::string& name, std::span<const Entry> entries);

}  // namespace fieldfold::output::pvd
