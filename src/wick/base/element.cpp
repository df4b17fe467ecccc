#include "wick/base/element.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "wick/base/error.h"

namespace wick {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

uint64_t to_bfloat16(float value) {
  if (std::isnan(value)) return 0x7fc0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

uint64_t to_float16(float value) {
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::abs(value);
  if (std::isnan(value)) return sign | 0x7e00;
  if (magnitude >= 65520.0F) return sign | 0x7c00;
  // Subnormals share the least normal exponent; a significand that rounds up carries into it.
  const int exponent = magnitude < 0x1p-14F ? -14 : std::ilogb(magnitude);
  const auto significand = static_cast<uint64_t>(std::rint(std::ldexp(magnitude, 10 - exponent)));
  return sign | ((static_cast<uint64_t>(exponent + 14) << 10) + significand);
}

double from_float16(uint64_t bits) {
  const int exponent = static_cast<int>((bits >> 10) & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double magnitude = std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0) magnitude = std::ldexp(fraction, -24);
  if (exponent == 31) magnitude = fraction == 0 ? infinity : std::nan("");
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace

Element Element::from_bits(uint64_t bits, DType dtype) {
  invariant(!is_complex(dtype), "an element is real");
  Element element;
  element.bits_ = bits & (~uint64_t{0} >> (64 - 8 * size_of(dtype)));
  element.dtype_ = dtype;
  return element;
}

Element Element::from_int(int64_t value, DType dtype) {
  if (dtype == DType::Bool) return from_bits(value != 0 ? 1 : 0, dtype);
  if (is_integer(dtype)) return from_bits(static_cast<uint64_t>(value), dtype);
  if (dtype == DType::Float64) return from_double(static_cast<double>(value), dtype);
  return from_double(static_cast<float>(value), dtype);
}

Element Element::from_double(double value, DType dtype) {
  const auto narrow = static_cast<float>(value);
  switch (dtype) {
    case DType::Bool: return from_bits(value != 0 ? 1 : 0, dtype);
    case DType::Float16: return from_bits(to_float16(narrow), dtype);
    case DType::BFloat16: return from_bits(to_bfloat16(narrow), dtype);
    case DType::Float32: return from_bits(std::bit_cast<uint32_t>(narrow), dtype);
    case DType::Float64: return from_bits(std::bit_cast<uint64_t>(value), dtype);
    default: break;
  }
  if (dtype == DType::UInt64 && value >= 0x1p63 && value < 0x1p64) {
    return from_bits(static_cast<uint64_t>(value), dtype);
  }
  const bool fits = std::abs(value) < 0x1p63;
  return from_int(fits ? static_cast<int64_t>(value) : std::numeric_limits<int64_t>::min(), dtype);
}

Element Element::load(const void* array, int64_t index, DType dtype) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char*>(array) + index * size_of(dtype), size_of(dtype));
  return from_bits(dtype == DType::Bool && bits != 0 ? 1 : bits, dtype);
}

void Element::store(void* array, int64_t index) const {
  std::memcpy(static_cast<char*>(array) + index * size_of(dtype_), &bits_, size_of(dtype_));
}

Element Element::lowest(DType dtype) {
  if (is_floating(dtype)) return from_double(-infinity, dtype);
  return from_bits(is_unsigned(dtype) ? 0 : uint64_t{1} << (8 * size_of(dtype) - 1), dtype);
}

Element Element::highest(DType dtype) {
  if (is_floating(dtype)) return from_double(infinity, dtype);
  return from_bits(dtype == DType::Bool ? 1 : ~lowest(dtype).bits_, dtype);
}

int64_t Element::to_int() const {
  if (is_floating(dtype_)) return to(DType::Int64).to_int();
  const int64_t unused = is_unsigned(dtype_) ? 0 : 64 - 8 * size_of(dtype_);
  return static_cast<int64_t>(bits_ << unused) >> unused;
}

double Element::to_double() const {
  switch (dtype_) {
    case DType::Float16: return from_float16(bits_);
    case DType::BFloat16: return std::bit_cast<float>(static_cast<uint32_t>(bits_ << 16));
    case DType::Float32: return std::bit_cast<float>(static_cast<uint32_t>(bits_));
    case DType::Float64: return std::bit_cast<double>(bits_);
    case DType::UInt64: return static_cast<double>(bits_);
    default: return static_cast<double>(to_int());
  }
}

Element Element::to(DType dtype) const {
  if (dtype == dtype_) return *this;
  const bool via_double = is_floating(dtype_) || (dtype_ == DType::UInt64 && is_floating(dtype));
  return via_double ? from_double(to_double(), dtype) : from_int(to_int(), dtype);
}

std::string to_string(const Element& element) {
  const DType dtype = element.dtype();
  if (dtype == DType::Bool) return element.bits() != 0 ? "true" : "false";
  if (dtype == DType::Float64) return fmt::format("{}", element.to_double());
  if (is_floating(dtype)) return fmt::format("{}", static_cast<float>(element.to_double()));
  return is_unsigned(dtype) ? std::to_string(element.bits()) : std::to_string(element.to_int());
}

}  // namespace wick
