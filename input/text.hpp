// Text helpers that the solver's locale cannot change.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fieldfold::input {

/// Converts only the ASCII letters to lower case.
std::string lower(std::string_view text);

/// Returns the size in bytes of the longest prefix of `text` that is UTF-8 and has at most `characters` characters.
std::size_t utf8_length(std::string_view text, std::size_t characters = std::string_view::npos);

/// Finds the first character of UTF-8 text that YAML or XML cannot carry, or that they would take for a line end.
std::optional<char32_t> find_unprintable(std::string_view text);

/// Quotes the user's text for a message, on one line. Text that is long or not UTF-8 is cut short.
std::string quote(std::string_view text);

/// Puts the whole text in double quotes, and escapes its double quotes and backslashes.
std::string escaped(std::string_view text);

/// Returns the shortest text that reads back to the same bits.
std::string spell(double value);
/// Spells a value that is either a float64 or an int64 without losing a digit.
std::string spell_exactly(long double value);

}  // namespace fieldfold::input
