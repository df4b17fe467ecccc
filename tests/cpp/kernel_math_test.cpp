// The generated functions against the C library in double precision.
#include <bit>
#include <cmath>

#include "support.h"
#include "wick/ir/philox.h"

namespace wick::testing {
namespace {

/// Floats spread evenly over all bit patterns, with the special ones.
Tensor all_kinds_of_float() {
  constexpr uint32_t step = 4099;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> values{0.0F, -0.0F, 1.0F, infinity, -infinity};
  for (uint64_t bits = 0; bits >> 32 == 0; bits += step)
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  return Tensor::copy_of(values.data(), DType::Float32, {std::ssize(values)});
}

double worst_error_in_ulps(const UnaryOp& function, double (*reference)(double)) {
  const Tensor x = all_kinds_of_float();
  const Tensor y = function(x);
  const std::span<const float> inputs = x.elements<const float>();
  const std::span<const float> outputs = y.elements<const float>();
  double worst = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double exact = reference(inputs[i]);
    const auto rounded = static_cast<float>(exact);
    if (std::isnan(exact) && std::isnan(outputs[i])) continue;
    if (std::isnan(exact) || std::isnan(outputs[i]) ||
        std::signbit(rounded) != std::signbit(outputs[i]))
      return INFINITY;
    if (rounded == outputs[i]) continue;
    const double ulp = std::ldexp(1.0, std::clamp(std::ilogb(rounded), -126, 127) - 23);
    worst = std::max(worst, std::abs(outputs[i] - exact) / ulp);
  }
  return worst;
}

TEST(KernelMath, StaysWithinItsBounds) {
  EXPECT_LE(worst_error_in_ulps(exp, std::exp), 1.5);
  EXPECT_LE(worst_error_in_ulps(expm1, std::expm1), 2);
  EXPECT_LE(worst_error_in_ulps(log, std::log), 1.5);
  EXPECT_LE(worst_error_in_ulps(tanh, std::tanh), 3);
  EXPECT_LE(worst_error_in_ulps(erf, std::erf), 1.5);
  EXPECT_LE(worst_error_in_ulps(sin, std::sin), 2);
  EXPECT_LE(worst_error_in_ulps(cos, std::cos), 2);
}

TEST(KernelMath, GeluIsAccurateBesideItsInput) {
  const Tensor x = all_kinds_of_float();
  const Tensor y = gelu(x);
  for (size_t i = 0; const double input : x.elements<const float>()) {
    const double exact = input * std::erfc(-input / std::sqrt(2.0)) / 2;
    const double got = y.elements<const float>()[i++];
    const double allowed = 0x1.8p-23 * std::min(std::abs(input), std::max(input, 1.0)) + 0x1p-149;
    ASSERT_TRUE(got == exact || std::abs(got - exact) <= allowed ||
                (std::isnan(got) && std::isnan(exact)))
        << input << " gives " << got;
  }
}

TEST(KernelMath, RoundsToHalfTypesAsTheScalarCodeDoes) {
  const Tensor x = all_kinds_of_float();
  for (const DType half : {DType::Float16, DType::BFloat16}) {
    Elements expected = elements_of(x);
    for (Element& element : expected) element = element.to(half);
    EXPECT_TRUE(agree(elements_of(to(to(x, half), DType::Float32)), expected));
  }
}

TEST(KernelMath, PhiloxGivesThePublishedValues) {
  const auto plain = [](uint64_t constant) { return constant; };
  EXPECT_EQ(ir::philox::generate<uint64_t>(0, 0, 0, plain), 0xe169c58d6627e8d5);
  EXPECT_EQ(ir::philox::generate<uint64_t>(~0ULL, ~0ULL, ~0ULL, plain), 0x41c83b0e408f276d);
}

}  // namespace
}  // namespace wick::testing
