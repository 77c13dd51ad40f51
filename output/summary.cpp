#include "output/summary.hpp"

#include "output/yaml.hpp"

namespace fieldfold::output {
namespace {

using yaml::number;
using yaml::put;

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
  yaml::put_section(
      out, key, items, [](const auto& item) { return item.name; }, [&](const auto& item) { describe(out, item); });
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

}  // namespace fieldfold::output
