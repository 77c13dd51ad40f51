#include "series.hpp"

#include <fmt/format.h>
#include <glob.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <set>
#include <sstream>

#include "console.hpp"

namespace fieldfold::files {
namespace {

/// Lists the files in natural order, with step_9 before step_10. Patterns are expanded here too, for more files than a
/// shell can pass.
std::vector<Path> expand(const std::vector<std::string>& arguments) {
  std::vector<Path> paths;
  for (const std::string& argument : arguments) {
    glob_t matches{};
    if (std::error_code error;
        !std::filesystem::exists(argument, error) && ::glob(argument.c_str(), GLOB_NOSORT, nullptr, &matches) == 0) {
      paths.insert(paths.end(), matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
    } else {
      paths.emplace_back(argument);
    }
    ::globfree(&matches);
  }
  std::sort(paths.begin(), paths.end(),
            [](const Path& a, const Path& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  return paths;
}

double parse_time(const Path& index, const std::string& typed) {
  std::string text = typed;
  std::replace(text.begin(), text.end(), 'D', 'E');  // Fortran prints exponents with a D.
  std::istringstream stream(text);
  double time = 0;
  if (char rest = 0; !(stream >> time) || stream >> rest) {
    throw FileError(index, fmt::format("the time '{}' is not a number", typed));
  }
  return time;
}

Path listed_file(const Path& index, std::string name) {
  if (name.empty()) throw FileError(index, "an entry names no file");
  std::replace(name.begin(), name.end(), '\\', '/');  // Windows writes paths with backslashes.
  return index.parent_path() / name;
}

/// Entries of one time are the pieces of one frame, if their `part` or `group` tells them apart.
std::vector<Frame> read_pvd(const Path& index) {
  const auto root = read_xml(index);
  vtkXMLDataElement* collection = root->FindNestedElementWithName("Collection");
  std::vector<Frame> frames;
  std::map<double, std::pair<std::size_t, std::set<std::string>>> parts_at;
  for (int i = 0; collection && i < collection->GetNumberOfNestedElements(); ++i) {
    const auto attribute = [entry = collection->GetNestedElement(i)](const char* name) {
      const char* value = entry->GetAttribute(name);
      return std::string(value ? value : "");
    };
    Frame frame{{listed_file(index, attribute("file"))}};
    if (!attribute("timestep").empty()) frame.time = parse_time(index, attribute("timestep"));
    auto& [place, parts] = parts_at[frame.time.value_or(HUGE_VAL)];
    const std::string part = attribute("group") + '/' + attribute("part");
    if (!parts.empty() && parts.insert(part).second) {
      frames[place].pieces.push_back(frame.pieces.front());
    } else {
      place = frames.size();
      parts = {part};
      frames.push_back(std::move(frame));
    }
  }
  return frames;
}

/// ParaView's file series is JSON, and so YAML too.
std::vector<Frame> read_file_series(const Path& index) try {
  require_readable(index);
  std::vector<Frame> frames;
  for (const auto& entry : YAML::LoadFile(index)["files"]) {
    Frame& frame = frames.emplace_back();
    frame.pieces = {listed_file(index, entry["name"].as<std::string>(""))};
    if (entry["time"]) frame.time = parse_time(index, entry["time"].Scalar());
  }
  return frames;
} catch (const YAML::Exception& error) {
  throw FileError(index, fmt::format("is no file series ({})", error.what()));
}

std::vector<Frame> frames_in(const Path& path) {
  if (path.extension() == ".pvd") return read_pvd(path);
  if (path.extension() == ".series") return read_file_series(path);
  return {Frame{{path}}};
}

/// Gives each frame that no list has timed the time in its file. That takes a pass over the files, unless the first has
/// no time.
void read_times(std::vector<Frame>& frames) {
  const auto is_untimed = [](const Frame& frame) { return !frame.time; };
  const auto untimed = std::count_if(frames.begin(), frames.end(), is_untimed);
  if (untimed == std::ssize(frames) && !read_time(frames.front().pieces.front())) return;
  Progress progress("reading times", untimed);
  for (Frame& frame : frames) {
    if (frame.time) continue;
    frame.time = read_time(frame.pieces.front());
    if (!frame.time || !std::isfinite(*frame.time)) {
      throw FileError(frame.pieces.front(), "has no time, though other files do; --ignore-times counts all equally");
    }
    progress.advance();
  }
}

std::vector<Frame> in_order_of_time(std::vector<Frame> frames) {
  std::stable_sort(frames.begin(), frames.end(), [](const Frame& a, const Frame& b) { return a.time < b.time; });
  if (frames.front().time == frames.back().time) {
    throw FileError(frames.front().pieces.front(),
                    fmt::format("the series has only the time {}, and a first time only sets the clock; "
                                "--ignore-times counts all files equally",
                                *frames.front().time));
  }
  std::vector<Frame> distinct;
  for (Frame& frame : frames) {
    if (distinct.empty() || distinct.back().time != frame.time) {
      distinct.push_back(std::move(frame));
    } else {
      warn(fmt::format("{} is left out: it repeats the time {} of {}", frame.pieces.front().string(), *frame.time,
                       distinct.back().pieces.front().string()));
    }
  }
  return distinct;
}

}  // namespace

std::vector<Frame> list_frames(const std::vector<std::string>& arguments, bool ignore_times) {
  std::vector<Frame> frames;
  for (const Path& path : expand(arguments)) {
    const std::vector<Frame> listed = frames_in(path);
    if (listed.empty()) throw FileError(path, "lists no files");
    frames.insert(frames.end(), listed.begin(), listed.end());
  }
  for (Frame& frame : frames) {
    for (const Path& piece : frame.pieces) require_readable(piece);
    if (ignore_times) frame.time.reset();
  }
  if (!ignore_times) read_times(frames);
  return frames.front().time ? in_order_of_time(std::move(frames)) : frames;
}

}  // namespace fieldfold::files
