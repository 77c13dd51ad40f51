#include "input/types.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "input/text.hpp"

namespace fieldfold::input {
namespace {

using Kind = Node::Kind;

constexpr std::string_view digits = "0123456789";

bool is_digit(char c) { return digits.find(c) != std::string_view::npos; }

/// Respells a number for from_chars, which no locale changes. People also type +1, 1_000, 1.0d-3 and YAML's .inf.
std::string respell(std::string_view typed) {
  std::string text = lower(typed);
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  if (text == ".nan" || text == ".inf" || text == "-.inf") std::erase(text, '.');
  std::replace(text.begin(), text.end(), 'd', 'e');
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '_' || i == 0 || !is_digit(text[i - 1]) || !is_digit(text[i + 1])) result += text[i];
  }
  return result;
}

template <class T>
std::optional<T> to_number(std::string_view typed) {
  const std::string text = respell(typed);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

double read_number(const Node& node, std::string_view expected) {
  if (const auto value = to_number<double>(node.text)) return *value;
  const bool has_comma = node.text.find(',') != std::string::npos;
  node.fail_to_be(expected, has_comma ? "; write a decimal point, no thousands separator, and a list in [ ]" : "");
}

std::string json_array(const std::vector<std::string>& items) { return fmt::format("[{}]", fmt::join(items, ", ")); }

Schema of_type(std::string_view type, Schema constraints = {}) {
  constraints.emplace(constraints.begin(), "type", escaped(type));
  return constraints;
}

Schema described(Schema schema, std::string_view help) {
  schema.emplace(schema.begin(), "description", escaped(help));
  return schema;
}

/// Allows a string too, since YAML readers disagree on whether 1e3 and 1.0d-3 are numbers.
Form number_form(const Schema& number) {
  return {any_of({number, of_type("string", {{"pattern", escaped("^[-+]?[0-9_.]+([eEdD][-+]?[0-9]+)?$")}})})};
}

std::vector<std::string> names_of(const std::vector<KeyInfo>& keys) {
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const KeyInfo& key : keys) names.emplace_back(key.name);
  return names;
}

std::string hint_for_unknown(const std::string& typed, const std::vector<KeyInfo>& keys) {
  if (!typed.empty() && is_digit(typed[0])) return "; a comma inside { } ends a value, so write a decimal point";
  if (typed.find(':') != std::string::npos) return "; a ':' needs a space after it";
  std::vector<std::string> homes;
  for (const KeyInfo& key : keys) {
    if (std::count(key.form.keys.begin(), key.form.keys.end(), lower(typed))) homes.push_back(quote(key.name));
  }
  if (!homes.empty()) return fmt::format("; it belongs further in, under {}", fmt::join(homes, " or "));
  return suggest(typed, names_of(keys));
}

}  // namespace

std::string to_json(const Schema& schema) {
  std::vector<std::string> members;
  for (const auto& [keyword, value] : schema) members.push_back(fmt::format("{}: {}", escaped(keyword), value));
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

Type<double> number(Numbers allowed, const std::string& expected) {
  const bool positive = allowed == Numbers::positive;
  return {number_form(positive ? of_type("number", {{"exclusiveMinimum", "0"}}) : of_type("number")),
          [=](const Node& node) {
            const double value = read_number(node, expected);
            if (std::isnan(value)) node.fail_to_be(expected);
            if (std::isinf(value) && allowed != Numbers::unbounded) node.fail_to_be("finite");
            if (positive && value <= 0) node.fail_to_be("positive");
            return value + 0.0;  // -0 becomes 0, so that a value has one spelling.
          }};
}

Type<std::int64_t> count(std::int64_t least, std::int64_t most) {
  const std::string expected = most == max_count ? fmt::format("a whole number, at least {}", least)
                                                 : fmt::format("a whole number from {} to {}", least, most);
  return {number_form(of_type("integer", {{"minimum", std::to_string(least)}, {"maximum", std::to_string(most)}})),
          [=](const Node& node) {
            const double value = read_number(node, expected);
            if (!std::isfinite(value) || value != std::floor(value) || value < least) node.fail_to_be(expected);
            if (value > most) node.fail_to_be(fmt::format("at most {}", most));
            return static_cast<std::int64_t>(value);
          }};
}

Type<long double> exact_number() {
  return then(number(Numbers::unbounded), [](double rounded, const Node& node) -> long double {
    if (const auto whole = to_number<std::int64_t>(node.text)) return *whole;
    return rounded;
  });
}

Type<Missing> fill_value() {
  return {number().form, [](const Node& node) -> Missing {
            if (const auto whole = to_number<std::int64_t>(node.text)) return *whole;
            const double value = read_number(node, "a number or .nan");
            const bool is_whole = std::isfinite(value) && value == std::floor(value) && std::abs(value) < 0x1p63;
            return is_whole ? Missing(static_cast<std::int64_t>(value)) : Missing(value);
          }};
}

Type<std::int64_t> byte_count() {
  const Schema schema{{"type", R"(["number", "string"])"},
                      {"minimum", "1"},
                      {"pattern", escaped("^[0-9_.eE+]+ *([kKmMgGtT]i?)?[bB]?$")}};
  return {{schema}, [](const Node& node) {
            constexpr std::string_view prefixes = "kmgt";
            const std::string typed = lower(node.text);
            std::string_view rest = typed;
            const auto strip = [&](char c) {
              const bool found = rest.ends_with(c);
              if (found) rest.remove_suffix(1);
              return found;
            };
            const bool has_b = strip('b');
            const bool has_i = strip('i');
            const std::size_t power = rest.empty() ? 0 : prefixes.find(rest.back()) + 1;
            if (power) rest.remove_suffix(1);
            rest = rest.substr(0, rest.find_last_not_of(' ') + 1);
            // A bare G is binary, as it is to batch schedulers.
            const double bytes = to_number<double>(rest).value_or(0) * std::pow(has_b && !has_i ? 1000 : 1024, power);
            if (!std::isfinite(bytes) || bytes < 1 || bytes >= 0x1p63 || (has_i && !power)) {
              node.fail_to_be("a size such as 8 GiB or 500 MB");
            }
            return static_cast<std::int64_t>(bytes);
          }};
}

Type<bool> boolean(const std::string& expected) {
  return {{of_type("boolean")}, [expected](const Node& node) {
            const std::string typed = lower(node.text);
            if (typed == "true" || typed == "yes" || typed == "on") return true;
            if (typed == "false" || typed == "no" || typed == "off") return false;
            node.fail_to_be(expected);
          }};
}

Type<std::string> text() {
  const Schema schema{{"type", R"(["string", "number", "boolean"])"}, {"minLength", "1"}};
  return {{schema}, [](const Node& node) {
            if (node.text.empty()) node.fail_to_be("a name");
            return node.text;
          }};
}

Type<std::size_t> choice(const std::vector<Word>& words) {
  std::vector<std::string> names;
  std::vector<Schema> schemas;
  for (const Word& word : words) {
    names.emplace_back(word.name);
    schemas.push_back(described({{"const", escaped(word.name)}}, word.help));
  }
  return {{any_of(schemas)}, [names](const Node& node) -> std::size_t {
            const auto found = std::find(names.begin(), names.end(), lower(node.text));
            if (found != names.end()) return found - names.begin();
            if (node.kind != Kind::scalar) node.fail_to_be(fmt::format("one of {}", fmt::join(names, ", ")));
            const bool is_several = node.text.find_first_of(", ") != std::string::npos;
            node.fail(fmt::format("unknown word {} in {}{}", quote(node.text), quote(node.key),
                                  is_several ? "; a list is written [a, b]" : suggest(node.text, names)));
          }};
}

Type<std::string> word(const std::vector<Word>& words) {
  return then(choice(words), [](std::size_t /*place*/, const Node& node) { return lower(node.text); });
}

Schema any_of(const std::vector<Schema>& schemas) {
  std::vector<std::string> items(schemas.size());
  std::transform(schemas.begin(), schemas.end(), items.begin(), to_json);
  return {{"anyOf", json_array(items)}};
}

Form list_form(const Form& item, std::size_t size) {
  Schema list = of_type("array", {{"items", to_json(item.schema)}});
  if (size == 0) return {any_of({list, item.schema})};
  list.emplace_back("minItems", std::to_string(size));
  list.emplace_back("maxItems", std::to_string(size));
  return {list};
}

Form named_form(const Form& value) {
  return {of_type("object", {{"additionalProperties", to_json(value.schema)}}), value.keys};
}

Form mapping_form(const std::vector<KeyInfo>& keys) {
  Schema properties;
  std::vector<std::string> required;
  for (const KeyInfo& key : keys) {
    const Schema schema =
        key.presence == Presence::section ? any_of({key.form.schema, of_type("null")}) : key.form.schema;
    properties.emplace_back(key.name, to_json(described(schema, key.help)));
    if (key.presence == Presence::required) required.push_back(escaped(key.name));
  }
  return {of_type("object", {{"additionalProperties", "false"},
                             {"required", json_array(required)},
                             {"properties", to_json(properties)}}),
          names_of(keys)};
}

std::vector<Node> items_of(const Node& node) {
  if (node.kind != Kind::list) return {node};
  std::vector<Node> items = node.children;
  for (Node& item : items) item.key = node.key;
  return items;
}

const std::vector<Node>& entries_of(const Node& node) {
  if (node.kind != Kind::mapping) node.fail_to_be("a mapping of names, as in {name: ...}");
  for (const Node& child : node.children) {
    if (child.key.empty()) child.fail(fmt::format("a name in {} is empty", quote(node.key)));
  }
  return node.children;
}

std::vector<const Node*> match_keys(const Node& node, const std::vector<KeyInfo>& keys) {
  const std::vector<std::string> names = names_of(keys);
  if (node.kind != Kind::mapping) {
    const bool is_own_key = std::count(names.begin(), names.end(), lower(node.key));
    node.fail_to_be(fmt::format("a mapping (its keys are {})", fmt::join(names, ", ")),
                    is_own_key ? "; is the name that belongs above it missing?" : "");
  }
  const std::string place = node.key.empty() ? "" : " in " + quote(node.key);
  std::vector<const Node*> values(keys.size());
  for (const Node& child : node.children) {
    const std::size_t i = std::find(names.begin(), names.end(), lower(child.key)) - names.begin();
    if (i == keys.size()) {
      child.fail(fmt::format("unknown key {}{}{}", quote(child.key), place, hint_for_unknown(child.key, keys)));
    }
    if (!values[i]) {
      values[i] = &child;
    } else if (!child.merged) {
      child.fail(fmt::format("duplicate key {}; it is also on line {}", quote(child.key), values[i]->line));
    }
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Presence presence = keys[i].presence;
    if (!values[i] && presence == Presence::required) node.fail(fmt::format("'{}' is missing{}", names[i], place));
    if (values[i] && presence == Presence::section && values[i]->kind == Kind::null) values[i] = nullptr;
  }
  return values;
}

}  // namespace fieldfold::input
