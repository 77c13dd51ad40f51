// Helpers that the YAML files in the output directory share.
#pragma once

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "output/text.hpp"

namespace fieldfold::output::yaml {

// Numbers reach yaml-cpp as text, since its own conversions follow the solver's locale.
inline std::string number(__int128_t value) { return fmt::format("{}", value); }

inline std::string number(std::int64_t value) { return fmt::format("{}", value); }

/// YAML 1.1 takes a number without a point for an integer or, with an exponent, for a word.
inline std::string number(double value) {
  if (std::isnan(value)) return ".nan";
  if (std::isinf(value)) return value > 0 ? ".inf" : "-.inf";
  std::string text = fmt::format("{}", value);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

void put(YAML::Emitter& out, const char* key, const auto& value) { out << YAML::Key << key << YAML::Value << value; }

/// Writes a map with an entry for each item, whose name `name_of` gives and whose keys `describe` puts.
void put_section(YAML::Emitter& out, const char* key, const auto& items, auto name_of, auto describe) {
  out << YAML::Key << key << YAML::Value << (items.empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
  for (const auto& item : items) {
    const std::string& name = name_of(item);
    if (needs_long_key(name)) out << YAML::LongKey;
    // A name such as `no` or `1e3` stays text.
    out << YAML::Key << YAML::DoubleQuoted << name << YAML::Value << YAML::BeginMap;
    describe(item);
    out << YAML::EndMap;
  }
  out << YAML::EndMap;
}

}  // namespace fieldfold::output::yaml
