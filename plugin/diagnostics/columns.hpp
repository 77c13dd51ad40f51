// The columns of diagnostics.csv, and their values from a step's totals.
#pragma once

#include <string>
#include <vector>

#include "kernels/totals.hpp"
#include "output/table.hpp"
#include "plugin/plan/plan.hpp"
#include "plugin/plan/vocabulary.hpp"

namespace fieldfold::plugin {

struct Column {
  std::string name;
  Diagnostic::Kind kind = Diagnostic::Kind::mean;
  int ring = 0;
  int component = 0;
  int axis = -1;  ///< The coordinate of argmin or argmax that the column holds. A list has an id instead.
  bool is_integer = false;
};

std::vector<Column> plan_columns(const input::Config& config, const Plan& plan);

/// Gives NaN where no value was valid. An integer sum beyond 64 bits comes rounded.
output::Number column_value(const Column& column, const kernels::Totals& totals, const Plan& plan);

/// Describes a fault, such as "phi is NaN at step 3, index (1, 0)".
std::string describe_fault(const kernels::Totals& totals, const Field& field, int component, std::int64_t step);

}  // namespace fieldfold::plugin
