#include "wick/base/dtype.h"

#include <algorithm>
#include <array>

#include "wick/base/error.h"

namespace wick {
namespace {

struct Facts {
  std::string_view name;
  int64_t size;
};

constexpr std::array<Facts, dtype_count> facts{{{"bool", 1},
                                                {"uint8", 1},
                                                {"uint16", 2},
                                                {"uint32", 4},
                                                {"uint64", 8},
                                                {"int8", 1},
                                                {"int16", 2},
                                                {"int32", 4},
                                                {"int64", 8},
                                                {"float16", 2},
                                                {"bfloat16", 2},
                                                {"float32", 4},
                                                {"float64", 8},
                                                {"complex64", 8},
                                                {"complex128", 16}}};

}  // namespace

int64_t size_of(DType t) { return facts[static_cast<size_t>(t)].size; }

std::string to_string(DType t) { return std::string(facts[static_cast<size_t>(t)].name); }

std::optional<DType> parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(facts, name, &Facts::name);
  if (found == facts.end()) return std::nullopt;
  return static_cast<DType>(found - facts.begin());
}

int category(DType t) {
  if (is_complex(t)) return 3;
  if (is_floating(t)) return 2;
  return is_integer(t) ? 1 : 0;
}

DType promote_types(DType a, DType b) {
  if (a > b) std::swap(a, b);
  if (a == b) return a;
  if (a == DType::Float64 && b == DType::Complex64) return DType::Complex128;
  if (is_half(a) && is_half(b)) return DType::Float32;
  const auto is_wide_unsigned = [](DType t) { return is_unsigned(t) && size_of(t) > 1; };
  check(is_floating(b) || !(is_wide_unsigned(a) || is_wide_unsigned(b)),
        "{} and {} have no common type", a, b);
  if (a == DType::UInt8 && b == DType::Int8) return DType::Int16;
  return b;
}

}  // namespace wick
