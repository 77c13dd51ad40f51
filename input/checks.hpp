// Checks for values that are each right by themselves but wrong in combination.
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

// Each function refuses the value read from a node, or returns it with the defaults that depend on other keys.
WindowKeys checked_window(WindowKeys window, const Node& node);
Average checked_average(Average average, const Node& node, const Vocabulary& vocabulary);
Diagnostics checked_diagnostics(std::vector<std::string> names, const Node& node);
Selection checked_selection(Selection selection, const Node& node);
Config checked_config(Config config, const Node& root);

}  // namespace fieldfold::input
