// The classical orthogonal polynomials, of one number.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

namespace wick::special {

enum class Family : uint8_t {
  ChebyshevT,
  ChebyshevU,
  ChebyshevV,
  ChebyshevW,
  Hermite,
  ScaledHermite,
  Laguerre,
  Legendre
};

/// The polynomial of degree `k + 1`, from those of degrees `k` and `k - 1`.
template <class T>
T next_polynomial(Family family, T k, T x, T current, T previous) {
  switch (family) {
    case Family::Hermite: return 2 * (x * current - k * previous);
    case Family::ScaledHermite: return x * current - k * previous;
    case Family::Laguerre: return ((2 * k + 1 - x) * current - k * previous) / (k + 1);
    case Family::Legendre: return ((2 * k + 1) * x * current - k * previous) / (k + 1);
    default: return 2 * x * current - previous;
  }
}

/// Inside (-1, 1) and at its ends, Chebyshev's polynomials need no steps.
inline double chebyshev_by_angle(Family family, double x, double n) {
  const double parity = std::fmod(n, 2) == 0 ? 1 : -1;
  if (x < 0 && family <= Family::ChebyshevU) return parity * chebyshev_by_angle(family, -x, n);
  if (x < 0)
    return parity *
           chebyshev_by_angle(
               family == Family::ChebyshevV ? Family::ChebyshevW : Family::ChebyshevV, -x, n);
  const double angle = std::acos(x);
  const auto sine_ratio = [&](double a, double b) {
    return x == 1 ? a / b : std::sin(a * angle) / std::sin(b * angle);
  };
  switch (family) {
    case Family::ChebyshevT: return std::cos(n * angle);
    case Family::ChebyshevU: return sine_ratio(n + 1, 1);
    case Family::ChebyshevV: return std::cos((n + 0.5) * angle) / std::cos(0.5 * angle);
    default: return sine_ratio(n + 0.5, 0.5);
  }
}

template <Family Of, class T>
T polynomial(T x, T degree) {
  if (!(degree > -1 && degree < T{0x1p63})) return 0;
  const auto n = static_cast<int64_t>(degree);
  if (Of <= Family::ChebyshevW && n > 8 && std::abs(x) <= 1)
    return static_cast<T>(chebyshev_by_angle(Of, x, static_cast<double>(n)));
  // What degree -1 would be, for the recurrence to give degree 1.
  constexpr std::array<T, 4> before_chebyshev{0, 0, 1, -1};
  T previous = Of == Family::ChebyshevT ? x : before_chebyshev[static_cast<size_t>(Of) % 4];
  T current = 1;
  for (int64_t k = 0; k < n && !std::isnan(current); ++k)
    previous =
        std::exchange(current, next_polynomial<T>(Of, static_cast<T>(k), x, current, previous));
  return current;
}

/// The terms of Hermite's recurrence are far larger than the values near a root, so float32 runs
/// in double. Where it overflows, it still does as ATen's does.
template <Family Of>
float polynomial_in_float(float x, float degree) {
  const float narrow = polynomial<Of>(x, degree);
  const bool cancels = Of == Family::Hermite || Of == Family::ScaledHermite;
  return cancels && std::isfinite(narrow) ? static_cast<float>(polynomial<Of, double>(x, degree))
                                          : narrow;
}

}  // namespace wick::special
