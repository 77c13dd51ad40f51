// What leaves is gathered in previous/incomplete, which gets its number last. Everything is copied or listed there
// before it is taken from its series, so a rewind that was killed is finished by the next.
#include "output/rewind.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <set>

#include "output/csv.hpp"
#include "output/last_run.hpp"
#include "output/posix.hpp"
#include "output/previous.hpp"
#include "output/pvd.hpp"
#include "output/summary.hpp"
#include "output/text.hpp"

namespace fieldfold::output {
namespace {

namespace fs = std::filesystem;

/// The cut of a series. Results until `keep` stay, those from there until `discard` are deleted, and later ones leave.
struct Cut {
  double keep;
  double discard;
};

struct Policy {
  const Rewind::Series& series;
  std::optional<ClosingResult> closing;

  Cut cut(double last_time) const {
    const double until = series.keep_until;
    if (!closing || closing->time != last_time) return {until, until};
    const double before = std::nextafter(last_time, -std::numeric_limits<double>::infinity());
    if (series.resumed_from && last_time <= *series.resumed_from) return {std::min(before, until), last_time};
    const double keep = closing->cut_short ? std::min(before, until) : until;
    return {keep, keep};
  }
};

void remove_temporaries(const Path& folder) {
  for (const Path& file : files_in(folder)) {
    if (file.string().ends_with(temporary_suffix)) fs::remove(file);
  }
}

/// Tells whether a stem consists of words such as `000012`, `bin03`, `part1` and `rank3`, joined by underscores.
bool is_our_stem(std::string_view stem) {
  const std::size_t end = stem.find('_');
  std::string_view word = stem.substr(0, end);
  for (const std::string_view label : {"bin", "part", "rank"}) {
    if (word.starts_with(label)) word.remove_prefix(label.size());
  }
  return parse<std::uint64_t>(word) && (end == std::string_view::npos || is_our_stem(stem.substr(end + 1)));
}

bool is_our_table(const Path& file) {
  const std::string stem = file.stem().string();
  return file.extension() == ".csv" && (stem.starts_with("rank") || stem.starts_with("part")) && is_our_stem(stem);
}

/// Returns nothing if the file belongs to no result.
std::optional<std::int64_t> result_number(const Path& file) {
  const std::string stem = file.stem().string();
  const std::string_view digits = std::string_view(stem).substr(0, stem.find('_'));
  const auto kinds = {".vti", ".vtr", ".pvti", ".pvtr", ".vtm", ".vtp", ".vts", ".vtu"};
  const bool is_vtk = std::find(kinds.begin(), kinds.end(), file.extension().string()) != kinds.end();
  return is_vtk && digits.size() >= 6 && is_our_stem(stem) ? parse<std::int64_t>(digits) : std::nullopt;
}

void rewind_table(const Path& path, const Path& destination, const Policy& policy) {
  if (!fs::is_regular_file(path)) return;
  const MappedFile file(path);
  const csv::TableText table(file.text());
  const std::optional<double> last_time = table.last_time();
  if (!last_time) return move_into_place(path, destination);  // The file cannot be continued, and is in the way.
  const Cut cut = policy.cut(*last_time);
  const std::size_t discarded = table.until(cut.discard);
  const std::size_t kept = cut.keep == cut.discard ? discarded : table.until(cut.keep);

  if (discarded == 0 && !fs::exists(destination)) {
    OldFile(path).truncate(table.header.size() + table.rows.size());
    return move_into_place(path, destination);
  }
  if (discarded < table.rows.size()) {
    const MappedFile gathered_file(destination);
    const csv::TableText gathered(gathered_file.text());
    NewFile leaving(destination);
    leaving.write(table.header);
    leaving.write(table.rows.substr(discarded));
    leaving.write(gathered.rows.substr(gathered.until(*last_time)));
    leaving.commit();
  }
  if (kept == 0) {
    fs::remove(path);
  } else if (table.header.size() + kept < file.text().size()) {
    OldFile(path).truncate(table.header.size() + kept);
  }
}

/// Names the list of entries bound for `staging`. They become its .pvd once their files are there.
Path leaving_list(const Path& staging, const std::string& name) { return staging / (name + ".leaving"); }

/// Adds entries to a list in the order of time. A file is listed once.
void merge(std::vector<Entry>& list, const std::vector<Entry>& entries) {
  std::set<std::string> listed;
  for (const Entry& entry : list) listed.insert(entry.file);
  for (const Entry& entry : entries) {
    if (listed.insert(entry.file).second) list.push_back(entry);
  }
  std::stable_sort(list.begin(), list.end(), [](const Entry& a, const Entry& b) { return a.time < b.time; });
}

std::vector<Entry> read_leaving(const Path& staging, const std::string& name) {
  return pvd::read(leaving_list(staging, name), name).value_or(std::vector<Entry>());
}

void list_what_left(const Path& staging, const std::string& name) {
  if (!fs::exists(leaving_list(staging, name))) return;
  std::vector<Entry> left = pvd::load(staging, name);
  merge(left, read_leaving(staging, name));
  std::erase_if(left, [&](const Entry& entry) { return !fs::exists(staging / entry.file); });
  pvd::store(staging, name, left);
  fs::remove(leaving_list(staging, name));
}

SeriesEnd rewind_results(const Path& directory, const Path& staging, const Policy& policy) {
  const std::string& name = policy.series.name;
  for (const Path& list : {pvd::history_file(directory, name), pvd::main_file(directory, name)}) {
    if (!pvd::read(list, name)) move_into_place(list, staging / list.filename().replace_extension(".unrecognised.pvd"));
  }
  const std::vector<Entry> entries = pvd::load(directory, name);
  const Cut cut = policy.cut(entries.empty() ? 0 : entries.back().time);
  std::vector<Entry> staying;
  std::vector<Entry> leaving;
  std::set<std::int64_t> kept;
  std::set<std::int64_t> discarded;
  for (const Entry& entry : entries) {
    const std::int64_t number = result_number(entry.file).value_or(-1);
    if (entry.time <= cut.keep) {
      staying.push_back(entry);
      kept.insert(number);
    } else if (entry.time <= cut.discard) {
      discarded.insert(number);
    } else {
      leaving.push_back(entry);
    }
  }
  if (!leaving.empty()) {
    merge(leaving, read_leaving(staging, name));
    pvd::write(leaving_list(staging, name), leaving);
  }
  // With phase bins, a kill may have come between the history and the cycle.
  if (staying.size() < entries.size() || pvd::has_bins(staying)) pvd::store(directory, name, staying);

  // A result that a killed run had not listed yet leaves too.
  for (const Path& file : files_in(directory / name)) {
    const std::optional<std::int64_t> number = result_number(file);
    if (!number || kept.contains(*number)) continue;
    if (discarded.contains(*number)) {
      fs::remove(file);
    } else {
      move_into_place(file, staging / name / file.filename());
    }
  }
  list_what_left(staging, name);
  return staying.empty() ? SeriesEnd{} : SeriesEnd{*kept.rbegin() + 1, staying.back().time};
}

SeriesEnd rewind_series(const Path& directory, const Path& staging, const Policy& policy) {
  const std::string& name = policy.series.name;
  for (const Path& root : {directory, staging}) remove_temporaries(root / name);
  SeriesEnd end = rewind_results(directory, staging, policy);
  std::vector<Path> tables{name + ".csv"};
  for (const Path& file : files_in(directory / name)) {
    if (is_our_table(file)) tables.push_back(name / file.filename());
  }
  for (const Path& table : tables) {
    rewind_table(directory / table, staging / table, policy);
    const MappedFile rest(directory / table);
    end.time = std::max(end.time, csv::TableText(rest.text()).last_time().value_or(end.time));
  }
  for (const Path& root : {directory, staging}) remove_if_empty(root / name);
  return end;
}

}  // namespace

Rewound rewind(const Path& directory, const Rewind& request) try {
  const Path staging = previous::staging(directory);
  for (const Path& folder : {directory, staging}) remove_temporaries(folder);
  // Checkpoints go first, so that no run can resume from one whose results have left.
  if (request.afresh) {
    previous::stage_all_checkpoints(directory);
  } else {
    previous::stage_checkpoints(directory, request.abandoned, request.damaged);
  }

  Rewound rewound;
  const std::optional<LastRun> last_run = read_last_run(directory);
  for (const Rewind::Series& series : request.series) {
    Policy policy{series};
    if (last_run && last_run->closing.contains(series.name)) policy.closing = last_run->closing.at(series.name);
    rewound.ends.push_back(rewind_series(directory, staging, policy));
  }

  if (request.afresh) {
    // The summary leaves first, since without the record it would be read in that one's place.
    for (const std::string_view file : {summary_file, last_run_file}) {
      if (fs::exists(directory / file)) move_into_place(directory / file, staging / file);
    }
  } else if (last_run) {
    // The record becomes that of a run under way, so that it cannot condemn a later result of the same time.
    write_last_run(directory, {{last_run->begin, last_run->time, false}});
  }
  rewound.previous = previous::publish(directory);
  return rewound;
} catch (const fs::filesystem_error& error) {
  fail("set aside earlier results at", error.path1().empty() ? directory : error.path1(), error.code().value());
}

}  // namespace fieldfold::output
