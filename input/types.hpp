// The forms that a value can take. Each both reads a node and describes itself in JSON Schema, so the two agree.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "input/document.hpp"
#include "input/input.hpp"

namespace fieldfold::input {

/// The members of a JSON object: each keyword with its value in JSON.
using Schema = std::vector<std::pair<std::string_view, std::string>>;

std::string to_json(const Schema& schema);

struct Form {
  Schema schema;
  std::vector<std::string> keys;  ///< The keys that the value may hold. They show where a misplaced key belongs.
};

template <class T>
struct Type {
  Form form;
  std::function<T(const Node&)> read;
};

/// Counts pass through doubles, which are exact up to here.
inline constexpr std::int64_t max_count = std::int64_t{1} << 53;

enum class Numbers { finite, positive, unbounded };

/// `expected` completes "must be".
Type<double> number(Numbers allowed = Numbers::finite, const std::string& expected = "a number");
Type<std::int64_t> count(std::int64_t least, std::int64_t most = max_count);
/// Reads a number that may be infinite, and keeps every digit of a 64-bit integer.
Type<long double> exact_number();
Type<Missing> fill_value();
Type<std::int64_t> byte_count();
/// `expected` completes "must be".
Type<bool> boolean(const std::string& expected);
Type<std::string> text();
/// Accepts one of our own words in any case, and reads it as its place in `words`.
Type<std::size_t> choice(const std::vector<Word>& words);
/// Accepts the same words as `choice`, and reads the word itself.
Type<std::string> word(const std::vector<Word>& words);

Schema any_of(const std::vector<Schema>& schemas);
/// Without a `size`, a lone item stands for a list of one.
Form list_form(const Form& item, std::size_t size = 0);
Form named_form(const Form& value);
/// Returns the items of a list or the lone item, each under the list's key.
std::vector<Node> items_of(const Node& node);
/// Returns the children of a mapping whose keys the user chooses.
const std::vector<Node>& entries_of(const Node& node);

/// Keeps the form of `type`, and applies `convert(value, node)` to what is read. The conversion may refuse the value.
template <class T, class Convert>
auto then(const Type<T>& type, Convert convert) -> Type<std::invoke_result_t<Convert, T, const Node&>> {
  return {type.form, [read = type.read, convert](const Node& node) { return convert(read(node), node); }};
}

/// Reads a node as `special` if `is_special` holds for it, and otherwise as `usual`.
template <class T>
Type<T> either(const Type<T>& usual, bool (*is_special)(const Node&), const Type<T>& special) {
  return {{any_of({usual.form.schema, special.form.schema}), usual.form.keys},
          [=](const Node& node) { return is_special(node) ? special.read(node) : usual.read(node); }};
}

template <class T>
Type<std::vector<T>> list(const Type<T>& item) {
  return {list_form(item.form), [read = item.read](const Node& node) {
            std::vector<T> values;
            for (const Node& child : items_of(node)) values.push_back(read(child));
            return values;
          }};
}

/// `expected` completes "must be".
template <class T>
Type<std::array<T, 2>> pair(const Type<T>& item, std::string_view expected) {
  return {list_form(item.form, 2), [read = item.read, expected](const Node& node) {
            const std::vector<Node> items = items_of(node);
            if (items.size() != 2) node.fail_to_be(expected);
            return std::array<T, 2>{read(items[0]), read(items[1])};
          }};
}

/// Reads a mapping whose keys the user chooses. `value` finds its name in the node's `key`.
template <class T>
Type<std::vector<T>> named(const Type<T>& value) {
  return {named_form(value.form), [read = value.read](const Node& node) {
            std::vector<T> values;
            for (const Node& child : entries_of(node)) values.push_back(read(child));
            return values;
          }};
}

enum class Presence {
  optional,
  required,
  section  ///< The key is optional, and may stand with nothing under it.
};

struct KeyInfo {
  std::string_view name;
  std::string_view help;
  Form form;
  Presence presence = Presence::optional;
};

/// One row of the table of a `T`'s keys.
template <class T>
struct Key {
  /// `target` is a member of `T`, or a function that stores the value in a `T`.
  template <class Value, class Target>
  Key(std::string_view name, const Type<Value>& type, Target target, std::string_view help,
      Presence presence = Presence::optional)
      : info{name, help, type.form, presence}, store([read = type.read, target](const Node& node, T& into) {
          if constexpr (std::is_member_pointer_v<Target>) {
            into.*target = read(node);
          } else {
            target(into, read(node));
          }
        }) {}

  KeyInfo info;
  std::function<void(const Node&, T&)> store;
};

Form mapping_form(const std::vector<KeyInfo>& keys);
/// Returns the node under each key, or null. Unknown, repeated and missing keys are refused.
std::vector<const Node*> match_keys(const Node& node, const std::vector<KeyInfo>& keys);

/// Reads a mapping of our own keys.
template <class T>
Type<T> mapping(const std::vector<Key<T>>& keys) {
  std::vector<KeyInfo> infos;
  infos.reserve(keys.size());
  for (const Key<T>& key : keys) infos.push_back(key.info);
  return {mapping_form(infos), [keys, infos](const Node& node) {
            const std::vector<const Node*> values = match_keys(node, infos);
            T result{};
            for (std::size_t i = 0; i < keys.size(); ++i) {
              if (values[i]) keys[i].store(*values[i], result);
            }
            return result;
          }};
}

}  // namespace fieldfold::input
