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

/// Highest power first.
Tensor polynomial(const Tensor& x, std::initializer_list<double> coefficients) {
  Tensor sum = constant(*coefficients.begin(), x.dtype());
  for (const auto* next = coefficients.begin() + 1; next != coefficients.end(); ++next)
    sum = prim::map(ScalarOp::Fma, {sum, x, constant(*next, x.dtype())});
  return sum;
}

/// erfinv(x) / x in float32, as a minimax fit in w = -log(1 - x^2) below 5, and in its root up
/// to 16. The variables are those of Giles, "Approximating the erfinv function".
Tensor inverse_erf_ratio(const Tensor& w) {
  const Tensor centre = polynomial(
      w - 2.5, {2.853479e-08, 3.4372706e-07, -3.52885955e-06, -4.39678125e-06, 0.000218602194,
                -0.00125370752, -0.00417770774, 0.246640726, 1.50140942});
  const Tensor tail = polynomial(
      sqrt(w) - 3, {-0.000204975314, 0.0001043111, 0.0013558919, -0.00367700207, 0.0057364754,
                    -0.00762141417, 0.00943935585, 1.00167403, 2.83297691});
  return where(w < 5, centre, tail);
}

Tensor inverse_erf(const Tensor& x) {
  if (x.dtype() != DType::Float32) return of_one<"erfinv">(x);
  const Tensor w = -log((1 - x) * (1 + x));
  return x * where(w == infinity, w, inverse_erf_ratio(w));
}

/// erfinv of 2 p - 1, whose w a small p takes much further.
Tensor inverse_normal(const Tensor& p) {
  if (p.dtype() != DType::Float32) return of_one<"ndtri">(p);
  const Tensor w = -log(4 * p * (1 - p));
  const Tensor far = polynomial(
      sqrt(w) - 7, {1.93399769e-08, -9.72761478e-08, 1.73980366e-07, -1.25947505e-06, 6.7592597e-06,
                    5.25612117e-06, -0.000513882199, 1.00859637, 6.86902});
  return (2 * p - 1) * sqrt2 * where(w < 15, inverse_erf_ratio(w), far);
}

/// I0 or I1, times exp(-|x|). In float32 they are minimax fits in u = 4 / (4 + |x|), once their
/// growth is divided out.
Tensor scaled_bessel_i(int order, const Tensor& given) {
  if (given.dtype() != DType::Float32)
    return order == 0 ? of_one<"bessel_i0e">(given) : of_one<"bessel_i1e">(given);
  const Tensor x = minimum(maximum(cast_to(given, DType::Float64), -1e200), 1e200);
  const Tensor u = 4 / (4 + abs(x));
  const Tensor ratio =
      order == 0
          ? polynomial(u - 0.5,
                       {-241.787785781, 208.66786877, 350.443935507, -294.381202794, -216.284412142,
                        193.63229746, 73.8095669453, -82.7319691617, -15.256783508, 28.2590420341,
                        2.82358279671, -9.37175343124, -2.16232829021, 2.8997421854, 2.72636923181,
                        1.42856253319, 0.660018306931, 0.346504134223, 0.292744920351})
          : x * u *
                polynomial(u - 0.5, {-35.9142242711, -94.7019811617, 44.1517770228, 123.69435667,
                                     -30.6531302148, -72.569511148, 17.5195997999, 26.1705481143,
                                     -8.61105247069, -7.12686988531, 3.61060879141, 2.04848587204,
                                     -1.33522332609, -0.994172923333, 0.29145502888, 0.727199735892,
                                     0.570188574365, 0.312355146935, 0.126395932716});
  return cast_to(ratio * sqrt(u), DType::Float32);
}

Tensor scaled_i1(const Tensor& x);

Tensor scaled_i0(const Tensor& x) {
  return with_slope(scaled_bessel_i(0, x), x,
                    [](const Tensor& t, const Tensor& y) { return scaled_i1(t) - sign(t) * y; });
}

Tensor scaled_i1(const Tensor& x) {
  return with_slope(scaled_bessel_i(1, x), x, [](const Tensor& t, const Tensor& y) {
    return where(t == 0, 0.5, scaled_i0(t) - y * (sign(t) + 1 / t));
  });
}

template <Tensor (*Scaled)(const Tensor&), int Sign>
Tensor unscaled(const Tensor& x) {
  return Scaled(x) * exp(Sign * abs(x));
}

/// sin(pi x) / pi for |x| <= 1/2, by Taylor's series.
Tensor sine_of_half_turns(const Tensor& x) {
  const Tensor one = constant(1, x.dtype());
  Tensor sum = one;
  for (int k = 20; k > 0; k -= 2)
    sum = prim::map(ScalarOp::Fma, {sum, x * x * (-pi * pi / (k * (k + 1))), one});
  return sum * x;
}

/// Digamma, or its derivative, in float64. A negative argument is reflected, and a small one climbs
/// ten steps, to where the asymptotic series is exact.
Tensor digamma_or_slope(const Tensor& given, bool is_slope) {
  const Tensor x = cast_to(given, DType::Float64);
  const Tensor is_reflected = x < 0;
  const Tensor y = where(is_reflected, 1 - x, x);
  const Tensor is_small = y < 10;
  const Tensor z = where(is_small, y + 10, y);
  const Tensor inverse = 1 / z;
  const Tensor u = inverse * inverse;
  // The steps pair from both ends: (y + k) (y + 9 - k) = t + k (9 - k).
  const Tensor t = y * (y + 9);
  // For the slope, PyTorch rounds the angle to float32, which shows near the poles.
  const Tensor turns =
      is_slope && given.dtype() != DType::Float64 ? cast_to(given * pi, DType::Float64) / pi : x;
  const Tensor r = turns - unary<ScalarOp::Round>(turns);
  const Tensor sine = sine_of_half_turns(r);
  if (is_slope) {
    Tensor steps = 1 / (y * y) + 1 / square(y + 9);
    for (int k = 1; k < 5; ++k) {
      const Tensor pair = t + k * (9 - k);
      steps = steps + (2 * pair + (9 - 2 * k) * (9 - 2 * k)) / (pair * pair);
    }
    const Tensor series = polynomial(u, {-3617.0 / 510, 7.0 / 6, -691.0 / 2730, 5.0 / 66, -1.0 / 30,
                                         1.0 / 42, -1.0 / 30, 1.0 / 6});
    const Tensor value = inverse + u * (0.5 + inverse * series) + where(is_small, steps, 0);
    return where(is_reflected, 1 / (sine * sine) - value, value);
  }
  // The sum of the pairs' reciprocals is the slope of their product, over that product.
  const Tensor steps = (2 * y + 9) * polynomial(t, {5, 240, 3924, 24352, 40320}) /
                       (t * polynomial(t, {1, 60, 1308, 12176, 40320}));
  const Tensor series = polynomial(
      u, {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12});
  const Tensor value = log(z) - (0.5 * inverse + u * series) - where(is_small, steps, 0);
  const Tensor cotangent = sine_of_half_turns(0.5 - abs(r)) / sine;
  return where(is_reflected,
               where(r == 0, std::numeric_limits<double>::quiet_NaN(), value - pi * cotangent),
               value);
}

Tensor polygamma_of(int64_t order, const Tensor& x) {
  check_real(x);
  const Tensor y = order < 2 ? cast_to(digamma_or_slope(x, order == 1), x.dtype())
                             : of_two<"polygamma">(order, x);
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
  return with_slope(inverse_normal(x), x, [](const Tensor&, const Tensor& y) {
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
