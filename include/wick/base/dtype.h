// Element types, and ATen's rule for combining two of them.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "wick/base/text.h"

#pragma GCC visibility push(default)

namespace wick {

enum class DType : uint8_t {
  Bool,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Int8,
  Int16,
  Int32,
  Int64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
};
inline constexpr int dtype_count = static_cast<int>(DType::Complex128) + 1;

constexpr bool is_unsigned(DType t) { return t <= DType::UInt64; }
/// Integers, without bool.
constexpr bool is_integer(DType t) { return t >= DType::UInt8 && t <= DType::Int64; }
constexpr bool is_floating(DType t) { return t >= DType::Float16 && t <= DType::Float64; }
constexpr bool is_half(DType t) { return t == DType::Float16 || t == DType::BFloat16; }
constexpr bool is_complex(DType t) { return t >= DType::Complex64; }

/// The type that arithmetic on `t` is carried out in.
constexpr DType compute_type(DType t) { return is_half(t) ? DType::Float32 : t; }

/// The type of a complex number's parts; any other type is its own.
constexpr DType real_type(DType t) {
  if (!is_complex(t)) return t;
  return t == DType::Complex64 ? DType::Float32 : DType::Float64;
}

int64_t size_of(DType t);

/// The dtype of a C++ arithmetic type.
template <class T>
  requires std::is_arithmetic_v<T>
constexpr DType dtype_of() {
  if (std::is_same_v<T, bool>) return DType::Bool;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  const DType narrowest = std::is_signed_v<T> ? DType::Int8 : DType::UInt8;
  return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
}

/// PyTorch's name, such as "float32".
std::string to_string(DType t);
std::optional<DType> parse_dtype(std::string_view name);

/// 0 for bool, 1 for integers, 2 for floats and 3 for complex numbers.
int category(DType t);

/// The smallest type that holds both, as `torch.promote_types` gives it.
DType promote_types(DType a, DType b);

}  // namespace wick

template <>
struct fmt::formatter<wick::DType> : wick::TextFormatter {};

#pragma GCC visibility pop
