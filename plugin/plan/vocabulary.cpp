#include "plugin/plan/vocabulary.hpp"

#include <algorithm>
#include <array>

namespace fieldfold::plugin {
namespace {

using kernels::Quantity;
using kernels::Reduce;
using kernels::Sums;
using Kind = Diagnostic::Kind;

constexpr std::array statistics{
    Statistic{"mean", "The weighted time mean", Quantity::mean, {Sums::mean}},
    Statistic{"variance", "The mean squared deviation from the mean", Quantity::moment, {Sums::second}, 1},
    Statistic{"std", "The square root of the variance", Quantity::deviation, {Sums::second}, 1},
    Statistic{"rms", "The root mean square of the signal itself", Quantity::rms, {Sums::second}, 0, 1},
    Statistic{"min", "The least sample", Quantity::min, {Sums::mean, true}},
    Statistic{"max", "The greatest sample", Quantity::max, {Sums::mean, true}},
    Statistic{"skewness", "The third central moment over std^3", Quantity::skewness, {Sums::fourth}, 1, 2},
    Statistic{
        "kurtosis", "The fourth central moment over std^4; 3 for a normal", Quantity::kurtosis, {Sums::fourth}, 1, 3},
    Statistic{
        "stderr", "The standard error of the mean, allowing for correlation", Quantity::standard_error, {Sums::second}},
    Statistic{"coverage", "The share of the time with a valid value", Quantity::coverage, {Sums::mean}},
    // Of a scalar. A vector's comes from a rule of its own.
    Statistic{"covariance", "Of a vector's components: XX YY ZZ XY YZ XZ", Quantity::moment, {Sums::second}, 1},
};

constexpr std::array diagnostics{
    Diagnostic{"min", "The least value", Kind::min, Reduce::light},
    Diagnostic{"max", "The greatest value", Kind::max, Reduce::light},
    Diagnostic{"argmin", "The coordinates of the least value", Kind::argmin, Reduce::full},
    Diagnostic{"argmax", "The coordinates of the greatest value", Kind::argmax, Reduce::full},
    Diagnostic{"count", "How many values are valid", Kind::count, Reduce::sum},
    Diagnostic{"sum", "The plain sum; exact for integers", Kind::sum, Reduce::sum},
    Diagnostic{"mean", "The volume-weighted mean", Kind::mean, Reduce::sum},
    Diagnostic{"rms", "The volume-weighted root mean square", Kind::rms, Reduce::light},
    Diagnostic{"integral", "The integral over the volume", Kind::integral, Reduce::sum},
};

}  // namespace

const input::Vocabulary& vocabulary() {
  static const input::Vocabulary words = [] {
    input::Vocabulary all;
    for (const Statistic& row : statistics) all.statistics.push_back({row.name, row.help});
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
