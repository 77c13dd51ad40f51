#include "kernels/totals.hpp"

#include "kernels/math/reducing.hpp"

namespace fieldfold::kernels {

Totals no_totals(Type type) {
  return visit_type(type, []<class T>(T) { return empty_totals<T>(); });
}

Totals combine(const Totals& first, const Totals& second, Type type) {
  return visit_type(type, [&]<class T>(T) {
    const CombineTotals<T> add;
    return add(add(empty_totals<T>(), first), second);
  });
}

}  // namespace fieldfold::kernels
