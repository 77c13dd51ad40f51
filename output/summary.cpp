#include "output/summary.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>

#include "output/ledger.hpp"
#include "output/posix.hpp"
#include "output/text.hpp"

namespace fieldfold::output {
namespace {

// Numbers reach yaml-cpp as text, since its own follow the host's locale.
std::string number(__int128_t value) { return fmt::format("{}", value); }

std::string number(std::int64_t value) { return fmt::format("{}", value); }

/// YAML 1.1 takes a number without a point for an integer or, with an exponent, for a word.
std::string number(double value) {
  if (std::isnan(value)) return ".nan";
  if (std::isinf(value)) return value > 0 ? ".inf" : "-.inf";
  std::string text = fmt::format("{}", value);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

void put(YAML::Emitter& out, const char* key, const auto& value) { out << YAML::Key << key << YAML::Value << value; }

void put_names(YAML::Emitter& out, const char* key, const std::vector<std::string>& names) {
  out << YAML::Key << key << YAML::Value << YAML::Flow << YAML::BeginSeq;
  for (const std::string& name : names) out << YAML::DoubleQuoted << name;
  out << YAML::EndSeq;
}

void describe(YAML::Emitter& out, const Summary::Average& average) {
  put_names(out, "fields", average.fields);
  put_names(out, "statistics", average.statistics);
  put(out, "samples", number(average.covers ? average.covers->samples : 0));
  if (average.covers) {
    put(out, "begin", number(average.covers->begin));
    put(out, "end", number(average.covers->end));
    put(out, "cut_short", average.covers->cut_short);
    put(out, "written_at_close", average.written_at_close);
  }
  if (average.converged) put(out, "converged", *average.converged);
}

void describe(YAML::Emitter& out, const Summary::Diagnostic& diagnostic) {
  put(out, "total", std::visit([](auto total) { return number(total); }, diagnostic.total));
  put(out, "mean", number(diagnostic.mean));
  put(out, "stderr", number(diagnostic.standard_error));
}

void describe(YAML::Emitter& out, const Summary::Selection& selection) {
  put(out, "matched", number(selection.matched));
  put(out, "kept", number(selection.kept));
  put(out, "dropped", number(selection.dropped));
}

void put_section(YAML::Emitter& out, const char* key, const auto& items) {
  out << YAML::Key << key << YAML::Value << (items.empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
  for (const auto& item : items) {
    if (needs_long_key(item.name)) out << YAML::LongKey;
    // A name such as `no` or `1e3` stays text.
    out << YAML::Key << YAML::DoubleQuoted << item.name << YAML::Value << YAML::BeginMap;
    describe(out, item);
    out << YAML::EndMap;
  }
  out << YAML::EndMap;
}

}  // namespace

void write_summary(const Path& directory, const Summary& summary) {
  YAML::Emitter out;
  out << YAML::BeginMap;
  put(out, "begin", number(summary.begin));
  put(out, "time", number(summary.time));
  put(out, "steps", number(summary.steps));
  put(out, "closed", summary.closed);
  put(out, "converged", summary.converged);
  out << YAML::Key << "gaps" << YAML::Value << YAML::Flow << YAML::BeginSeq;
  for (const auto& [begin, end] : summary.gaps) out << YAML::BeginSeq << number(begin) << number(end) << YAML::EndSeq;
  out << YAML::EndSeq;
  put_section(out, "averages", summary.averages);
  put_section(out, "diagnostics", summary.diagnostics);
  put_section(out, "selections", summary.selections);
  out << YAML::EndMap;
  write_file(directory / summary_file, fmt::format("{}\n", out.c_str()));
}

std::optional<LastRun> read_last_run(const Path& directory) {
  const MappedFile file(directory / summary_file);
  try {
    const YAML::Node summary = YAML::Load(std::string(file.text()));
    const auto number = [](const YAML::Node& node) { return parse<double>(node.Scalar()).value(); };
    LastRun run{number(summary["begin"]), number(summary["time"]), summary["closed"].as<bool>()};
    for (const YAML::Node& gap : summary["gaps"]) run.begin = std::min(run.begin, number(gap[0]));
    return run;
  } catch (const YAML::Exception&) {
    return std::nullopt;
  } catch (const std::bad_optional_access&) {
    return std::nullopt;
  }
}

std::map<std::string, ClosingResult> read_closing_results(const Path& directory) {
  const MappedFile file(directory / summary_file);
  std::map<std::string, ClosingResult> results;
  try {
    const YAML::Node summary = YAML::Load(std::string(file.text()));
    for (const auto& average : summary["averages"]) {
      if (!average.second["written_at_close"].as<bool>(false)) continue;
      if (const auto time = parse<double>(average.second["end"].Scalar())) {
        results[average.first.Scalar()] = {*time, average.second["cut_short"].as<bool>()};
      }
    }
  } catch (const YAML::Exception&) {
    return {};
  }
  return results;
}

// Edited as text, since loading and emitting would lose the quotes. No name holds a bare line end.
void reopen_summary(const Path& directory) {
  const MappedFile file(directory / summary_file);
  std::string text(file.text());
  for (const std::string key : {"\nclosed: ", "\n    written_at_close: "}) {
    for (std::size_t at = 0; (at = text.find(key + "true\n", at)) != std::string::npos;) {
      text.replace(at + key.size(), 4, "false");
    }
  }
  if (text != file.text()) write_file(directory / summary_file, text);
}

}  // namespace fieldfold::output
