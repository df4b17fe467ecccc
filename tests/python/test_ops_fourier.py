"""Fourier transforms of each kind of length and layout, against SciPy's in double precision.

On Intel's processors, PyTorch's own lose two digits at lengths with a large prime factor.
"""

import pytest
import scipy.fft
import torch
from against_torch import NAN, assert_agrees, call, crandn, each, randn, to_wick

import wick

COMPLEX = ["fft", "ifft", "irfft", "hfft"]
REAL = ["fft", "ifft", "rfft", "ihfft"]


def assert_accurate(name, x, *args):
    """The error is a few roundings of the result's root mean square."""
    got = torch.from_dlpack(getattr(wick.fft, name)(to_wick(x), *args))
    wide = x.to(torch.promote_types(x.dtype, torch.float64)).numpy()
    exact = torch.from_numpy(getattr(scipy.fft, name)(wide, *args))
    assert got.shape == exact.shape
    allowed = 20 * torch.finfo(x.dtype).eps * exact.abs().square().mean().sqrt()
    assert (got - exact).abs().max() <= allowed, (name, x.dtype, x.shape, args)


def assert_all_accurate(sizes, dim):
    z = crandn(*sizes)
    for names, x in [(COMPLEX, z), (REAL, randn(*sizes))]:
        for name in names:
            assert_accurate(name, x, sizes[dim], dim)
            assert_accurate(
                name, x.to(torch.promote_types(x.dtype, torch.float64)), sizes[dim], dim
            )


@pytest.mark.parametrize(
    "length", [*range(1, 19), 26, 32, 49, 121, 127, 128, 254, 1000, 2310, 4096]
)
def test_rows_and_columns(length):
    assert_all_accurate((11, length), 1)
    assert_all_accurate((2, length, 19), 1)


@pytest.mark.parametrize("length", [8192, 8209, 3**9, 4 * 4099, 100_000])
def test_few_long_lines(length):
    assert_all_accurate((length,), 0)
    assert_all_accurate((length, 2), 0)


@pytest.mark.parametrize("dims", [[0, 1, 2], [2, 0], [0, 1], [1], [1, 2]])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn"])
def test_several_dimensions(name, order, dims):
    for norm in ("ortho", "forward"):
        assert_accurate(name, randn(6, 9, 20).permute(order), None, dims, norm)
        if name not in ("rfftn", "ihfftn"):
            assert_accurate(name, crandn(6, 9, 20).permute(order), None, dims, norm)


@each(call("fft_fft2", randn(3, 4, 5)), call("fft_rfft", randn(9, 20)[:, :14]))
def test_layouts(call):
    assert_agrees(call)


def test_an_empty_batch():
    assert tuple(wick.fft.rfft(wick.zeros(0, 8)).shape) == (0, 5)


def test_a_nan_stays_in_its_line():
    x = randn(9, 30)
    x[4, 7] = NAN
    spoiled = torch.from_dlpack(wick.fft.rfft(to_wick(x))).isnan()
    assert torch.equal(spoiled, torch.fft.rfft(x).isnan())
