// Every key of the YAML is listed here once, with its form and help. The parser and the JSON Schema both follow it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "input/checks.hpp"
#include "input/input.hpp"
#include "input/text.hpp"
#include "input/types.hpp"

namespace fieldfold::input {
namespace {

using Kind = Node::Kind;
using Pair = std::array<std::string, 2>;

bool is_scalar(const Node& node) { return node.kind == Kind::scalar; }
bool is_list(const Node& node) { return node.kind == Kind::list; }
bool is_mapping(const Node& node) { return node.kind == Kind::mapping; }
bool is_word(const Node& node) {
  return is_scalar(node) && node.text.find_first_of(".0123456789") == std::string::npos;
}

/// Stores the value of a mapping's one key as the value of the whole mapping.
constexpr auto assign = [](auto& into, const auto& value) { into = value; };

Span in_steps(std::int64_t n) { return {static_cast<double>(n), Unit::steps}; }

constexpr std::string_view steps_help = "Counts the calls to step that advanced the clock.";

Type<std::int64_t> steps() {
  return mapping<std::int64_t>({{"steps", count(1), assign, steps_help, Presence::required}});
}

Type<Span> span(Numbers times) {
  return either(then(number(times), [](double time, const Node&) { return Span{time}; }), is_mapping,
                then(steps(), [](std::int64_t n, const Node&) { return in_steps(n); }));
}

Type<Span> duration() { return span(Numbers::positive); }

template <class T>
Type<std::array<T, 2>> range(const Type<T>& end) {
  return pair(end, "a range [low, high]");
}

/// Accepts a section, or `false` to turn it off.
template <class T>
Type<T> switchable(const Type<T>& section) {
  const std::string expected = fmt::format("false or a mapping (its keys are {})", fmt::join(section.form.keys, ", "));
  return either(section, is_scalar, then(boolean(expected), [](bool on, const Node&) { return T{.enabled = on}; }));
}

/// Expands `~/`. No shell reads the file, so `~/out` would otherwise make a folder named `~`.
Type<std::string> directory() {
  return then(text(), [](const std::string& path, const Node& node) {
    if (!path.starts_with("~/")) return path;
    const char* home = std::getenv("HOME");
    if (!home) node.fail(quote(path) + " needs HOME to be set");
    return home + path.substr(1);
  });
}

Type<Output> output() {
  return switchable(mapping<Output>({
      {"directory", directory(), &Output::directory, "Where results and checkpoints go. Default: fieldfold-out."},
      {"every", duration(), &Output::every,
       "How often averages without a repeating window are written. Default: at close only."},
      {"precision", word({{"float64", "The default."}, {"float32", "Half the size."}}),
       [](Output& into, const std::string& type) { into.single_precision = type == "float32"; },
       "Of the arrays in VTK files. The state is float64 either way."},
      {"encoding", word({{"base64", "The default. Opens in every ParaView."}, {"raw", "Smaller and faster."}}),
       [](Output& into, const std::string& encoding) { into.raw = encoding == "raw"; }, "Of the arrays in VTK files."},
      {"compression", choice({{"none", "The default."}, {"lz4", "Fast."}, {"zlib", "Smaller, and slow."}}),
       [](Output& into, std::size_t place) { into.compression = static_cast<Compression>(place); },
       "Of the arrays in VTK files."},
  }));
}

struct Cadence {
  std::optional<Span> span;
  std::optional<double> seconds;
};

Type<Cadence> cadence() {
  const auto time = then(number(Numbers::positive, "a number, {steps: N} or {seconds: N}"),
                         [](double length, const Node&) { return Cadence{Span{length}}; });
  const auto keys = mapping<Cadence>({
      {"steps", count(1), [](Cadence& into, std::int64_t n) { into.span = in_steps(n); }, steps_help},
      {"seconds", number(Numbers::positive), &Cadence::seconds, "Counts wall-clock time."},
  });
  return either(time, is_mapping, then(keys, [](const Cadence& value, const Node& node) {
                  if (bool(value.span) == bool(value.seconds)) node.fail("'every' takes either 'steps' or 'seconds'");
                  return value;
                }));
}

/// Accepts the one word that a key takes in place of its usual values.
template <class T>
Type<T> meaning(Word special, T value) {
  return then(word({special}), [value](const std::string&, const Node&) { return value; });
}

Type<Resume> resume() {
  const auto on_or_off = then(boolean("true, false or latest"),
                              [](bool on, const Node&) { return on ? Resume::matching : Resume::never; });
  return either(
      on_or_off, [](const Node& node) { return lower(node.text) == "latest"; },
      meaning({"latest", "The newest checkpoint, unchecked and across any gap."}, Resume::latest));
}

Type<Checkpoint> checkpoint() {
  return switchable(mapping<Checkpoint>({
      {"every", cadence(),
       [](Checkpoint& into, const Cadence& value) {
         into.every = value.span;
         into.every_seconds = value.seconds;
       },
       "How often a checkpoint is written, besides at close. Default: by the wall clock, until the solver asks for "
       "one."},
      {"keep", either(count(1), is_word, meaning({"all", "None is ever removed."}, max_count)), &Checkpoint::keep,
       "How many of the newest checkpoints stay. Default: 5."},
      {"resume", resume(), &Checkpoint::resume,
       "With true, the default, a run goes on from the checkpoint of the solver's state. With false it starts afresh."},
  }));
}

struct Memory {
  std::optional<std::int64_t> limit;
  std::optional<int> depth;
};

Type<Memory> memory() {
  return mapping<Memory>({
      {"limit", byte_count(), &Memory::limit, "The most that fieldfold may hold at its peak, such as 8 GiB."},
      {"depth", count(1, max_depth), &Memory::depth,
       "How many steps are kept and then folded together. Default: chosen from the bytes that it saves."},
  });
}

using Fill = std::pair<std::string, Missing>;

Type<Fill> field() {
  return then(mapping<Missing>({{"missing", fill_value(), assign,
                                 "A value, or .nan, that marks a cell as having no sample.", Presence::required}}),
              [](Missing value, const Node& node) {
                return Fill{node.key, value};
              });
}

struct Start {
  std::optional<Span> at;
  std::optional<std::string> steady;
};

Type<Start> start() {
  const auto at = then(number(), [](double time, const Node&) { return Start{Span{time, Unit::time}}; });
  const auto keys = mapping<Start>({
      {"steps", count(0), [](Start& into, std::int64_t n) { into.at = in_steps(n); }, "Leave out this many steps."},
      {"steady", text(), &Start::steady, "Start once this column of the diagnostics, such as phi_rms, stops drifting."},
  });
  return either(at, is_mapping, then(keys, [](const Start& value, const Node& node) {
                  if (bool(value.at) == bool(value.steady)) node.fail("'start' takes either 'steps' or 'steady'");
                  return value;
                }));
}

Type<WindowKeys> window() {
  return then(mapping<WindowKeys>({
                  {"length", duration(), &WindowKeys::length,
                   "What each result covers. Beyond `every` it must be a multiple of it, and the window slides."},
                  {"every", duration(), &WindowKeys::every, "How often there is a result. Default: `length`."},
                  {"decay", duration(), &WindowKeys::decay, "In place of `length`: the past fades as exp(-age/decay)."},
              }),
              checked_window);
}

Type<Phase> phase() {
  return mapping<Phase>({
      {"period", duration(), &Phase::period, "The length of one cycle, counted from `start`.", Presence::required},
      {"bins", count(1, max_bins), &Phase::bins, "The number of equal parts of the period.", Presence::required},
  });
}

Type<Bound> bound() {
  return then(mapping<Bound>({
                  {"relative", number(Numbers::positive), &Bound::relative,
                   "A bound on the grid's rms of stderr over its rms of the mean."},
                  {"absolute", number(Numbers::positive), &Bound::absolute, "A bound on the grid's rms of stderr."},
              }),
              [](Bound value, const Node& node) {
                if (!value.relative && !value.absolute) node.fail("'converged' needs 'relative' or 'absolute'");
                return value;
              });
}

Type<Cut> cut() {
  const auto at = then(number(), [](double x, const Node&) { return Cut{Cut::Kind::at, x}; });
  const auto centre = then(word({{"centre", "The middle of the axis."}, {"center", "The same."}}),
                           [](const std::string&, const Node&) { return Cut{Cut::Kind::centre}; });
  const auto within = then(range(number(Numbers::unbounded)), [](const auto& ends, const Node& node) {
    if (ends[0] > ends[1]) {
      node.fail(fmt::format("the range [{}, {}] of {} must be [low, high]", ends[0], ends[1], quote(node.key)));
    }
    return Cut{Cut::Kind::range, ends[0], ends[1]};
  });
  return either(either(at, is_word, centre), is_list, within);
}

using Region = std::array<Cut, 3>;

Type<Region> region() {
  constexpr std::string_view help = "[low, high] in coordinates; or one coordinate or `centre`, which drops the axis.";
  const auto along = [](int axis) { return [axis](Region& into, Cut value) { into[axis] = value; }; };
  return mapping<Region>({{"x", cut(), along(0), help}, {"y", cut(), along(1), help}, {"z", cut(), along(2), help}});
}

Type<std::array<bool, 3>> axes() {
  return then(list(choice({{"x", "The x axis."}, {"y", "The y axis."}, {"z", "The z axis."}})),
              [](const std::vector<std::size_t>& listed, const Node& node) {
                std::array<bool, 3> chosen{};
                for (const std::size_t axis : listed) {
                  if (chosen[axis]) node.fail(fmt::format("'{}' is listed twice in {}", "xyz"[axis], quote(node.key)));
                  chosen[axis] = true;
                }
                return chosen;
              });
}

Type<std::vector<Pair>> pairs() {
  const auto two_fields = pair(text(), "pairs of fields, as in [[U, T]]");
  const auto is_lone = [](const Node& node) {
    return is_list(node) && !node.children.empty() && is_scalar(node.children[0]);
  };
  return either(list(two_fields), is_lone,
                then(two_fields, [](const Pair& lone, const Node&) { return std::vector<Pair>{lone}; }));
}

Type<Average> average(const Vocabulary& vocabulary) {
  return mapping<Average>({
      {"fields", list(text()), &Average::fields, "The fields to average, by the names that the solver gives them."},
      {"statistics", list(word({vocabulary.statistics.begin(), vocabulary.statistics.end()})), &Average::statistics,
       "What to compute of each field. Default: [mean]."},
      {"covariances", pairs(), &Average::covariances, "Pairs of fields. [U, T] gives the array U_T_covariance."},
      {"harmonics", list(number(Numbers::positive)), &Average::harmonics,
       "Frequencies, in cycles per unit of time. Each gives an amplitude and a phase."},
      {"start", start(),
       [](Average& into, const Start& value) {
         into.start = value.at;
         into.steady = value.steady;
       },
       "A time, {steps: N} or {steady: column}. Default: the beginning of the first step."},
      {"end", span(Numbers::finite), &Average::end, "A time or {steps: N}. Default: never."},
      {"window", window(),
       [](Average& into, const WindowKeys& value) {
         into.decay = value.decay;
         if (value.length) into.window = Window{*value.length, *value.every};
       },
       "A repeating, sliding or fading window. Default: everything since `start`."},
      {"phase", phase(), &Average::phase, "One set of statistics for each equal part of a period."},
      {"converged", bound(), &Average::converged, "The error bar below which the solver is told that it may stop."},
      {"region", region(), &Average::region, "A box, plane, line or probe. Default: the whole grid."},
      {"collapse", axes(), &Average::collapse, "Axes along which the samples are pooled, weighted by volume."},
      {"weight", text(), &Average::weight, "A field, never negative, that multiplies each cell's weight."},
      {"weighting", word({{"time", "The default: a sample weighs its dt."}, {"samples", "All weigh the same."}}),
       [](Average& into, const std::string& by) { into.equal_weights = by == "samples"; }, "What a sample weighs."},
  });
}

Type<Selection> selection() {
  const auto condition = then(range(exact_number()), [](const auto& ends, const Node& node) {
    if (ends[0] >= ends[1]) {
      node.fail(fmt::format("nothing lies strictly inside the range [{}, {}] of {}; it must be [low, high]",
                            spell_exactly(ends[0]), spell_exactly(ends[1]), quote(node.key)));
    }
    return Selection::Range{node.key, ends[0], ends[1]};
  });
  return mapping<Selection>({
      {"where", named(condition), &Selection::ranges,
       "For each field a range [low, high] that a particle must lie strictly inside. Default: every particle."},
      {"keep", list(text()), &Selection::keep, "The fields to write for each match."},
      {"limit", count(1), &Selection::limit, "The most matches to keep in a step. The rest are counted."},
  });
}

Type<Config> config(const Vocabulary& vocabulary) {
  constexpr Presence section = Presence::section;
  const auto check_average = [&](Average read, const Node& node) {
    return checked_average(std::move(read), node, vocabulary);
  };
  return mapping<Config>({
      {"output", output(), &Config::output, "Where and how results are written. With false nothing is.", section},
      {"checkpoint", checkpoint(), &Config::checkpoint, "Restart. With false none is written or read.", section},
      {"memory", memory(),
       [](Config& into, const Memory& value) {
         into.memory_limit = value.limit;
         into.depth = value.depth;
       },
       "How much memory fieldfold takes.", section},
      {"sample", steps(), &Config::sample, "Averages take every Nth step, with the weight of those passed over."},
      {"fields", named(field()),
       [](Config& into, const std::vector<Fill>& fills) { into.missing.insert(fills.begin(), fills.end()); },
       "What holds for a field wherever it is used.", section},
      {"averages", named(then(average(vocabulary), check_average)), &Config::averages,
       "Statistics over time for each cell. An average's name also names its files.", section},
      {"diagnostics", named(then(list(word(vocabulary.diagnostics)), checked_diagnostics)), &Config::diagnostics,
       "For each field, the numbers to reduce over all of it at every step.", section},
      {"selections", named(then(selection(), checked_selection)), &Config::selections,
       "Particles to write out at every step. A selection's name also names its files.", section},
  });
}

}  // namespace

Config parse(std::string_view bytes, std::string_view name, const Vocabulary& vocabulary) {
  const Node root = load_document(bytes, name);
  return checked_config(config(vocabulary).read(root), root);
}

std::string json_schema(const Vocabulary& vocabulary) {
  Schema schema = config(vocabulary).form.schema;
  schema.insert(schema.begin(), {{"$schema", escaped("http://json-schema.org/draft-07/schema#")},
                                 {"title", escaped("fieldfold configuration")}});
  return to_json(schema);
}

}  // namespace fieldfold::input
