// Names and numbers in XML, YAML and CSV, whatever the solver's locale.
#pragma once

#include <fmt/format.h>

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace fieldfold::output {

/// Escapes text for an attribute in double quotes. A control character that XML cannot hold becomes U+FFFD.
inline std::string escape_xml(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("&<>\"\t\n\r").find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else if (static_cast<unsigned char>(c) < ' ') {
      escaped += "\uFFFD";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

/// YAML allows a plain key 1,024 characters, and escapes can make a name four times as long. Beyond 1,024 yaml-cpp
/// chooses a long key itself, and asking for one as well makes all later keys long, which breaks flow maps.
inline bool needs_long_key(std::string_view name) { return name.size() > 250 && name.size() <= 1024; }

/// Returns nothing unless all of the text is a number.
template <class T>
std::optional<T> parse(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace fieldfold::output
