// Lists whose items are known by their names, as everything in a checkpoint is.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace fieldfold::plugin {

/// Gives -1 if no item has that name.
template <class Item>
int position_named(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? -1 : static_cast<int>(found - items.begin());
}

/// Gives a null pointer if no item has that name.
template <class Item>
const Item* find_named(const std::vector<Item>& items, std::string_view name) {
  const int position = position_named(items, name);
  return position < 0 ? nullptr : &items[position];
}

/// Makes the item a copy of its saved namesake. Without one it starts fresh.
template <class Item>
void restore_by_name(Item& item, const std::vector<Item>& saved) {
  const Item* found = find_named(saved, item.name);
  item = found != nullptr ? *found : Item{item.name};
}

}  // namespace fieldfold::plugin
