#include "plugin/plan/vocabulary.hpp"

#include <algorithm>
#include <array>

#include "kernels/math/rules.hpp"

namespace fieldfold::plugin {
namespace {

using kernels::HigherMoments;
using kernels::Mean;
using kernels::quantity_of;
using kernels::Reduce;
using kernels::Variance;
using Extrema = kernels::WithExtrema<Mean>;
using Times = kernels::WithExtremumTimes<Mean>;
using Kind = Diagnostic::Kind;
using Method = Statistic::Method;

constexpr UnitPowers no_unit{};
constexpr UnitPowers field_unit{.field = 1};
constexpr UnitPowers squared_unit{.field = 2};
constexpr UnitPowers time_unit{.time = 1};

constexpr input::Limits never_fades{.can_fade = false, .reason = "an extreme does not fade"};

// clang-format off
constexpr std::array statistics{
    Statistic{"mean", "The weighted time mean",
              quantity_of<Mean>(Mean::Quantity::mean), field_unit},
    Statistic{"variance", "The mean squared deviation from the mean",
              quantity_of<Variance>(Variance::Quantity::variance), squared_unit},
    Statistic{"std", "The square root of the variance",
              quantity_of<Variance>(Variance::Quantity::deviation), field_unit},
    Statistic{"rms", "The root mean square of the signal itself",
              quantity_of<Variance>(Variance::Quantity::rms), field_unit},
    Statistic{"min", "The least sample",
              quantity_of<Extrema>(Extrema::Quantity::min), field_unit, never_fades},
    Statistic{"max", "The greatest sample",
              quantity_of<Extrema>(Extrema::Quantity::max), field_unit, never_fades},
    Statistic{"time_of_min", "The time of the first sample that reached the minimum",
              quantity_of<Times>(Times::Quantity::time_of_min), time_unit, never_fades},
    Statistic{"time_of_max", "The time of the first sample that reached the maximum",
              quantity_of<Times>(Times::Quantity::time_of_max), time_unit, never_fades},
    Statistic{"skewness", "The third central moment over std^3",
              quantity_of<HigherMoments>(HigherMoments::Quantity::skewness), no_unit},
    Statistic{"kurtosis", "The fourth central moment over std^4; 3 for a normal",
              quantity_of<HigherMoments>(HigherMoments::Quantity::kurtosis), no_unit},
    Statistic{"stderr", "The standard error of the mean, allowing for correlation",
              {kernels::rule_of<Variance>}, field_unit, input::error_bar_limits, Method::error_bar},
    Statistic{"coverage", "The share of the time with a valid value",
              quantity_of<Mean>(Mean::Quantity::coverage), no_unit, {}, Method::coverage},
    Statistic{"covariance", "Of a vector's components: XX YY ZZ XY YZ XZ",
              quantity_of<Variance>(Variance::Quantity::variance), squared_unit, {}, Method::covariance},
};
// clang-format on

constexpr std::array diagnostics{
    Diagnostic{"min", "The least value", Kind::min, Reduce::values},
    Diagnostic{"max", "The greatest value", Kind::max, Reduce::values},
    Diagnostic{"argmin", "The coordinates of the least value", Kind::argmin, Reduce::positions},
    Diagnostic{"argmax", "The coordinates of the greatest value", Kind::argmax, Reduce::positions},
    Diagnostic{"count", "How many values are valid", Kind::count, Reduce::values},
    Diagnostic{"sum", "The plain sum; exact for integers", Kind::sum, Reduce::values},
    Diagnostic{"mean", "The volume-weighted mean", Kind::mean, Reduce::values},
    Diagnostic{"rms", "The volume-weighted root mean square", Kind::rms, Reduce::values},
    Diagnostic{"integral", "The integral over the volume", Kind::integral, Reduce::values},
};

}  // namespace

const input::Vocabulary& vocabulary() {
  static const input::Vocabulary words = [] {
    input::Vocabulary all;
    for (const Statistic& row : statistics) {
      all.statistics.push_back({{row.name, row.help}, row.limits, row.method == Method::error_bar});
    }
    for (const Diagnostic& row : diagnostics) all.diagnostics.push_back({row.name, row.help});
    return all;
  }();
  return words;
}

const Statistic& statistic_named(std::string_view name) {
  return *std::ranges::find(statistics, name, &Statistic::name);
}

const Diagnostic& diagnostic_named(std::string_view name) {
  return *std::ranges::find(diagnostics, name, &Diagnostic::name);
}

std::vector<std::string> component_names(int components) {
  std::vector<std::string> names;
  for (int component = 0; components > 1 && component < components; ++component) {
    names.push_back(components <= 3 ? std::string(1, "xyz"[component]) : std::to_string(component));
  }
  return names;
}

std::vector<std::string> column_names(const std::string& array, const std::vector<std::string>& components) {
  if (components.empty()) return {array};
  std::vector<std::string> names(components.size(), array + '_');
  for (std::size_t i = 0; i < names.size(); ++i) names[i] += components[i];
  return names;
}

}  // namespace fieldfold::plugin
