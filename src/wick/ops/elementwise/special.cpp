#include "wick/ops/special.h"

#include <numbers>
#include <numeric>

#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/runtime/host/arrays.h"
#include "wick/runtime/host/special_functions.h"

namespace wick {
namespace {

using std::numbers::inv_sqrtpi, std::numbers::pi, std::numbers::sqrt2;

constexpr Traits special_function = Elementwise | Promote | ToFloat;

/// Applies a function of numbers to each element of tensors that broadcast.
template <class T, class... Operands>
Tensor by_element(T (*function)(Operands...), const Tensors& given) {
  Tensors operands = broadcast_tensors(given);
  for (Tensor& x : operands) {
    check_real(x);
    x = cast_to(x, dtype_of<T>());
  }
  const auto step = [function](ir::HostCall& call) {
    const std::span results = elements_of<T>(call.result(0));
    const T* const first = static_cast<const T*>(call.inputs.front().data);
    const T* const second = static_cast<const T*>(call.inputs.back().data);
    share_out(std::ssize(results), 100, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        if constexpr (sizeof...(Operands) == 1) {
          results[i] = function(first[i]);
        } else {
          results[i] = function(first[i], second[i]);
        }
      }
    });
  };
  return cast_to(prim::host("special", operands, {{dtype_of<T>(), operands[0].sizes()}}, step)[0],
                 given.back().dtype());
}

template <double (*Function)(double)>
Tensor of_one(const Tensor& x) {
  return by_element(Function, {x});
}

template <double (*Function)(double, double)>
Tensor of_two(const Tensor& x, const Tensor& y) {
  return by_element(Function, {x, y});
}

/// In float32, erfinv(x) / x is a minimax fit in w = -log(1 - x^2) below 5, and in its root above.
/// The variables are those of Giles, "Approximating the erfinv function".
Tensor inverse_erf(const Tensor& x) {
  if (x.dtype() != DType::Float32) return of_one<special::erfinv>(x);
  constexpr auto centre_and_tail =
      std::to_array<std::pair<double, double>>({{2.853479e-08, -0.000204975314},
                                                {3.4372706e-07, 0.0001043111},
                                                {-3.52885955e-06, 0.0013558919},
                                                {-4.39678125e-06, -0.00367700207},
                                                {0.000218602194, 0.0057364754},
                                                {-0.00125370752, -0.00762141417},
                                                {-0.00417770774, 0.00943935585},
                                                {0.246640726, 1.00167403},
                                                {1.50140942, 2.83297691}});
  const Tensor w = -log((1 - x) * (1 + x));
  const Tensor t = where(w < 5, w - 2.5, sqrt(w) - 3);
  Tensor sum = constant(0, x.dtype());
  for (const auto& [centre, tail] : centre_and_tail)
    sum = prim::map(ScalarOp::Fma, {sum, t, where(w < 5, centre, tail)});
  return x * where(isinf(w), infinity, sum);
}

Tensor scaled_i1(const Tensor& x);

Tensor scaled_i0(const Tensor& x) {
  return with_slope(of_one<special::bessel_i0e>(x), x,
                    [](const Tensor& t, const Tensor& y) { return scaled_i1(t) - sign(t) * y; });
}

Tensor scaled_i1(const Tensor& x) {
  return with_slope(of_one<special::bessel_i1e>(x), x, [](const Tensor& t, const Tensor& y) {
    return where(t == 0, 0.5, scaled_i0(t) - y * (sign(t) + 1 / t));
  });
}

template <Tensor (*Scaled)(const Tensor&), int Sign>
Tensor unscaled(const Tensor& x) {
  return Scaled(x) * exp(Sign * abs(x));
}

Tensor polygamma_of(int64_t order, const Tensor& x) {
  Tensor y;
  if (order == 1) {
    // Reflection takes one step, where the series would take one for each unit below zero.
    const Tensor is_reflected = x < 0.5;
    y = of_two<special::polygamma>(1, where(is_reflected, 1 - x, x));
    y = where(is_reflected, square(pi / sin(pi * x)) - y, y);
  } else {
    y = order == 0 ? of_one<special::digamma>(x) : of_two<special::polygamma>(order, x);
  }
  return with_gradient(
      y, {x}, [order](const Backward& b) { return b.gradient * polygamma_of(order + 1, b[0]); });
}

/// As in ATen, it has a gradient only in its second operand: `slope(first, second)`.
template <double (*Function)(double, double), Tensor (*Slope)(const Tensor&, const Tensor&),
          int Sign = 1>
Tensor of_order(const Tensor& order, const Tensor& x) {
  return with_gradient(of_two<Function>(order, x), {order, x}, [](const Backward& b) {
    check<UnsupportedError>(b.which == 1, "has no gradient in its first operand");
    return b.gradient * (Sign * Slope(b[0], b[1]));
  });
}

Tensor gamma_density(const Tensor& a, const Tensor& x) {
  return exp((a - 1) * log(x) - x - lgamma(a));
}
Tensor zeta_slope(const Tensor& s, const Tensor& q) { return -s * special_zeta(s + 1, q); }

UnaryOp of_x(std::string_view name, UnaryOp::Definition definition) {
  return {{fmt::format("special_{}(Tensor x) -> Tensor", name)}, special_function, definition};
}

UnaryOp of_self(std::string_view name, UnaryOp::Definition definition) {
  return {{fmt::format("special_{}(Tensor self) -> Tensor", name)}, special_function, definition};
}

BinaryOp of_self_and_other(std::string_view name, BinaryOp::Definition definition) {
  return {{fmt::format("special_{}(Tensor self, Tensor other) -> Tensor", name),
           fmt::format("special_{}.self_scalar(Scalar self, Tensor other) -> Tensor", name),
           fmt::format("special_{}.other_scalar(Tensor self, Scalar other) -> Tensor", name)},
          special_function | RoundNumbers,
          definition};
}

const std::array functions{
    of_x("airy_ai", of_one<special::airy_ai>),
    of_self("bessel_j0", of_one<special::bessel_j0>),
    of_self("bessel_j1", of_one<special::bessel_j1>),
    of_self("bessel_y0", of_one<special::bessel_y0>),
    of_self("bessel_y1", of_one<special::bessel_y1>),
    of_self("i1", unscaled<scaled_i1, 1>),
    of_self("i1e", scaled_i1),
    of_self("modified_bessel_k0", unscaled<of_one<special::bessel_k0e>, -1>),
    of_self("modified_bessel_k1", unscaled<of_one<special::bessel_k1e>, -1>),
    of_x("scaled_modified_bessel_k0", of_one<special::bessel_k0e>),
    of_x("scaled_modified_bessel_k1", of_one<special::bessel_k1e>),
    of_x("spherical_bessel_j0",
         [](const Tensor& x) { return where(x == 0, 1, where(isinf(x), 0, sin(x) / x)); }),
    of_self("entr", [](const Tensor& x) { return where(x < 0, -infinity, -xlogy(x, x)); })};

const BinaryOp special_xlogy =
    of_self_and_other("xlogy", [](const Tensor& x, const Tensor& y) { return xlogy(x, y); });
const BinaryOp special_xlog1py = of_self_and_other("xlog1py", [](const Tensor& x, const Tensor& y) {
  return where((x == 0) & ~isnan(y), 0, x * log1p(y));
});

const Op polygamma{"polygamma(int n, Tensor self) -> Tensor", special_function,
                   [](int64_t order, const Tensor& x) {
                     check(order >= 0, "expected an order of at least 0, but got {}", order);
                     return polygamma_of(order, x);
                   }};

const Op polygamma_in_place{
    "polygamma_(Tensor(a!) self, int n) -> Tensor(a!)", Mutates | PerElement,
    [](const Tensor& x, int64_t order) { return store_result(x, polygamma(order, x)); }};

const Op mvlgamma{
    "mvlgamma(Tensor self, int p) -> Tensor", Promote | ToFloat | InPlace | CastOut | PerElement,
    [](const Tensor& x, int64_t p) {
      check(p > 0, "expected p to be at least 1, but got {}", p);
      const Tensor terms =
          lgamma(unsqueeze(x, -1) - 0.5 * cast_to(positions_along({p}, 0), x.dtype()));
      const auto order = static_cast<double>(p);
      return sum(terms, Ints{-1}) + order * (order - 1) * std::log(pi) / 4;
    }};

// Orthogonal polynomials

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
double chebyshev_by_angle(Family family, double x, double n) {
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

template <Family Of, bool Shifted = false>
BinaryOp polynomials(std::string_view name) {
  return {{fmt::format("special_{}(Tensor x, Tensor n) -> Tensor", name),
           fmt::format("special_{}.x_scalar(Scalar x, Tensor n) -> Tensor", name),
           fmt::format("special_{}.n_scalar(Tensor x, Scalar n) -> Tensor", name)},
          special_function,
          [](const Tensor& x, const Tensor& n) {
            const Tensors operands{Shifted ? 2 * x - 1 : x, n};
            return x.dtype() == DType::Float32 ? by_element(polynomial_in_float<Of>, operands)
                                               : by_element(polynomial<Of, double>, operands);
          }};
}

const std::array polynomial_families{
    polynomials<Family::ChebyshevT>("chebyshev_polynomial_t"),
    polynomials<Family::ChebyshevU>("chebyshev_polynomial_u"),
    polynomials<Family::ChebyshevV>("chebyshev_polynomial_v"),
    polynomials<Family::ChebyshevW>("chebyshev_polynomial_w"),
    polynomials<Family::ChebyshevT, true>("shifted_chebyshev_polynomial_t"),
    polynomials<Family::ChebyshevU, true>("shifted_chebyshev_polynomial_u"),
    polynomials<Family::ChebyshevV, true>("shifted_chebyshev_polynomial_v"),
    polynomials<Family::ChebyshevW, true>("shifted_chebyshev_polynomial_w"),
    polynomials<Family::Hermite>("hermite_polynomial_h"),
    polynomials<Family::ScaledHermite>("hermite_polynomial_he"),
    polynomials<Family::Laguerre>("laguerre_polynomial_l"),
    polynomials<Family::Legendre>("legendre_polynomial_p")};

int64_t common_divisor(int64_t a, int64_t b) {
  const auto magnitude = [](int64_t x) { return x < 0 ? -static_cast<uint64_t>(x) : x; };
  return static_cast<int64_t>(std::gcd(magnitude(a), magnitude(b)));
}

}  // namespace

const UnaryOp digamma{"digamma(Tensor self) -> Tensor", FloatPointwise,
                      [](const Tensor& x) { return polygamma_of(0, x); }};
const UnaryOp erfinv{"erfinv(Tensor self) -> Tensor", FloatPointwise, [](const Tensor& x) {
                       return with_slope(inverse_erf(x), x, [](const Tensor&, const Tensor& y) {
                         return exp(y * y) * (0.5 / inv_sqrtpi);
                       });
                     }};
const UnaryOp i0{"i0(Tensor self) -> Tensor", FloatPointwise, unscaled<scaled_i0, 1>};
const UnaryOp special_i0e = of_self("i0e", scaled_i0);
const UnaryOp special_erfcx = of_self("erfcx", [](const Tensor& x) {
  return with_slope(of_one<special::erfcx>(x), x,
                    [](const Tensor& t, const Tensor& y) { return 2 * (t * y - inv_sqrtpi); });
});
const UnaryOp special_ndtri = of_self("ndtri", [](const Tensor& x) {
  return with_slope(of_one<special::ndtri>(x), x, [](const Tensor&, const Tensor& y) {
    return exp(0.5 * y * y) * (sqrt2 / inv_sqrtpi);
  });
});
const UnaryOp special_ndtr =
    of_self("ndtr", [](const Tensor& x) { return 0.5 * erfc(x / -sqrt2); });

const UnaryOp special_log_ndtr = of_self("log_ndtr", [](const Tensor& x) {
  const Tensor t = x / sqrt2;
  return where(x < -1, log(0.5 * special_erfcx(-t)) - t * t, log1p(-0.5 * erfc(t)));
});

const BinaryOp igamma{"igamma(Tensor self, Tensor other) -> Tensor", FloatPointwise,
                      of_order<special::gamma_p, gamma_density>};
const BinaryOp igammac{"igammac(Tensor self, Tensor other) -> Tensor", FloatPointwise,
                       of_order<special::gamma_q, gamma_density, -1>};
const BinaryOp special_zeta = of_self_and_other("zeta", of_order<special::zeta, zeta_slope>);

const BinaryOp gcd{"gcd(Tensor self, Tensor other) -> Tensor", Pointwise,
                   [](const Tensor& x, const Tensor& y) {
                     check(is_integer(x.dtype()), "expected integers, but got {}", x.dtype());
                     return by_element(common_divisor, {x, y});
                   }};

const BinaryOp lcm{"lcm(Tensor self, Tensor other) -> Tensor", Pointwise,
                   [](const Tensor& x, const Tensor& y) {
                     const Tensor divisor = gcd(x, y);
                     return abs(binary<ScalarOp::Div>(x, where(divisor == 0, 1, divisor)) * y);
                   }};

}  // namespace wick
