// The definitions, computed by brute force in extended precision: every sample is kept, and nothing is updated.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/problem.hpp"
#include "tests/support/recipe.hpp"

namespace fieldfold::test {

struct Expected {
  double value = 0;
  double tolerance = 0;  ///< The tolerance is infinite where the definition is ill-conditioned.
};
using Expectations = std::map<std::string, std::vector<Expected>>;

/// Every result that the recipe has after that many steps, by `result_key`. The problem's clock must have no gaps.
Expectations expected_results(const Problem& problem, const Recipe& recipe, int steps);

/// One component's diagnostics at one step.
struct Reduction {
  double min = 0, max = 0, count = 0, sum = 0, mean = 0, rms = 0, integral = 0;
  std::array<double, 3> argmin{}, argmax{};
};
Reduction expected_reduction(const Problem& problem, const Field& field, int step, int component = 0);

/// Returns where the results are not as expected, or an empty string.
std::string difference(const Results& results, const Expectations& expectations);

}  // namespace fieldfold::test
