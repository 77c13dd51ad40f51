// A sum whose bits do not depend on the order of its terms.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace fieldfold::plugin {

/// Each term is cut into 64-bit digits on one fixed scale. Only the two digits at the top of the largest term are added
/// up, as integers and without carries, so a term loses the same bits whenever it comes: those below 2^-64 of the
/// largest.
class ReproducibleSum {
 public:
  void add(double term) {
    if (!std::isfinite(term)) {
      overflow_ += term;
      return;
    }
    const auto bits = std::bit_cast<std::uint64_t>(term);
    const int exponent = static_cast<int>(bits >> 52 & 0x7ff);
    const std::uint64_t fraction = bits & ((std::uint64_t{1} << 52) - 1);
    const __uint128_t wide = __uint128_t{exponent == 0 ? fraction << 1 : fraction | std::uint64_t{1} << 52}
                             << exponent % 64;
    const int sign = term < 0 ? -1 : 1;
    if (wide >> 64 != 0) add_digit(exponent / 64 + 1, sign * static_cast<__int128_t>(wide >> 64));
    add_digit(exponent / 64, sign * static_cast<__int128_t>(static_cast<std::uint64_t>(wide)));
  }

  void add(const ReproducibleSum& other) {
    add_digit(other.top_, other.high_);
    add_digit(other.top_ - 1, other.low_);
    overflow_ += other.overflow_;
  }

  [[nodiscard]] double value() const {
    constexpr __int128_t base = __int128_t{1} << 64;
    constexpr int bias = 1075;
    const __int128_t high = high_ + low_ / base;
    const double digits = std::ldexp(static_cast<double>(high), 64) + static_cast<double>(low_ % base);
    return std::ldexp(digits, 64 * (top_ - 1) - bias) + overflow_;
  }

 private:
  void add_digit(int place, __int128_t digit) {
    if (place > top_) {
      low_ = place == top_ + 1 ? high_ : 0;
      high_ = 0;
      top_ = place;
    }
    if (place == top_) high_ += digit;
    if (place == top_ - 1) low_ += digit;
  }

  __int128_t high_ = 0;
  __int128_t low_ = 0;
  double overflow_ = 0;
  int top_ = 0;
};

}  // namespace fieldfold::plugin
