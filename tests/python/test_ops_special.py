import mpmath
import pytest
import torch
from against_torch import (
    INF,
    NAN,
    assert_agrees,
    assert_refused,
    call,
    each,
    randint,
    randn,
    to_wick,
)

import wick

X = torch.tensor([-7.5, -1.0, -0.3, -0.0, 0.0, 1e-9, 0.6, 1.0, 4.0, 30.0, NAN])
POSITIVE = X.abs()[:, None]
EDGES = torch.tensor([0.0, -0.0, 1e-42, -3.0, 6e4, INF, NAN])
NAMES = """airy_ai bessel_j0 bessel_j1 bessel_y0 bessel_y1 digamma entr erfcx erfinv i0 i0e i1 i1e
log_ndtr modified_bessel_k0 scaled_modified_bessel_k1 ndtr ndtri spherical_bessel_j0"""
POLYNOMIALS = """chebyshev_polynomial_t chebyshev_polynomial_u chebyshev_polynomial_v
shifted_chebyshev_polynomial_w hermite_polynomial_h hermite_polynomial_he laguerre_polynomial_l
legendre_polynomial_p"""


@pytest.mark.parametrize("name", NAMES.split())
def test_functions(name):
    assert_agrees(call(f"special_{name}", X.double()))


@pytest.mark.parametrize("name", POLYNOMIALS.split())
def test_polynomials(name):
    assert_agrees(call(f"special_{name}", X.double()[:-1, None], torch.tensor([-1, 0, 1, 4, 11])))


@each(
    call("igamma", POSITIVE, X),
    call("igammac", POSITIVE, X),
    call("special_zeta", POSITIVE + 1, X[6:]),
    call("polygamma", 1, X[6:]),
    call("polygamma", 2, X),
    call("mvlgamma", POSITIVE + 2, 3),
    call("special_xlog1py", POSITIVE, X),
    call("logaddexp2", POSITIVE, EDGES),
    call("float_power.Tensor_Tensor", POSITIVE, X),
    call("nextafter", EDGES.half()[:, None], EDGES.half()),
    call("frexp.Tensor", EDGES),
    call("ldexp.Tensor", randn(9), randint(-9, 9, 9)),
    call("heaviside", X, POSITIVE),
    call("gcd", randint(-30, 30, 20), randint(-30, 30, 20)),
    call("lcm", randint(-9, 9, 20, dtype=torch.int8), randint(0, 9, 20, dtype=torch.int8)),
)
def test_of_two(call):
    assert_agrees(call)


@each(call("polygamma", -1, X), call("mvlgamma", X, 0), call("gcd", X, X))
def test_refused(call):
    assert_refused(call)


@pytest.mark.parametrize("shape", [3e4, 1e7, 1e12])
def test_incomplete_gamma_of_a_large_shape(shape):
    x = shape + shape**0.5 * torch.linspace(-4, 4, 81, dtype=torch.float64)
    for name in ("igamma", "igammac"):
        assert_agrees(call(name, torch.full_like(x, shape), x))


def both_sides():
    """Small and large numbers of either sign, none of them a pole."""
    x = torch.cat([torch.logspace(-15, 6, 500), torch.linspace(0.01, 25, 2000)])
    x = torch.cat([x, -x])
    return x[(x > 0) | (x != x.round())]


@pytest.mark.parametrize("order", [0, 1])
def test_digamma_and_its_slope_are_accurate(order):
    x = both_sides()[::7]
    with mpmath.workdps(40):
        # Reflection spares mpmath a step for each unit below zero.
        def exact(t):
            if t > 0 or order == 0:
                return mpmath.psi(order, t)
            return (mpmath.pi / mpmath.sinpi(t)) ** 2 - mpmath.psi(1, 1 - mpmath.mpf(t))

        wanted = torch.tensor([float(exact(t)) for t in x.tolist()], dtype=torch.float64)
    wide = torch.from_dlpack(wick.polygamma(order, to_wick(x.double())))
    torch.testing.assert_close(wide, wanted, rtol=2e-15, atol=4e-15)
    narrow = torch.from_dlpack(wick.polygamma(order, to_wick(x)))
    follows_pytorch = (x < 0) & (order == 1)  # Its angle is rounded.
    torch.testing.assert_close(narrow[follows_pytorch], x[follows_pytorch].polygamma(1))
    rest = ~follows_pytorch
    torch.testing.assert_close(narrow[rest].double(), wanted[rest], rtol=2**-24 * 1.01, atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("name", ["lgamma", "digamma"])
def test_gamma_functions_at_their_edges(name, dtype):
    edges = torch.tensor([0.0, -0.0, 1e-30, -1.0, -3.0, -1e30, 1.0, 2.0, 1e30, INF, -INF, NAN])
    assert_agrees(call(name, edges.to(dtype)))


@pytest.mark.parametrize("name", ["erfc", "i0e", "i1e", "ndtri"])
def test_fits_in_float32(name):
    x = torch.cat([both_sides(), torch.logspace(-44, 38, 500), X, torch.tensor([INF, -INF])])
    got = torch.from_dlpack(getattr(wick.special, name)(to_wick(x)))
    wanted = getattr(torch.special, name)(x.double()).float()
    rtol = 2**-23 * (5 if name == "ndtri" else 1)
    torch.testing.assert_close(got, wanted, rtol=rtol, atol=2**-149, equal_nan=True)
