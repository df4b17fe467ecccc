// Special functions of one number, in double precision. Most come from Eigen, which is slow to
// compile, so this includes nothing of wick's.
#pragma once

namespace wick::special {

/// For an order of at least 2.
double polygamma(double order, double x);
/// Hurwitz's.
double zeta(double x, double q);
/// The regularised incomplete gamma functions.
double gamma_p(double a, double x);
double gamma_q(double a, double x);

double erfinv(double x);
/// exp(x^2) erfc(x)
double erfcx(double x);
/// The inverse of the normal distribution function.
double ndtri(double p);

double airy_ai(double x);
double bessel_j0(double x);
double bessel_j1(double x);
double bessel_y0(double x);
double bessel_y1(double x);

/// The modified Bessel functions, scaled: I by exp(-|x|), and K by exp(x).
double bessel_i0e(double x);
double bessel_i1e(double x);
double bessel_k0e(double x);
double bessel_k1e(double x);

}  // namespace wick::special
