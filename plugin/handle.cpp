#include "plugin/handle.hpp"

#include <pthread.h>

#include <atomic>

namespace fieldfold::plugin {
namespace {

/// How many forks lie between the process that loaded us and this one. It is cheaper than asking for the process id.
int generation() {
  static std::atomic<int> forks = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

}  // namespace

Handle::Handle(const fieldfold_options& options)
    : generation_(generation()), averager_(options), field_names_(input_names(averager_.config())) {
  for (const std::string& name : field_names_) field_pointers_.push_back(name.c_str());
  std::vector<fieldfold_result> results;
  for (const input::Average& average : averager_.config().averages) {
    for (const Result& result : listed_.emplace_back(list_results(average))) {
      results.push_back({.size = sizeof(fieldfold_result),
                         .average = average.name.c_str(),
                         .field = result.field.c_str(),
                         .statistic = result.statistic.c_str(),
                         .bins = average.phase ? average.phase->bins : 0});
      describe_unit(result, results.back());
    }
  }
  result_pointers_ = results_.assign(std::move(results));
}

bool Handle::is_orphan() const { return generation_ != generation() && averager_.is_tied_to_process(); }

Averager& Handle::averager() {
  if (is_orphan()) refuse("this averager belongs to the process that forked this one; create another here");
  return averager_;
}

std::span<const fieldfold_diagnostic* const> Handle::diagnostics() {
  const DiagnosticsRecorder& recorder = averager().diagnostics();
  const auto real = [](auto value) { return static_cast<double>(value); };
  std::vector<fieldfold_diagnostic> all;
  for (std::size_t column = 0; column < recorder.columns().size(); ++column) {
    const output::Summary::Diagnostic summary = recorder.summary(column);
    const output::Number& latest = recorder.latest(column);
    const auto* integer = std::get_if<std::int64_t>(&latest);
    all.push_back({.size = sizeof(fieldfold_diagnostic),
                   .name = recorder.columns()[column].name.c_str(),
                   .value = std::visit(real, latest),
                   .integer = integer != nullptr ? *integer : 0,
                   .is_integer = integer != nullptr ? 1 : 0,
                   .total = std::visit(real, summary.total),
                   .mean = summary.mean,
                   .standard_error = summary.standard_error});
  }
  return diagnostics_.assign(std::move(all));
}

std::span<const fieldfold_array* const> Handle::selection(const std::string& name) {
  Selector& selector = averager().selection(name);
  const std::vector<kernels::Number>& records = selector.latest();
  const auto length = static_cast<std::int64_t>(selector.record_length());
  constexpr std::int64_t bytes = sizeof(kernels::Number);
  std::vector<fieldfold_array> columns;
  for (const RecordMember& member : selector.members()) {
    columns.push_back({.size = sizeof(fieldfold_array),
                       .name = member.name.c_str(),
                       .data = records.empty() ? nullptr : const_cast<kernels::Number*>(&records[member.offset]),
                       .type = member.is_integer ? FIELDFOLD_INT64 : FIELDFOLD_FLOAT64,
                       .dimensions = member.components > 1 ? 2 : 1,
                       .order = FIELDFOLD_STRIDED,
                       .extent = {std::ssize(records) / length, member.components},
                       .stride = {length * bytes, bytes}});
  }
  return columns_.assign(std::move(columns));
}

const char* Handle::explain(std::int32_t type) {
  text_ = averager().explain(read_type(type, "the field"));
  return text_.c_str();
}

fieldfold_output Handle::output() const {
  const input::Output& config = averager_.config().output;
  return {.directory = config.enabled ? averager_.directory().c_str() : nullptr,
          .type = config.single_precision ? FIELDFOLD_FLOAT32 : FIELDFOLD_FLOAT64,
          .is_raw = config.raw ? 1 : 0,
          .compression = static_cast<std::int32_t>(config.compression)};
}

}  // namespace fieldfold::plugin
