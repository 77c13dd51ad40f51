// yaml-cpp's own tree allows duplicate keys, cycles and alias bombs, so ours is built from its events.
#include "input/document.hpp"

#include <fmt/format.h>
#include <yaml-cpp/anchor.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <sstream>
#include <system_error>
#include <utility>

#include "input/input.hpp"
#include "input/text.hpp"

namespace fieldfold::input {
namespace {

constexpr std::size_t max_bytes = 1 << 20;
constexpr std::size_t max_levels = 32;
constexpr std::size_t max_nodes = 100'000;
constexpr std::size_t max_expanded_bytes = 4 * max_bytes;

using Kind = Node::Kind;
using Lines = std::vector<std::string>;

bool is_in(std::string_view characters, char c) { return characters.find(c) != std::string_view::npos; }

[[noreturn]] void fail_at(std::string_view file, int line, std::string_view message) {
  Node{.file = file, .line = line}.fail(message);
}

/// Splits the file into lines. Dropping the zeros leaves the ASCII characters of UTF-16 readable.
Lines lines_of(std::string bytes) {
  std::erase_if(bytes, [](char c) { return c == '\0' || c == '\r'; });
  Lines lines;
  std::istringstream stream(bytes);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  if (lines.empty()) lines.emplace_back();
  return lines;
}

/// Returns the first line from `line` on that ends outside quotes, or else a line beyond the last.
int end_of_quotes(const Lines& lines, int line) {
  for (char open = 0; line <= std::ssize(lines); ++line) {
    const std::string text = ' ' + lines[line - 1];
    for (std::size_t i = 1; i < text.size(); ++i) {
      const std::string_view rest = std::string_view(text).substr(i);
      if (!open) {
        if (text[i] == '#' && is_in(" \t", text[i - 1])) break;
        if (is_in("\"'", text[i]) && is_in(" \t[]{},:\"'", text[i - 1])) open = text[i];
      } else if (rest.starts_with(open == '"' ? "\\" : "''")) {
        ++i;
      } else if (text[i] == open) {
        open = 0;
      }
    }
    if (!open) break;
  }
  return line;
}

/// Turns alternating keys and values into keyed children. The entries of `<<` follow the mapping's own.
void pair_up(Node& mapping) {
  std::vector<Node> entries, sources;
  std::map<std::string, int> lines;
  for (std::size_t i = 0; i + 1 < mapping.children.size(); i += 2) {
    const Node& key = mapping.children[i];
    Node& value = mapping.children[i + 1];
    if (key.kind == Kind::null) key.fail("a key is missing; if it is meant to be 'null', put it in quotes");
    if (key.kind != Kind::scalar) key.fail("a key must be text, not a list or a mapping");
    if (const auto [first, is_new] = lines.emplace(key.text, key.line); !is_new) {
      key.fail(fmt::format("duplicate key {}; it is also on line {}", quote(key.text), first->second));
    }
    value.key = key.text;
    value.line = key.line;
    if (key.text != "<<" || key.quoted) {
      entries.push_back(std::move(value));
    } else if (value.kind == Kind::list) {
      sources = std::move(value.children);
    } else {
      sources.push_back(std::move(value));
    }
  }
  for (Node& source : sources) {
    if (source.kind != Kind::mapping) source.fail("'<<' merges a mapping or a list of mappings, as in <<: *base");
    for (Node& entry : source.children) {
      entry.merged = true;
      if (lines.emplace(entry.key, entry.line).second) entries.push_back(std::move(entry));
    }
  }
  mapping.children = std::move(entries);
}

class Builder final : public YAML::EventHandler {
 public:
  Builder(std::string_view bytes, std::string_view file)
      : bytes_(bytes), lines_(lines_of(bytes_)), file_(file), root_{.file = file} {}

  Node build() try {
    std::istringstream stream(bytes_);
    YAML::Parser parser(stream);
    parser.HandleNextDocument(*this);
    Node first = std::exchange(root_, Node{});
    // A closing `---` is harmless. A stray comma or bracket reads as empty documents without end.
    if (parser.HandleNextDocument(*this) && (root_.kind != Kind::null || parser.HandleNextDocument(*this))) {
      throw YAML::ParserException(document_, "a second document, or stray text after the first");
    }
    return first;
  } catch (const YAML::ParserException& error) {
    explain(error);
  }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
  };

  /// Fails with the line that is to blame, which may lie well before the one where yaml-cpp gave up.
  [[noreturn]] void explain(const YAML::ParserException& error) const {
    namespace Message = YAML::ErrorMsg;
    const auto existing = [&](int line) { return std::clamp<int>(line, 1, lines_.size()); };
    int line = existing(error.mark.line + 1);

    for (int i = existing(line_); i <= line; ++i) {
      const std::string& text = lines_[i - 1];
      const std::string code = text.substr(0, text.find('#'));
      const std::size_t indent = code.find_first_not_of(" \t");
      const int quotes_end = end_of_quotes(lines_, i);
      if (quotes_end > std::ssize(lines_) || (error.msg == Message::EOF_IN_SCALAR && (quotes_end > i || i == line))) {
        fail_at(file_, i, "a quote is never closed in " + quote(text));
      } else if (code.find('\t') < indent && (indent != std::string::npos || i == line)) {
        fail_at(file_, i, "a tab indents " + quote(text) + "; YAML needs spaces");
      } else if (code.find("\u00a0") != std::string::npos) {  // Text from web pages has these, and YAML sees a letter.
        fail_at(file_, i, "a no-break space stands in " + quote(text) + "; YAML needs plain spaces");
      }
    }

    std::string cause = error.msg.substr(0, utf8_length(error.msg));  // It may end in one byte of a character.
    std::erase_if(cause, [](unsigned char c) { return c < ' '; });
    if (cause == Message::END_OF_SEQ_FLOW || cause == Message::END_OF_MAP_FLOW) {
      line = existing(open_.back().node.line);
      cause = fmt::format("a '{}' is not closed, or a comma is missing", cause == Message::END_OF_SEQ_FLOW ? '[' : '{');
    } else if (cause == Message::MAP_VALUE || cause == Message::END_OF_MAP || cause == Message::END_OF_SEQ) {
      cause = "wrong indentation, a missing ':' or stray text";
    }
    fail_at(file_, line, fmt::format("not valid YAML ({}) at {}", cause, quote(lines_[line - 1])));
  }

  /// yaml-cpp overlooks a quote that is open at the file's last line break, which becomes white space unless escaped.
  void refuse_open_quote(const YAML::Mark& mark, const std::string& text) {
    const bool is_suspect = text.empty() || is_in(" \n", text.back()) || lines_.back().ends_with('\\');
    if (!is_suspect || line_ <= checked_line_ || line_ > std::ssize(lines_)) return;
    checked_line_ = end_of_quotes(lines_, line_);
    if (checked_line_ > std::ssize(lines_)) throw YAML::ParserException(mark, YAML::ErrorMsg::EOF_IN_SCALAR);
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    document_ = mark;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(make(Kind::null, mark), anchor); }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Node node = make(Kind::scalar, mark, tag, text);
    node.quoted = tag == "!";
    refuse_open_quote(mark, text);
    if (utf8_length(text) != text.size()) node.fail(quote(text) + " is not UTF-8; save the file as UTF-8");
    if (const auto character = find_unprintable(text)) {
      node.fail(fmt::format("{} holds a control character, U+{:04X}", quote(text), static_cast<unsigned>(*character)));
    }
    add(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    line_ = mark.line + 1;
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) fail_at(file_, line_, "an alias refers to the list or mapping that holds it");
    count(found->second, open_.size());
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({make(Kind::list, mark, tag), anchor});
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({make(Kind::mapping, mark, tag), anchor});
  }
  void OnMapEnd() override {
    pair_up(open_.back().node);
    close();
  }

  Node make(Kind kind, const YAML::Mark& mark, const std::string& tag = {}, const std::string& text = {}) {
    line_ = mark.line + 1;
    Node node{.kind = kind, .file = file_, .line = line_, .text = text};
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) node.fail("unknown tag " + quote(tag));
    count(node, open_.size());
    return node;
  }

  /// Holds the tree to its limits before it grows by `node`.
  void count(const Node& node, std::size_t level) {
    expanded_bytes_ += node.key.size() + node.text.size();
    if (level > max_levels) fail_at(file_, line_, fmt::format("nested more than {} levels deep", max_levels));
    if (++nodes_ > max_nodes || expanded_bytes_ > max_expanded_bytes) {
      fail_at(file_, line_,
              fmt::format("too large: with aliases expanded it has over {} nodes or {} MiB of text", max_nodes,
                          max_expanded_bytes >> 20));
    }
    for (const Node& child : node.children) count(child, level + 1);
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    add(std::move(done.node), done.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    (open_.empty() ? root_ : open_.back().node.children.emplace_back()) = std::move(node);
  }

  std::string bytes_;
  Lines lines_;
  std::string_view file_;
  Node root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  YAML::Mark document_;
  int line_ = 1;          ///< The line of the latest event.
  int checked_line_ = 0;  ///< Every quote up to this line is known to close.
  std::size_t nodes_ = 0;
  std::size_t expanded_bytes_ = 0;
};

}  // namespace

std::string Node::where() const { return fmt::format("{}:{}", file, line); }

void Node::fail(std::string_view message) const { throw Error(fmt::format("{}: {}", where(), message)); }

void Node::fail_to_be(std::string_view expected, std::string_view hint) const {
  const std::string found = kind == Kind::scalar    ? quote(text)
                            : kind == Kind::list    ? fmt::format("a list of {}", children.size())
                            : kind == Kind::mapping ? "a mapping"
                                                    : "empty";
  fail(fmt::format("{} must be {}, not {}{}", key.empty() ? "the configuration" : quote(key), expected, found, hint));
}

const Node* Node::find(std::string_view name) const {
  const auto found =
      std::find_if(children.begin(), children.end(), [&](const Node& child) { return lower(child.key) == name; });
  return found == children.end() ? nullptr : &*found;
}

Node load_document(std::string_view bytes, std::string_view name) {
  if (bytes.size() > max_bytes) fail_at(name, 1, "too large: a configuration has at most 1 MiB");
  return Builder(bytes, name).build();
}

std::string read_file(const std::filesystem::path& path) {
  std::string bytes(max_bytes + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), bytes.size());
  if (file.good()) throw Error(fmt::format("{}: too large: a configuration has at most 1 MiB", path.string()));
  if (!file.eof()) {
    const std::string cause = std::generic_category().message(errno);
    throw Error(fmt::format("{}: cannot read the configuration: {}", path.string(), cause));
  }
  bytes.resize(file.gcount());
  return bytes;
}

}  // namespace fieldfold::input
