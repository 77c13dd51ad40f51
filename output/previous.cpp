#include "output/previous.hpp"

#include <map>

#include "output/summary.hpp"
#include "output/text.hpp"

namespace fieldfold::output::previous {
namespace {

namespace fs = std::filesystem;

constexpr int kept_branches = 3;
/// An empty file of this name tells a rollback's folder from a rerun's.
constexpr const char* rollback_mark = "rolled-back";

std::map<int, Path, std::greater<>> numbered_folders(const Path& directory) {
  std::map<int, Path, std::greater<>> numbered;
  for (const Path& folder : files_in(directory / "previous")) {
    if (const auto number = parse<int>(folder.filename().string())) numbered[*number] = folder;
  }
  return numbered;
}

/// Lists the folders under previous/, the latest first.
std::vector<Path> folders(const Path& directory) {
  std::vector<Path> all{staging(directory)};
  for (const auto& [number, folder] : numbered_folders(directory)) all.push_back(folder);
  return all;
}

bool is_rollback(const Path& folder) { return fs::exists(folder / rollback_mark); }

bool is_rerun(const Path& folder) {
  return !is_rollback(folder) && (fs::exists(folder / checkpoint_folder) || fs::exists(folder / summary_file));
}

/// Keeps the manifests, which are small and tell a solver that restarts on this branch that it was abandoned.
void remove_planes(const Path& branch) {
  for (const Path& checkpoint : files_in(branch)) {
    for (const Path& file : files_in(checkpoint)) {
      if (file.extension() == ".bin") fs::remove(file);
    }
  }
}

void remove_old_checkpoints(const Path& directory) {
  int reruns = 0;
  int rollbacks = 0;
  for (const Path& folder : folders(directory)) {
    const Path branch = folder / checkpoint_folder;
    if (!fs::exists(branch)) continue;
    if (is_rollback(folder)) {
      if (++rollbacks > kept_branches) remove_planes(branch);
    } else if (++reruns > kept_branches) {
      fs::remove_all(branch);
    }
  }
}

}  // namespace

Path staging(const Path& directory) { return directory / "previous" / "incomplete"; }

void stage_all_checkpoints(const Path& directory) {
  const Path from = directory / checkpoint_folder;
  const Path to = staging(directory) / checkpoint_folder;
  if (files_in(from).empty()) return;
  // A rollback that was killed may have left its own checkpoints there.
  if (fs::exists(to) || is_rollback(staging(directory))) publish(directory);
  move_into_place(from, to);
}

void stage_checkpoints(const Path& directory, const std::vector<std::string>& abandoned,
                       const std::vector<std::string>& damaged) {
  if (abandoned.empty() && damaged.empty()) return;
  const Path from = directory / checkpoint_folder;
  const Path to = staging(directory) / checkpoint_folder;
  write_file(staging(directory) / rollback_mark, "");
  for (const std::string& name : abandoned) move_into_place(from / name, to / name);
  for (const std::string& name : damaged) move_into_place(from / name, to / (name + ".damaged"));
  // After a loss of power these checkpoints must not come back beside the new branch's.
  sync(from);
}

Path publish(const Path& directory) {
  remove_if_empty(staging(directory));
  if (!fs::exists(staging(directory))) return {};
  const auto earlier = numbered_folders(directory);
  Path numbered =
      directory / "previous" / std::to_string(earlier.empty() ? 1 : std::max(earlier.begin()->first, 0) + 1L);
  fs::rename(staging(directory), numbered);
  remove_old_checkpoints(directory);
  return numbered;
}

std::vector<Path> abandoned_branches(const Path& directory) {
  std::vector<Path> branches;
  for (const Path& folder : folders(directory)) {
    if (is_rerun(folder)) break;
    if (is_rollback(folder)) branches.push_back(folder / checkpoint_folder);
  }
  return branches;
}

std::vector<Path> replaced_branches(const Path& directory) {
  std::vector<Path> branches;
  for (const Path& folder : folders(directory)) {
    if (is_rerun(folder)) branches.push_back(folder / checkpoint_folder);
  }
  return branches;
}

std::vector<Path> all_branches(const Path& directory) {
  std::vector<Path> branches = folders(directory);
  for (Path& folder : branches) folder /= checkpoint_folder;
  return branches;
}

}  // namespace fieldfold::output::previous
