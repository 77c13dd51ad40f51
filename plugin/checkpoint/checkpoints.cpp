#include "plugin/checkpoint/checkpoints.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>
#include <random>

#include "output/previous.hpp"
#include "output/text.hpp"
#include "plugin/checkpoint/plane_files.hpp"
#include "plugin/checkpoint/retention.hpp"

namespace fieldfold::plugin {
namespace {

namespace fs = std::filesystem;

constexpr const char* manifest_name = "manifest.yaml";
constexpr std::string_view staging_prefix = "unfinished";

/// The committed checkpoints in a folder, by their numbers.
std::map<std::int64_t, fs::path> list_committed(const fs::path& folder) {
  constexpr std::size_t most_digits = 15;
  std::map<std::int64_t, fs::path> committed;
  for (const fs::path& path : output::files_in(folder)) {
    const std::string name = path.filename();
    const auto number = output::parse<std::uint64_t>(name);
    if (number && name.size() <= most_digits) committed[static_cast<std::int64_t>(*number)] = path;
  }
  return committed;
}

std::string read_manifest(const fs::path& checkpoint) {
  std::ifstream file(checkpoint / manifest_name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void note_damage(Catalogue& catalogue, const fs::path& path, std::string_view what) {
  catalogue.damaged.push_back(path.filename());
  catalogue.damage += fmt::format("the checkpoint {} is damaged: {}; ", path.string(), what);
}

void list_headings(const fs::path& folder, Catalogue& catalogue) {
  for (const auto& [number, path] : list_committed(folder)) {
    try {
      catalogue.kept.push_back({parse_heading(read_manifest(path), path), path});
    } catch (const Damaged& damage) {
      note_damage(catalogue, path, damage.what());
    }
  }
}

std::vector<Listing> sound_headings(const std::vector<fs::path>& folders) {
  Catalogue all;
  for (const fs::path& folder : folders) list_headings(folder, all);
  return all.kept;
}

/// Why `work` could not use the disk on some rank, or nothing.
template <class Failure, class Work>
std::string failure_of(Ranks& ranks, Work work) {
  std::string failure;
  try {
    work();
  } catch (const Failure& error) {
    failure = error.what();
  }
  return ranks.first_of(failure);
}

void verify_share(const Checkpoint& checkpoint, const Ranks& ranks) {
  for (std::size_t average = 0; average < checkpoint.manifest.averages.size(); ++average) {
    const std::vector<SavedFile>& files = checkpoint.manifest.averages[average].files;
    for (std::size_t file = ranks.rank(); file < files.size(); file += ranks.count()) {
      verify_planes(plane_file(checkpoint.path, average, file), files[file]);
    }
  }
}

/// A node's view of a shared disk can be stale, and then its files have gone elsewhere.
void check_arrival(const Checkpoint& checkpoint) {
  for (std::size_t average = 0; average < checkpoint.manifest.averages.size(); ++average) {
    const std::vector<SavedFile>& files = checkpoint.manifest.averages[average].files;
    for (std::size_t rank = 0; rank < files.size(); ++rank) {
      const fs::path path = plane_file(checkpoint.path, average, rank);
      std::error_code missing;
      if (fs::file_size(path, missing) == files[rank].bytes) continue;
      throw output::Error(
          fmt::format("the first rank does not find all of {}, which rank {} has written; all ranks "
                      "must see the same output directory",
                      path.string(), rank));
    }
  }
}

/// What the YAML no longer names stays, for a later run that names it again.
void carry_over(const Checkpoint& last, Manifest& manifest, const fs::path& directory) {
  const auto keep_rest = [](const auto& before, auto& now) {
    for (const auto& entry : before) {
      if (std::ranges::none_of(now, [&](const auto& each) { return each.name == entry.name; })) now.push_back(entry);
    }
  };
  keep_rest(last.manifest.diagnostics, manifest.diagnostics);
  keep_rest(last.manifest.selections, manifest.selections);
  const std::size_t active = manifest.averages.size();
  keep_rest(last.manifest.averages, manifest.averages);
  for (std::size_t index = active; index < manifest.averages.size(); ++index) {
    const std::size_t old_index = position_named(last.manifest.averages, manifest.averages[index].name);
    for (std::size_t rank = 0; rank < manifest.averages[index].files.size(); ++rank) {
      fs::copy_file(plane_file(last.path, old_index, rank), plane_file(directory, index, rank));
      output::sync(plane_file(directory, index, rank));
    }
  }
}

}  // namespace

void Checkpoints::survey() {
  Catalogue found;
  if (context_.ranks.is_root()) {
    const fs::path& directory = context_.outbox->directory();
    if (context_.config.checkpoint.resume != input::Resume::never || context_.steps != FIELDFOLD_LIVE) {
      list_headings(home(), found);
      found.abandoned = sound_headings(output::previous::abandoned_branches(directory));
      found.replaced = sound_headings(output::previous::replaced_branches(directory));
    }
    found.last_run = output::read_last_run(directory);

    // No name is used twice, since other nodes may remember what it stood for.
    std::vector<fs::path> folders = output::previous::all_branches(directory);
    folders.push_back(home());
    for (const fs::path& folder : folders) {
      for (const auto& [number, path] : list_committed(folder)) last_number_ = std::max(last_number_, number);
    }
  }
  catalogue_ = context_.ranks.broadcast(std::move(found));
}

std::optional<Checkpoint> Checkpoints::read(std::size_t index) {
  Ranks& ranks = context_.ranks;
  Checkpoint checkpoint{catalogue_.kept[index].path};
  const std::string text = ranks.broadcast(ranks.is_root() ? read_manifest(checkpoint.path) : "");
  const std::string failure = failure_of<Damaged>(ranks, [&] {
    checkpoint.manifest = parse_manifest(text, checkpoint.path);
    verify_share(checkpoint, ranks);
  });
  if (failure.empty()) return checkpoint;
  note_damage(catalogue_, checkpoint.path, failure);
  catalogue_.kept.erase(catalogue_.kept.begin() + static_cast<std::ptrdiff_t>(index));
  return std::nullopt;
}

void Checkpoints::list_departures(const std::optional<Checkpoint>& resumed, output::Rewind& request) const {
  request.afresh = !resumed;
  request.damaged = catalogue_.damaged;
  for (auto each = catalogue_.kept.rbegin(); resumed && each->path != resumed->path; ++each) {
    request.abandoned.push_back(fs::path(each->path).filename());
  }
}

void Checkpoints::branch_from(std::optional<Checkpoint> resumed) {
  last_ = std::move(resumed);
  resumed_ = last_ ? last_->path.string() : "";
  while (!catalogue_.kept.empty() && catalogue_.kept.back().path != resumed_) catalogue_.kept.pop_back();
}

std::string Checkpoints::write(Manifest manifest, std::span<const Average> averages, bool is_automatic,
                               std::span<const output::Path> kept_for) {
  const Clock& clock = manifest.clock;
  manifest.steps = context_.steps == FIELDFOLD_LIVE ? Heading::live : Heading::saved;
  manifest.is_automatic = is_automatic;
  for (const fs::path& path : kept_for) {
    const fs::path directory = context_.outbox->directory().lexically_normal();
    manifest.kept_for.push_back(fs::absolute(path).lexically_normal().lexically_proximate(directory));
  }
  if (last_ && last_->manifest.clock.last.count == clock.last.count && last_->manifest.clock.time == clock.time) {
    return failure_of<std::runtime_error>(context_.ranks, [&] {
      if (context_.ranks.is_root()) amend(manifest);
    });
  }
  return write_new(std::move(manifest), averages);
}

/// A client of a network file system remembers what a name stood for, even after another node has renamed that.
fs::path Checkpoints::new_staging_path() const {
  std::random_device dice;
  return home() / fmt::format("{}-{:08x}{:08x}", staging_prefix, dice(), dice());
}

std::string Checkpoints::write_new(Manifest manifest, std::span<const Average> averages) {
  Ranks& ranks = context_.ranks;
  const fs::path staging = ranks.broadcast(ranks.is_root() ? new_staging_path().string() : "");
  Checkpoint checkpoint{staging, std::move(manifest)};
  std::string failure;
  const auto stage = [&](bool is_mine, const auto& work) {
    if (!failure.empty()) return;
    failure = failure_of<std::runtime_error>(ranks, [&] {
      if (is_mine) work();
    });
  };

  stage(ranks.is_root(), [&] {
    for (const fs::path& path : output::files_in(home())) {
      std::error_code ignored;  // What a killed run left is in nobody's way.
      if (path.filename().string().starts_with(staging_prefix)) fs::remove_all(path, ignored);
    }
    fs::create_directories(staging);
  });
  std::vector<SavedFile> files;
  stage(true, [&] {
    context_.outbox->flush();
    for (const Average& average : averages) {
      files.push_back(save_planes(plane_file(staging, files.size(), ranks.rank()), average, ranks.is_root()));
    }
  });
  if (failure.empty()) files = ranks.gather(std::move(files));
  stage(ranks.is_root(), [&] {
    for (std::size_t file = 0; file < files.size(); ++file) {
      checkpoint.manifest.averages[file % averages.size()].files.push_back(std::move(files[file]));
    }
    commit(checkpoint);
  });
  if (!failure.empty()) {
    std::error_code ignored;
    if (ranks.is_root()) fs::remove_all(staging, ignored);
    return failure;
  }
  last_ = std::move(checkpoint);
  if (ranks.is_root()) prune();
  return {};
}

void Checkpoints::commit(Checkpoint& checkpoint) {
  check_arrival(checkpoint);
  if (last_) carry_over(*last_, checkpoint.manifest, checkpoint.path);
  output::write_file(checkpoint.path / manifest_name, to_text(checkpoint.manifest), true);
  const fs::path committed = home() / fmt::format("{:06}", ++last_number_);
  fs::rename(checkpoint.path, committed);
  checkpoint.path = committed;
  catalogue_.kept.push_back({checkpoint.manifest, committed});
  output::sync(home());
  output::sync(home().parent_path());
}

void Checkpoints::amend(const Heading& heading) {
  Manifest amended = last_->manifest;
  amended.is_automatic = amended.is_automatic && heading.is_automatic;
  for (const std::string& path : heading.kept_for) {
    if (std::ranges::count(amended.kept_for, path) == 0) amended.kept_for.push_back(path);
  }
  if (amended.is_automatic == last_->manifest.is_automatic && amended.kept_for == last_->manifest.kept_for) return;
  output::write_file(last_->path / manifest_name, to_text(amended), true);
  last_->manifest = std::move(amended);
  catalogue_.kept.back() = {last_->manifest, last_->path};
  prune();
}

void Checkpoints::prune() {
  const auto exists = [&](const std::string& path) {
    std::error_code unknown;
    return fs::exists((context_.outbox->directory() / path).lexically_normal(), unknown) || unknown;
  };
  const std::vector<char> stays = choose_kept(catalogue_.kept, context_.config.checkpoint.keep, resumed_, exists);
  std::vector<Listing> all = std::exchange(catalogue_.kept, {});
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::error_code error;
    if (stays[i] == 0) {
      // It leaves by a rename too, so that a kill leaves nothing that looks like a damaged checkpoint.
      const fs::path leaving = new_staging_path();
      fs::rename(all[i].path, leaving, error);
      if (!error) fs::remove_all(leaving, error);
    }
    if (stays[i] != 0 || fs::exists(all[i].path, error)) catalogue_.kept.push_back(std::move(all[i]));
  }
}

}  // namespace fieldfold::plugin
