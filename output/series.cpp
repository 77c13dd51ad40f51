#include "output/series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "output/pvd.hpp"

namespace fieldfold::output {

std::string result_stem(const std::string& name, std::int64_t number) { return fmt::format("{}/{:06}", name, number); }

Series::Series(Path directory, std::string name) : directory_(std::move(directory)), name_(std::move(name)) {}

std::vector<Path> Series::files() const {
  return {pvd::main_file(directory_, name_), pvd::history_file(directory_, name_)};
}

void Series::add(const std::vector<Entry>& entries) {
  if (entries.empty() || (end_ != 0 && entries.back().file == latest_)) return;
  latest_ = entries.back().file;
  const std::size_t known_end = std::exchange(end_, 0);  // After a failure the files are read again.
  if (known_end != 0 && pvd::has_bins(entries) == has_history_) {
    const Path main = pvd::main_file(directory_, name_);
    if (const auto end = pvd::append(has_history_ ? pvd::history_file(directory_, name_) : main, known_end, entries)) {
      if (has_history_) pvd::write_cycle(main, entries);
      end_ = *end;
      return;
    }
  }
  std::vector<Entry> all = pvd::load(directory_, name_);
  for (const Entry& entry : entries) {
    // A call that failed may have listed it.
    if (std::ranges::count(all, entry.file, &Entry::file) == 0) all.push_back(entry);
  }
  has_history_ = pvd::has_bins(all);
  end_ = pvd::store(directory_, name_, all);
}

}  // namespace fieldfold::output
