// The statistics and the diagnostics: one row each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "input/input.hpp"
#include "kernels/jobs.hpp"

namespace fieldfold::plugin {

/// The unit of a statistic, as powers of the unit of its field and of that of time.
struct UnitPowers {
  int field = 0;  ///< The power of the field's unit: 0, 1 or 2.
  int time = 0;
};

struct Statistic {
  /// How a plan gets the statistic of one component.
  enum class Method {
    finished,    ///< A state of the component finishes the quantity.
    coverage,    ///< It is finished from a state that ignores the average's `weight`, and is 0 in an empty cell.
    error_bar,   ///< It comes from the error bar of the component's mean.
    covariance,  ///< It is finished for a scalar. The components of a vector share a tensor.
  };

  std::string_view name;
  std::string_view help;
  kernels::Quantity quantity;  ///< The quantity to finish, whose rule has the planes that the statistic needs.
  UnitPowers unit;
  input::Limits limits{};
  Method method = Method::finished;
};

struct Diagnostic {
  enum class Kind { min, max, argmin, argmax, count, sum, mean, rms, integral };
  std::string_view name;
  std::string_view help;
  Kind kind;
  kernels::Reduce needs;
};

const input::Vocabulary& vocabulary();
// The parser has made sure that these names exist.
const Statistic& statistic_named(std::string_view name);
const Diagnostic& diagnostic_named(std::string_view name);

/// A scalar has no names, a vector has x, y and z, and anything longer has numbers.
std::vector<std::string> component_names(int components);
/// The names of a table's columns for one array.
std::vector<std::string> column_names(const std::string& array, const std::vector<std::string>& components);

}  // namespace fieldfold::plugin
