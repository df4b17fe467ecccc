import pytest
import torch
from against_torch import INF, NAN, assert_agrees, assert_refused, call, each, randint, randn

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
