"""Complex numbers and Fourier transforms."""

import pytest
import torch
from against_torch import (
    assert_agrees,
    assert_refused,
    call,
    crandn,
    each,
    flags,
    randint,
    randn,
)

Z, W = crandn(3, 5), crandn(5)
CUTS = torch.tensor([complex(x, y) for x in (-2, -0.5, 0.5, 2) for y in (0.0, -0.0, 3.0)])
FUNCTIONS = "sqrt exp expm1 log log1p sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"


@each(
    call("view_as_real", Z.mT),
    call("view_as_complex", randn(4, 3, 2)[1:]),
    call("imag", Z),
    call("complex", randn(3, 1), randn(4)),
    call("polar", randn(4), randn(4)),
    call("conj_physical", Z),
    call("conj", Z),
    call("mH", Z),
    call("abs", Z * 1e30),
    call("angle", Z),
    call("sgn", Z),
    call("add.Tensor", Z, randn(5), alpha=2 - 1j),
    call("mul.Scalar", randn(3), 1 + 2j),
    call("mul_.Tensor", Z.mT, crandn(3)),
    call("div.Tensor", Z * 1e30, W * 1e30),
    call("pow.Tensor_Tensor", Z, W),
    call("eq.Tensor", Z, Z[0]),
    call("where.self", flags(5), Z, randn(5)),
    call("_to_copy", Z, dtype=torch.complex128),
    call("_to_copy", Z, dtype=torch.bool),
    call("item", Z[1, 2]),
    *(call(name, CUTS) for name in FUNCTIONS.split()),
)
def test_each_element(call):
    assert_agrees(call)


@each(
    call("cat", [Z, randn(2, 5)]),
    call("flip", Z, [1]),
    call("constant_pad_nd", Z, [1, 2], 2j),
    call("index_add", Z, 0, randint(0, 3, 4), crandn(4, 5)),
    call("gather", Z, 1, randint(0, 5, 3, 2)),
    call("mean.dim", Z, [0]),
    call("prod.dim_int", Z, 1),
    call("cumsum", Z, 1),
    call("var.correction", Z, [1]),
    call("linalg_vector_norm", Z),
    call("matmul", Z, crandn(5, 6)),
    call("conv1d", crandn(2, 3, 7), crandn(4, 3, 2), crandn(4)),
)
def test_moving_and_linear(call):
    assert_agrees(call)


@pytest.mark.parametrize("length", [1, 2, 9, 13, 34, 77, 400, 1024])
def test_every_kind_of_length(length):
    assert_agrees(call("fft_fft", crandn(5, length).cdouble()))
    assert_agrees(call("fft_rfft", randn(5, length), None, -1, "ortho"))


@each(
    call("fft_fft", randint(0, 9, 6, 3), 8, 0),
    call("fft_ifft", Z, 4, 1, "forward"),
    call("fft_irfft", Z, 9),
    call("fft_hfft", Z),
    call("fft_ihfft", randn(7)),
    call("fft_fftn", crandn(2, 3, 4)),
    call("fft_rfft2", randn(2, 3, 4), [4, -1]),
    call("fft_irfftn", crandn(2, 3, 4), None, [0, 2]),
    call("_fft_r2c", randn(3, 6), [0, 1], 2, False),
    call("fft_fftshift", Z),
    call("fft_fftfreq", 7, 0.5),
    call("stft.center", randn(2, 90), 16, 5, 12, torch.hann_window(12), return_complex=True),
    call("stft", crandn(40), 8, normalized=True),
    call("istft", crandn(2, 9, 11), 16, 4, 16, torch.hann_window(16), length=43),
    call("istft", crandn(8, 3), 8, 4, 8, crandn(8), return_complex=True),
    call("hann_window", 9),
    call("hamming_window.periodic", 1, False),
    call("blackman_window.periodic", 8, False),
    call("bartlett_window", 6),
    call("fft_hfftn", crandn(2, 3, 4)),
    call("fft_ihfft2", randn(2, 3, 4)),
)
def test_transforms(call):
    assert_agrees(call)


@each(
    call("view_as_complex", randn(2, 4).mT),
    call("imag", randn(3)),
    call("lt.Tensor", Z, Z),
    call("floor", Z),
    call("add_.Tensor", randn(5), W),
    call("fft_rfft", Z),
    call("fft_fft", Z, 0),
    call("istft", crandn(9, 4), 16, 16, 16, torch.hann_window(16)),
)
def test_refused(call):
    assert_refused(call)
