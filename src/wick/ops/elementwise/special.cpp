#include "wick/ops/special.h"

#include <numbers>

#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

using std::numbers::inv_sqrtpi, std::numbers::pi, std::numbers::sqrt2;

constexpr Traits special_function = Elementwise | Promote | ToFloat;

/// Applies a host routine, in this dtype, to each element of tensors that broadcast.
Tensor by_element(const std::string& routine, DType dtype, const Tensors& given) {
  Tensors operands = broadcast_tensors(given);
  for (Tensor& x : operands) {
    check_real(x);
    x = cast_to(x, dtype);
  }
  return cast_to(prim::host({routine}, operands, {{dtype, operands[0].sizes()}})[0],
                 given.back().dtype());
}

/// A routine's name as a template's argument, since a definition captures nothing.
template <size_t Length>
struct Name {
  constexpr Name(const char (&letters)[Length]) { std::ranges::copy(letters, text); }
  char text[Length]{};
};

template <Name Routine>
Tensor of_one(const Tensor& x) {
  return by_element(Routine.text, DType::Float64, {x});
}

template <Name Routine>
Tensor of_two(const Tensor& x, const Tensor& y) {
  return by_element(Routine.text, DType::Float64, {x, y});
}

/// In float32, erfinv(x) / x is a minimax fit in w = -log(1 - x^2) below 5, and in its root above.
/// The variables are those of Giles, "Approximating the erfinv function".
Tensor inverse_erf(const Tensor& x) {
  if (x.dtype() != DType::Float32) return of_one<"erfinv">(x);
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
  return with_slope(of_one<"bessel_i0e">(x), x,
                    [](const Tensor& t, const Tensor& y) { return scaled_i1(t) - sign(t) * y; });
}

Tensor scaled_i1(const Tensor& x) {
  return with_slope(of_one<"bessel_i1e">(x), x, [](const Tensor& t, const Tensor& y) {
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
    y = of_two<"polygamma">(1, where(is_reflected, 1 - x, x));
    y = where(is_reflected, square(pi / sin(pi * x)) - y, y);
  } else {
    y = order == 0 ? of_one<"digamma">(x) : of_two<"polygamma">(order, x);
  }
  return with_gradient(
      y, {x}, [order](const Backward& b) { return b.gradient * polygamma_of(order + 1, b[0]); });
}

/// As in ATen, it has a gradient only in its second operand: `slope(first, second)`.
template <Name Routine, Tensor (*Slope)(const Tensor&, const Tensor&), int Sign = 1>
Tensor of_order(const Tensor& order, const Tensor& x) {
  return with_gradient(of_two<Routine>(order, x), {order, x}, [](const Backward& b) {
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
    of_x("airy_ai", of_one<"airy_ai">),
    of_self("bessel_j0", of_one<"bessel_j0">),
    of_self("bessel_j1", of_one<"bessel_j1">),
    of_self("bessel_y0", of_one<"bessel_y0">),
    of_self("bessel_y1", of_one<"bessel_y1">),
    of_self("i1", unscaled<scaled_i1, 1>),
    of_self("i1e", scaled_i1),
    of_self("modified_bessel_k0", unscaled<of_one<"bessel_k0e">, -1>),
    of_self("modified_bessel_k1", unscaled<of_one<"bessel_k1e">, -1>),
    of_x("scaled_modified_bessel_k0", of_one<"bessel_k0e">),
    of_x("scaled_modified_bessel_k1", of_one<"bessel_k1e">),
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

template <Name Routine, bool Shifted = false>
BinaryOp polynomials() {
  const std::string name = std::string(Shifted ? "shifted_" : "") + Routine.text;
  return {{fmt::format("special_{}(Tensor x, Tensor n) -> Tensor", name),
           fmt::format("special_{}.x_scalar(Scalar x, Tensor n) -> Tensor", name),
           fmt::format("special_{}.n_scalar(Tensor x, Scalar n) -> Tensor", name)},
          special_function,
          [](const Tensor& x, const Tensor& n) {
            const DType dtype = x.dtype() == DType::Float32 ? x.dtype() : DType::Float64;
            return by_element(Routine.text, dtype, {Shifted ? 2 * x - 1 : x, n});
          }};
}

const std::array polynomial_families{
    polynomials<"chebyshev_polynomial_t">(),       polynomials<"chebyshev_polynomial_u">(),
    polynomials<"chebyshev_polynomial_v">(),       polynomials<"chebyshev_polynomial_w">(),
    polynomials<"chebyshev_polynomial_t", true>(), polynomials<"chebyshev_polynomial_u", true>(),
    polynomials<"chebyshev_polynomial_v", true>(), polynomials<"chebyshev_polynomial_w", true>(),
    polynomials<"hermite_polynomial_h">(),         polynomials<"hermite_polynomial_he">(),
    polynomials<"laguerre_polynomial_l">(),        polynomials<"legendre_polynomial_p">()};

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
  return with_slope(of_one<"erfcx">(x), x,
                    [](const Tensor& t, const Tensor& y) { return 2 * (t * y - inv_sqrtpi); });
});
const UnaryOp special_ndtri = of_self("ndtri", [](const Tensor& x) {
  return with_slope(of_one<"ndtri">(x), x, [](const Tensor&, const Tensor& y) {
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
                      of_order<"gamma_p", gamma_density>};
const BinaryOp igammac{"igammac(Tensor self, Tensor other) -> Tensor", FloatPointwise,
                       of_order<"gamma_q", gamma_density, -1>};
const BinaryOp special_zeta = of_self_and_other("zeta", of_order<"zeta", zeta_slope>);

const BinaryOp gcd{"gcd(Tensor self, Tensor other) -> Tensor", Pointwise,
                   [](const Tensor& x, const Tensor& y) {
                     check(is_integer(x.dtype()), "expected integers, but got {}", x.dtype());
                     return by_element("gcd", DType::Int64, {x, y});
                   }};

const BinaryOp lcm{"lcm(Tensor self, Tensor other) -> Tensor", Pointwise,
                   [](const Tensor& x, const Tensor& y) {
                     const Tensor divisor = gcd(x, y);
                     return abs(binary<ScalarOp::Div>(x, where(divisor == 0, 1, divisor)) * y);
                   }};

}  // namespace wick
