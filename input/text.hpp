// Text helpers that the host's locale cannot change.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fieldfold::input {

/// Of the ASCII letters only.
std::string lower(std::string_view text);

/// The length of the longest beginning of `text` that is UTF-8, up to that many characters.
std::size_t utf8_length(std::string_view text, std::size_t characters = std::string_view::npos);

/// The first character of UTF-8 text that YAML or XML cannot carry, or that they would take for a line end.
std::optional<char32_t> find_unprintable(std::string_view text);

/// The user's text for a message: in quotes, on one line, and cut short if it is long or no UTF-8.
std::string quote(std::string_view text);

/// All of it in double quotes, with those and backslashes escaped.
std::string escaped(std::string_view text);

/// The shortest text that reads back to the same bits.
std::string spell(double value);
/// The same, for a value that is either a float64 or an int64.
std::string spell_exactly(long double value);

}  // namespace fieldfold::input
