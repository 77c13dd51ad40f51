// The results that an average of the YAML asks for. They are known before any array has come.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fieldfold/fieldfold.h"
#include "input/config.hpp"
#include "plugin/plan/vocabulary.hpp"

namespace fieldfold::plugin {

struct Result {
  std::string field;  ///< A pair of fields is named "U_T".
  std::string statistic;
  Statistic definition;               ///< The vocabulary's row, which tells how the result is worked out, and its unit.
  std::vector<std::string> operands;  ///< The one field, or the two of a pair.
  std::optional<std::size_t> harmonic;  ///< Which of the average's frequencies the result is of.

  [[nodiscard]] std::string name() const { return field + '_' + statistic; }
};

/// Lists the results in the order of the files' arrays.
std::vector<Result> list_results(const input::Average& average);

/// Finds the result that a request names, or refuses the request.
std::size_t find_result(const input::Average& average, const fieldfold_result& request);

/// Sets the result's unit, whose names point into `result`.
void describe_unit(const Result& result, fieldfold_result& into);

}  // namespace fieldfold::plugin
