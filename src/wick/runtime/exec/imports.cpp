#include "wick/runtime/exec/imports.h"

#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "wick/base/excerpt.h"

namespace wick::runtime {
namespace {

template <class Double, class Float>
struct Import {
  std::string_view name;
  Double* of_doubles;
  Float* of_floats;
};
using OfOne = Import<double(double), float(float)>;
using OfTwo = Import<double(double, double), float(float, float)>;

// The C library's own `lgamma` writes a global, for which threads would fight.
template <class T, T (*Function)(T, int*)>
T without_sign(T x) {
  int sign = 0;
  return Function(x, &sign);
}

// clang-format off
constexpr auto of_one = std::to_array<OfOne>({
    {"acos", acos, acosf}, {"acosh", acosh, acoshf}, {"asin", asin, asinf},
    {"asinh", asinh, asinhf}, {"atan", atan, atanf}, {"atanh", atanh, atanhf},
    {"ceil", ceil, ceilf}, {"cos", cos, cosf}, {"cosh", cosh, coshf},
    {"erf", erf, erff}, {"erfc", erfc, erfcf}, {"exp", exp, expf},
    {"exp2", exp2, exp2f}, {"expm1", expm1, expm1f}, {"floor", floor, floorf},
    {"log", log, logf}, {"log10", log10, log10f}, {"log1p", log1p, log1pf},
    {"log2", log2, log2f}, {"sin", sin, sinf}, {"sinh", sinh, sinhf},
    {"tan", tan, tanf}, {"tanh", tanh, tanhf}, {"trunc", trunc, truncf},
    {"roundeven", nearbyint, nearbyintf},
    {"lgamma", without_sign<double, lgamma_r>, without_sign<float, lgammaf_r>}});

constexpr auto of_two = std::to_array<OfTwo>({
    {"atan2", atan2, atan2f}, {"fmod", fmod, fmodf}, {"hypot", hypot, hypotf},
    {"nextafter", nextafter, nextafterf}, {"pow", pow, powf}});
// clang-format on

std::optional<uintptr_t> find_in(const auto& table, std::string_view wanted) {
  for (const auto& [name, of_doubles, of_floats] : table) {
    if (wanted == name) return reinterpret_cast<uintptr_t>(of_doubles);
    if (wanted.ends_with('f') && wanted.substr(0, wanted.size() - 1) == name)
      return reinterpret_cast<uintptr_t>(of_floats);
  }
  return std::nullopt;
}

}  // namespace

uintptr_t address_of_import(std::string_view name) {
  if (const auto address = find_in(of_one, name)) return *address;
  if (const auto address = find_in(of_two, name)) return *address;
  fail<UnsupportedError>("a kernel calls {}, which is not among the imports", excerpt(name));
}

}  // namespace wick::runtime
