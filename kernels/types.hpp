// The number types of fields.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fieldfold::kernels {

/// The types are in the order of the C interface.
enum class Type : std::int32_t { float64, float32, int32, int64 };

constexpr std::size_t size_of(Type type) { return type == Type::float32 || type == Type::int32 ? 4 : 8; }
constexpr bool is_integer(Type type) { return type == Type::int32 || type == Type::int64; }

/// A value of any type: `integer` for the integer types, else `real`.
union Number {
  double real;
  std::int64_t integer;
};

/// Sums of integers are exact in this type. Messages and checkpoints hold it as two halves.
__extension__ using Int128 = __int128;

constexpr Int128 join_halves(std::int64_t high, std::uint64_t low) { return Int128{high} * (Int128{1} << 64) + low; }
constexpr std::int64_t high_half(Int128 whole) { return static_cast<std::int64_t>(whole >> 64); }
constexpr std::uint64_t low_half(Int128 whole) { return static_cast<std::uint64_t>(whole); }

/// Every buffer and every plane begins at a multiple of this many bytes.
inline constexpr std::size_t alignment = 256;

/// The distance between two planes of `count` values.
constexpr std::int64_t padded(std::int64_t count) { return (count + 63) / 64 * 64; }

}  // namespace fieldfold::kernels
