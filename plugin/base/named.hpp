// Lists whose items are known by their names, as everything in a checkpoint is.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace fieldfold::plugin {

/// Gives a null pointer if no item has that name.
template <class Item>
const Item* find_named(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? nullptr : &*found;
}

/// Makes the item a copy of its saved namesake. Without one it starts fresh.
template <class Item>
void restore_by_name(Item& item, const std::vector<Item>& saved) {
  const Item* found = find_named(saved, item.name);
  item = found != nullptr ? *found : Item{item.name};
}

}  // namespace fieldfold::plugin
