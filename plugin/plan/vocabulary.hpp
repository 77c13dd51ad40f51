// The statistics and the diagnostics: one row each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "input/input.hpp"
#include "kernels/jobs.hpp"

namespace fieldfold::plugin {

/// A statistic of one component, from the planes of its moments: 0 is the mean, 1 to 3 the central sums.
struct Statistic {
  std::string_view name;
  std::string_view help;
  kernels::Quantity quantity;
  kernels::Rule needs;
  int first = 0;
  int second = 0;
};

struct Diagnostic {
  enum class Kind { min, max, argmin, argmax, count, sum, mean, rms, integral };
  std::string_view name;
  std::string_view help;
  Kind kind;
  kernels::Reduce needs;
};

const input::Vocabulary& vocabulary();
/// The parser has made sure that they exist.
const Statistic& statistic_named(std::string_view name);
const Diagnostic& diagnostic_named(std::string_view name);

/// Empty for a scalar; x, y, z for a vector; else numbers.
std::vector<std::string> component_names(int components);
/// The names of a table's columns for one array.
std::vector<std::string> column_names(const std::string& array, const std::vector<std::string>& components);

}  // namespace fieldfold::plugin
