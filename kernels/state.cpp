#include "kernels/state.hpp"

#include <algorithm>

#include "kernels/math/rules.hpp"

namespace fieldfold::kernels {
namespace {

std::size_t sums_bytes(Rule rule, std::int64_t count) {
  return plane_count(rule.sums) * padded(count) * sizeof(double);
}

std::size_t extrema_bytes(Rule rule, Type type, std::int64_t count) {
  return rule.extrema ? 2 * padded(count) * size_of(type) : 0;
}

std::size_t weights_bytes(std::int64_t count) { return padded(count) * sizeof(double); }

}  // namespace

int input_count(Sums sums) {
  return visit_rule(sums, []<class R>(R) { return R::inputs; });
}

int mean_count(Sums sums) {
  return visit_rule(sums, []<class R>(R) { return R::means; });
}

int plane_count(Sums sums) {
  return visit_rule(sums, []<class R>(R) { return R::planes; });
}

std::size_t state_bytes(Rule rule, Type type, std::int64_t count) {
  return sums_bytes(rule, count) + extrema_bytes(rule, type, count) + weights_bytes(count) + alignment;
}

State lay_out_state(Rule rule, Type type, std::int64_t count, std::byte* memory) {
  std::byte* const extrema = memory + sums_bytes(rule, count);
  std::byte* const weights = extrema + extrema_bytes(rule, type, count);
  return {.rule = rule,
          .type = type,
          .count = count,
          .sums = reinterpret_cast<double*>(memory),
          .extrema = rule.extrema ? extrema : nullptr,
          .weights = reinterpret_cast<double*>(weights),
          .irregular = reinterpret_cast<std::int32_t*>(weights + weights_bytes(count))};
}

void recentre(Sums sums, std::span<double> cell, double weight, std::span<const double> centre) {
  visit_rule(sums, [&]<class R>(R) {
    typename R::Cell moved;
    typename R::Signals to;
    std::copy_n(cell.begin(), R::planes, moved.begin());
    std::copy_n(centre.begin(), R::means, to.begin());
    R::recentre(moved, weight, to);
    std::ranges::copy(moved, cell.begin());
  });
}

}  // namespace fieldfold::kernels
