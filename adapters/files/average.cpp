#include "average.hpp"

#include <fmt/format.h>

#include <optional>
#include <set>

#include "console.hpp"
#include "mesh.hpp"
#include "result_writer.hpp"
#include "series.hpp"

namespace fieldfold::files {
namespace {

/// Puts the frame's file name before a message that lacks one.
template <class Action>
auto about(const Frame& frame, Action action) {
  try {
    return action();
  } catch (const FileError&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw FileError(frame.pieces.front(), error.what());
  }
}

/// Makes the call, and returns false if it reported a bad value. The call has then still done its work.
template <class Call>
bool is_clean(Call call) {
  try {
    call();
    return true;
  } catch (const Error& error) {
    if (error.status() != FIELDFOLD_ERROR_DATA) throw;
    tell(fmt::format("error: {}", error.what()));
    return false;
  }
}

/// Returns the fields that the YAML names. It also finds a mistake there before any data is read or any file is
/// touched.
std::vector<std::string> named_fields(Options options) {
  options.dry_run = true;
  options.log = [](int /*level*/, const char* /*text*/) {};
  return Averager(std::move(options)).fields();
}

void list_files(Averager& averager) {
  const fieldfold_output output = averager.output();
  if (!output.directory) return;
  const Path directory = output.directory;
  std::set<std::string> names{"diagnostics.csv", "summary.yaml"};
  for (const ResultName& result : averager.results()) {
    for (const char* extension : {".pvd", ".csv"}) names.insert(std::string(result.average) + extension);
  }
  for (const std::string& name : names) {
    if (std::filesystem::exists(directory / name)) fmt::print("{}\n", (directory / name).string());
  }
}

}  // namespace

bool average(const Options& options, const AverageRequest& request) {
  const std::vector<std::string> fields = named_fields(options);
  const std::vector<Frame> frames = list_frames(request.series, request.ignore_times);
  if (!frames.front().time && request.continues) {
    throw std::runtime_error("--continue needs files with times, to place them after the saved average");
  }
  if (!frames.front().time) tell("the files have no times, so they count equally, as the times 1, 2, ...");

  // All the arrays of the first file are read, so that a wrong name can be answered with those that there are.
  DataSet data = read_data(frames.front().pieces, fields, Keep::all_arrays);
  const Mesh mesh = about(frames.front(), [&] { return Mesh(*data, fields, request.prefer_points); });

  std::optional<Averager> averager;
  Options with_writer = options;
  with_writer.steps = request.continues ? FIELDFOLD_SAVED_CONTINUED : FIELDFOLD_SAVED;
  if (!mesh.is_lattice()) with_writer.on_result = [&](const char* name) { write_result(*averager, name, mesh); };
  averager.emplace(std::move(with_writer));
  about(frames.front(), [&] { mesh.introduce(*averager, request.is_moving); });

  bool clean = true;
  bool has_moved = false;
  Progress progress("averaging", frames.size());
  for (std::int64_t number = 1; const Frame& frame : frames) {
    if (!data) data = read_data(frame.pieces, fields, Keep::only_fields);
    about(frame, [&] {
      if (mesh.has_moved(*data) && !std::exchange(has_moved, true)) {
        warn(frame.pieces.front().string() + ": the mesh has moved; results keep the first file's points and volumes");
      }
      Step step = frame.time ? Step(*frame.time) : Step(static_cast<double>(number), 1);
      clean &= is_clean([&] { averager->step(step.number(number), mesh.fields_of(*data)); });
    });
    data = nullptr;
    ++number;
    progress.advance();
  }
  clean &= is_clean([&] { averager->close(); });
  list_files(*averager);
  return clean;
}

}  // namespace fieldfold::files
