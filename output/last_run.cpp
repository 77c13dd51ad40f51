#include "output/last_run.hpp"

#include "output/posix.hpp"
#include "output/summary.hpp"
#include "output/yaml.hpp"

namespace fieldfold::output {

void write_last_run(const Path& directory, const LastRun& run) {
  YAML::Emitter out;
  out << YAML::BeginMap;
  yaml::put(out, "begin", yaml::number(run.begin));
  yaml::put(out, "time", yaml::number(run.time));
  yaml::put(out, "closed", run.has_closed);
  const auto describe = [&](const auto& average) {
    yaml::put(out, "written_at_close", true);
    yaml::put(out, "end", yaml::number(average.second.time));
    yaml::put(out, "cut_short", average.second.cut_short);
  };
  yaml::put_section(
      out, "averages", run.closing, [](const auto& average) { return average.first; }, describe);
  out << YAML::EndMap;
  write_file(directory / last_run_file,
             fmt::format("# A restart reads this file. Keep it with the checkpoints.\n{}\n", out.c_str()));
}

std::optional<LastRun> read_last_run(const Path& directory) try {
  // Beside a checkpoint of format 1 there is only the summary, which has the same keys.
  const MappedFile file(directory /
                        (std::filesystem::exists(directory / last_run_file) ? last_run_file : summary_file));
  const YAML::Node root = YAML::Load(std::string(file.text()));
  const auto number = [](const YAML::Node& node) { return parse<double>(node.Scalar()).value(); };
  LastRun run{{number(root["begin"]), number(root["time"]), root["closed"].as<bool>()}};
  for (const auto& average : root["averages"]) {
    if (!average.second["written_at_close"].as<bool>(false)) continue;
    run.closing[average.first.Scalar()] = {number(average.second["end"]), average.second["cut_short"].as<bool>()};
  }
  return run;
} catch (const YAML::Exception&) {
  return std::nullopt;
} catch (const std::bad_optional_access&) {
  return std::nullopt;
}

}  // namespace fieldfold::output
