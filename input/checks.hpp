// What is wrong only in combination, though each value is right by itself.
#pragma once

#include "input/config.hpp"
#include "input/document.hpp"
#include "input/input.hpp"

namespace fieldfold::input {

/// The keys under `window`, as typed.
struct WindowKeys {
  std::optional<Span> length;
  std::optional<Span> every;
  std::optional<Span> decay;
};

// Each takes what was read from a node, refuses it or fills in the defaults that depend on other keys, and returns it.
WindowKeys checked_window(WindowKeys window, const Node& node);
Average checked_average(Average average, const Node& node, const Vocabulary& vocabulary);
Diagnostics checked_diagnostics(std::vector<std::string> names, const Node& node);
Selection checked_selection(Selection selection, const Node& node);
Config checked_config(Config config, const Node& root);

}  // namespace fieldfold::input
