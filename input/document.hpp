// A YAML document as a finite tree, with aliases and merges resolved.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fieldfold::input {

struct Node {
  enum class Kind { null, scalar, list, mapping };
  Kind kind = Kind::null;
  std::string_view file;
  int line = 1;
  std::string key;      ///< The key under which a mapping holds the node.
  bool merged = false;  ///< The node came into its mapping by `<<`.
  bool quoted = false;
  std::string text;  ///< A scalar's text, in UTF-8 without control characters.
  std::vector<Node> children;

  /// Returns `file:line`.
  std::string where() const;
  [[noreturn]] void fail(std::string_view message) const;
  /// Fails with "'key' must be <expected>, not <what it is><hint>".
  [[noreturn]] void fail_to_be(std::string_view expected, std::string_view hint = {}) const;
  /// Finds the child under one of our own keys, which may be typed in any case.
  const Node* find(std::string_view name) const;
};

/// Parses a document. The nodes refer to `name`, which must outlive them.
Node load_document(std::string_view bytes, std::string_view name);

}  // namespace fieldfold::input
