#include "input/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <iomanip>
#include <locale>
#include <numeric>
#include <sstream>

#include "input/input.hpp"

namespace fieldfold::input {
namespace {

const auto& utf8() { return std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic()); }

/// Counts insertions, deletions, substitutions and swaps of two neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1), above(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::swap(before, above);
    std::swap(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = std::tolower(c, std::locale::classic());
  return result;
}

std::size_t utf8_length(std::string_view text, std::size_t characters) {
  const auto* begin = reinterpret_cast<const char8_t*>(text.data());
  std::mbstate_t state{};
  return utf8().length(state, begin, begin + text.size(), characters);
}

std::optional<char32_t> find_unprintable(std::string_view text) {
  std::u32string characters(text.size(), U' ');
  const auto* bytes = reinterpret_cast<const char8_t*>(text.data());
  char32_t* end = nullptr;
  std::mbstate_t state{};
  utf8().in(state, bytes, bytes + text.size(), bytes, characters.data(), characters.data() + characters.size(), end);
  for (const char32_t c : characters) {
    const bool is_control = (c < ' ' && c != '\t' && c != '\n') || c == 0x7f;
    const bool is_separator = c == 0x2028 || c == 0x2029;
    const bool is_no_character = (c >= 0xd800 && c <= 0xdfff) || (c >= 0xfdd0 && c <= 0xfdef) || (c & 0xfffe) == 0xfffe;
    if (is_control || is_separator || is_no_character) return c;
  }
  return std::nullopt;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 80;
  const std::string_view shown = text.substr(0, utf8_length(text, longest));
  std::string result = "'";
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const unsigned char c = shown[i];
    if (shown.substr(i).starts_with("\u00a0")) {
      result += "<no-break space>";
      ++i;
    } else if (c < ' ') {
      result += c == '\t' ? "<tab>" : c == '\r' ? "<carriage return>" : fmt::format("\\x{:02x}", c);
    } else {
      result += shown[i];
    }
  }
  return result + (shown.size() < text.size() ? "...'" : "'");
}

std::string escaped(std::string_view text) {
  std::ostringstream stream;
  stream << std::quoted(text);
  return stream.str();
}

std::string spell(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

std::string spell_exactly(long double value) {
  const auto rounded = static_cast<double>(value);
  return rounded == value ? spell(rounded) : fmt::format("{}", static_cast<std::int64_t>(value));
}

std::string suggest(std::string_view typed, std::span<const std::string> words) {
  constexpr std::size_t compared = 64;  // This limit bounds the work on absurdly long words.
  constexpr std::size_t listed = 20;
  if (words.empty()) return "";

  const std::string a = lower(typed.substr(0, compared));
  const std::string* nearest = nullptr;
  std::size_t least = 0;
  for (const std::string& word : words) {
    const std::string b = lower(std::string_view(word).substr(0, compared));
    const std::size_t distance = edit_distance(a, b);
    const std::size_t shorter = std::min(a.size(), b.size());
    const bool abbreviates = shorter >= 3 && (a.starts_with(b) || b.starts_with(a));
    const bool near = abbreviates || (distance < shorter && distance <= (std::max(a.size(), b.size()) + 2) / 3);
    if (near && (!nearest || distance < least)) {
      nearest = &word;
      least = distance;
    }
  }
  if (nearest) return fmt::format("; did you mean {}?", quote(*nearest));
  return fmt::format("; the choices are {}{}", fmt::join(words.first(std::min(words.size(), listed)), ", "),
                     words.size() > listed ? ", ..." : "");
}

}  // namespace fieldfold::input
