#include "kernels/cpu/limits.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <string>

namespace fieldfold::kernels::cpu {
namespace {

using Path = std::filesystem::path;

constexpr std::size_t kib = 1024;

/// The whole number that follows `key` at the beginning of a line. A word such as "max", or -1, is none.
std::optional<std::size_t> read_number(const Path& path, std::string_view key = {}, int skipped_words = 0) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    std::size_t at = line.find_first_not_of(" \t", key.size());
    for (int word = 0; word < skipped_words; ++word) at = line.find(' ', at) + 1;
    std::size_t number = 0;
    if (at >= line.size() || std::from_chars(&line[at], line.data() + line.size(), number).ec != std::errc()) break;
    return number;
  }
  return std::nullopt;
}

struct Group {
  Path folder;
  bool is_unified;  ///< Whether the group is of cgroups version 2, whose files have other names.
};

/// The process's group for that controller, and all above it. Batch systems set their limits on a parent.
std::vector<Group> groups_of(const std::string& controller) {
  std::vector<Group> groups;
  std::ifstream memberships("/proc/self/cgroup");
  // Each line is number:controllers:path.
  for (std::string line; std::getline(memberships, line);) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    const std::string controllers = line.substr(first, second - first);
    const bool is_unified = controllers.empty();
    if (!is_unified && (',' + controllers + ',').find(',' + controller + ',') == std::string::npos) continue;
    Path folder = is_unified ? Path("/sys/fs/cgroup") : Path("/sys/fs/cgroup") / controller;
    groups.push_back({folder, is_unified});
    for (const Path& name : Path(line.substr(second + 1)).relative_path())
      groups.push_back({folder /= name, is_unified});
  }
  return groups;
}

std::size_t left(std::size_t limit, std::size_t used) { return limit - std::min(limit, used); }

}  // namespace

std::vector<Headroom> memory_headroom() {
  std::vector<Headroom> all;
  if (const auto available = read_number("/proc/meminfo", "MemAvailable:")) all.push_back({"node", *available * kib});

  for (const Group& group : groups_of("memory")) {
    const auto limit = read_number(group.folder / (group.is_unified ? "memory.max" : "memory.limit_in_bytes"));
    if (!limit) continue;
    auto used = read_number(group.folder / (group.is_unified ? "memory.current" : "memory.usage_in_bytes")).value_or(0);
    // The page cache counts as used, but is given up on demand.
    for (const std::string cache : {"active_file ", "inactive_file "}) {
      used = left(used,
                  read_number(group.folder / "memory.stat", group.is_unified ? cache : "total_" + cache).value_or(0));
    }
    all.push_back({group.folder, left(*limit, used)});
  }

  for (const auto& [resource, key] : {std::pair{RLIMIT_AS, "VmSize:"}, {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    all.push_back({"", left(limit.rlim_cur, read_number("/proc/self/status", key).value_or(0) * kib)});
  }
  return all;
}

std::optional<double> core_quota() {
  std::optional<double> least;
  for (const auto& [folder, is_unified] : groups_of("cpu")) {
    const auto quota = read_number(folder / (is_unified ? "cpu.max" : "cpu.cfs_quota_us"));
    const auto period = is_unified ? read_number(folder / "cpu.max", {}, 1) : read_number(folder / "cpu.cfs_period_us");
    if (!quota || !period) continue;
    const double cores = static_cast<double>(*quota) / static_cast<double>(*period);
    least = std::min(cores, least.value_or(cores));
  }
  return least;
}

}  // namespace fieldfold::kernels::cpu
