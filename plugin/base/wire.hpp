// Values as bytes, for messages between the ranks of one run.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace fieldfold::plugin {

/// A struct that shows its members by name to a visitor, so that messages and manifests can both walk it.
template <class T>
concept Record = requires(T value) {
  value.members([](const char*, auto&) {});
};

namespace wire {

template <class T>
void write(std::string& bytes, T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (Record<T>) {
    value.members([&](const char*, auto& member) { write(bytes, member); });
  } else {
    std::size_t size = value.size();
    write(bytes, size);
    for (auto& item : value) write(bytes, item);
  }
}

template <class T>
void read(std::string_view& bytes, T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
  } else if constexpr (Record<T>) {
    value.members([&](const char*, auto& member) { read(bytes, member); });
  } else {
    std::size_t size = 0;
    read(bytes, size);
    value.resize(size);
    for (auto& item : value) read(bytes, item);
  }
}

template <class T>
std::string pack(T value) {
  std::string bytes;
  write(bytes, value);
  return bytes;
}

template <class T>
T unpack(std::string_view bytes) {
  T value{};
  read(bytes, value);
  return value;
}

}  // namespace wire
}  // namespace fieldfold::plugin
