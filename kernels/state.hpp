// What is kept for each cell, as the code outside the kernels sees it. math/rule.hpp says what a rule is.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/types.hpp"

namespace fieldfold::kernels {

/// A position in the list of math/rules.hpp. It is never saved.
enum class Rule : std::int32_t {};

/// One of the results that a rule can finish.
struct Quantity {
  Rule rule{};
  int which = 0;
};

/// What a plane holds, which tells how cells are pooled and how often it changes.
enum class Role {
  mean,    ///< A weighted mean. A rule's first means are those of its inputs.
  sum,     ///< A weighted sum of products of deviations from the means.
  record,  ///< A fact about one sample, such as the greatest. It seldom changes, and does not depend on the weights.
};

inline constexpr int max_planes = 9;

/// One value for each cell of a state.
struct PlaneInfo {
  std::string stem;
  int index = -1;
  Role role = Role::sum;
  Type type = Type::float64;
  double blank = 0;  ///< The value of a cell without samples.

  /// The plane's full name, such as "mean0" or "min".
  [[nodiscard]] std::string name() const { return index < 0 ? stem : stem + std::to_string(index); }
};

struct RuleInfo {
  Rule rule{};
  std::string_view family;
  int inputs = 1;
  std::vector<PlaneInfo> planes;

  [[nodiscard]] int count(Role role) const;
  /// The size of one cell's values, without its weight.
  [[nodiscard]] std::size_t cell_bytes() const;
  /// The position of that plane, or -1.
  [[nodiscard]] int find(std::string_view stem, int index) const;
  [[nodiscard]] bool has_planes_of(const RuleInfo& other) const;
};

/// Describes every rule, for inputs of that type.
std::span<const RuleInfo> all_rules(Type type = Type::float64);
inline const RuleInfo& describe(Rule rule, Type type = Type::float64) {
  return all_rules(type)[static_cast<int>(rule)];
}

/// A view of one rule's planes, each `padded(count)` long.
///
/// Most cells have seen every sample, and share the *nominal* weight that the caller keeps. Only a cell that has not,
/// or that a field weighs, has a weight of its own.
struct State {
  Rule rule{};
  Type type = Type::float64;  ///< The type of the inputs: float32 or float64.
  std::int64_t count = 0;
  std::array<void*, max_planes> planes{};
  double* weights = nullptr;  ///< The cells' weights, coded as math/weights.hpp says.
  /// A flag that is zero only if no cell has its own weight. Then nobody reads `weights`.
  std::int32_t* irregular = nullptr;
};

std::size_t state_bytes(Rule rule, Type type, std::int64_t count);
State lay_out_state(Rule rule, Type type, std::int64_t count, std::byte* memory);

/// Shows some of a state's planes as the state of a smaller rule. With `input`, they are the mean and the sum of
/// that index, so that a tensor gives the mean and the variance of each component.
State view_as(Rule rule, const State& state, int input = 0);

// These two run a rule's own arithmetic on values in host memory, which are in the order of the rule's planes.

/// Takes the sums of one cell about `centre` and not about its own means, so that cells can be added up.
void recentre(Rule rule, std::span<double> cell, double weight, std::span<const double> centre);

using HostPlanes = std::vector<std::vector<double>>;
/// Merges the records of each cell of `from` into the cell of `into` that is its target, unless that is negative. The
/// result does not depend on the order of the cells. All other planes may be empty.
void merge_records(Rule rule, HostPlanes& into, const HostPlanes& from, std::span<const std::int64_t> targets);

}  // namespace fieldfold::kernels
