"""Quantising, dequantising and fake quantisation, with PyTorch's very bits."""

import functools

import pytest
import torch
import torch.ao.quantization.fx._decomposed
import torchao.quantization  # noqa: F401
from against_torch import (
    INF,
    NAN,
    assert_agrees,
    assert_refused,
    call,
    channels_last,
    copied,
    each,
    layout,
    randint,
    randn,
    to_wick,
)
from exporting import assert_same, refused
from torch import bfloat16, float16, float32, float64, int8, int16, int32, int64, tensor, uint8

import wick

X = randn(6, 64) * 3
# With a scale of 1/2 each lies between two levels, and the outer ones beyond them all.
TIES = (torch.arange(-192, 192).view(6, 64) + 0.5) / 2
IMAGES = channels_last(2, 6, 3, 5) * 3
BYTES = randint(-128, 128, 6, 64, dtype=int8)
UNSIGNED = randint(0, 256, 6, 64, dtype=uint8)
FLOAT8 = [torch.float8_e4m3fn, torch.float8_e5m2]


def scales(*sizes, dtype=float32):
    return (randn(*sizes).abs() / 30 + 0.01).to(dtype)


def zeros(*sizes, dtype=int64):
    return randint(-5, 6, *sizes, dtype=dtype)


def halves(*sizes):
    return torch.full(sizes, 0.5)


def assert_identical(space, call):
    """The bits, dtypes and layouts of the results, and what is written to the arguments."""
    wanted, their_args = call.make(getattr(torch.ops, space), copied)
    got, my_args = call.make(getattr(wick.ops, space), to_wick)
    for mine, theirs in zip(got + my_args, wanted + their_args, strict=True):
        if isinstance(theirs, torch.Tensor):
            assert_same(mine, theirs, rtol=0, atol=0)
    assert [layout(x) for x in got] == [layout(x) for x in wanted]
    shapes, _ = call.make(getattr(wick.ops, space), functools.partial(to_wick, device="meta"))
    assert [(x.dtype, layout(x)) for x in shapes] == [(x.dtype, layout(x)) for x in got]


@each(
    call("quantize_per_tensor", X, 0.037, 131, 0, 255, uint8),
    call("quantize_per_tensor", TIES, 0.5, 3, -128, 127, int8),
    call("quantize_per_tensor", IMAGES.bfloat16(), 0.037, 60, 0, 127, uint8),
    call("quantize_per_tensor", X, 1e-4, 0, -32768, 32767, int16),
    call("quantize_per_tensor", tensor([INF, -INF, 1e30, -0.0]), 0.1, 1, -8, 7, int8),
    call("quantize_per_tensor", X[:0], 0.1, 1, -8, 7, int8),
    call("quantize_per_tensor.tensor", X, scales(1, dtype=float64), zeros(1), -128, 127, int8),
    call("quantize_per_tensor.tensor2", X, scales(), zeros(), tensor(-8), tensor([7]), int8),
    call("dequantize_per_tensor", UNSIGNED, 0.037, 131, 0, 255, uint8),
    call("dequantize_per_tensor", IMAGES.to(int8), 0.037, 0, -128, 127, int8),
    call("dequantize_per_tensor", BYTES, 0.037, -9, -128, 127, int8, out_dtype=bfloat16),
    call("dequantize_per_tensor", BYTES.int() << 20, 1e-5, 0, -(2**31), 2**31 - 1, int32),
    call("dequantize_per_tensor.tensor", BYTES, scales(1).double(), zeros(1), -128, 127, int8),
    call("dequantize_per_tensor.tensor2", BYTES, scales(), zeros(), tensor(0), tensor(1), int8),
    call("choose_qparams.tensor", X, 0, 255, 2**-12, uint8),
    call("choose_qparams.tensor", X.abs().bfloat16(), -128, 127, 2**-12, int8),
    call("choose_qparams.tensor", X * 0, 0, 127, 2**-12, uint8),
    call("choose_qparams_symmetric.tensor", X, -127, 127, 1e-7, int8),
    call("choose_qparams_symmetric.tensor", X.half(), 0, 255, 1e-7, uint8),
    call("quantize_per_channel", X, scales(6), zeros(6), 0, -128, 127, int8),
    call("quantize_per_channel", TIES, halves(64), zeros(64), -1, -128, 127, int8),
    call("quantize_per_channel", IMAGES.half(), scales(6).double(), zeros(6), 1, 0, 255, uint8),
    call("dequantize_per_channel", BYTES, scales(6), zeros(6), 0, -128, 127, int8),
    call("dequantize_per_channel", IMAGES.to(int8), scales(6).double(), None, 1, -8, 7, int8),
    call("dequantize_per_channel", BYTES, scales(64), None, 1, -8, 7, int8, out_dtype=float16),
    call("quantize_per_token", TIES, halves(6, 1), zeros(6, 1), -128, 127, int8),
    call("quantize_per_token", X, scales(6, 1).double(), zeros(6, 1), -128, 127, int8),
    call("dequantize_per_token", BYTES, scales(6, 1), zeros(6, 1), -128, 127, int8, bfloat16),
    call("choose_qparams_per_token", X.view(2, 3, 64), int8),
    call("choose_qparams_per_token", X.half() * tensor([[0], [1]] * 3), int8),
    call("choose_qparams_per_token_asymmetric", randn(3, 40, 8), int8),
    call("_choose_qparams_per_token_asymmetric_impl", X.bfloat16(), int8),
    call("quantize_per_channel_group", TIES, halves(6, 4), zeros(6, 4), -128, 127, int8, 16),
    call("quantize_per_channel_group", X, scales(6, 1), zeros(6, 1), -8, 7, int8, 128),
    call("dequantize_per_channel_group", BYTES, scales(6, 2), None, -8, 7, int8, 32, float32),
    call("dequantize_per_channel_group", BYTES, scales(12), zeros(12), -8, 7, int8, 32, float16),
    call("fake_quant_per_channel", X, scales(6), zeros(6), 0, -128, 127),
    call("convert_element_type.no_fuse", X, bfloat16),
)
def test_pt2e(call):
    assert_identical("quantized_decomposed", call)


@each(
    call("quantize_affine", X, [1, 64], scales(6), zeros(6, dtype=int8), int8),
    call("quantize_affine", TIES, [2, 16], halves(3, 4), zeros(3, 4), int8, -100, 100),
    call("quantize_affine", X.bfloat16(), [1, 32], scales(6, 2, dtype=bfloat16), zeros(6, 2), int8),
    call("quantize_affine", X.bfloat16(), [6, 64], scales(), zeros(), uint8, 0, 15),
    call("quantize_affine", IMAGES, [2, 1, -1, -1], scales(6), zeros(6), int16),
    call("dequantize_affine", BYTES, [1, 32], scales(6, 2), zeros(6, 2, dtype=int8), int8, -8, 7),
    call("dequantize_affine", UNSIGNED, [3, 1], scales(2, 64), None, uint8),
    call(
        "dequantize_affine", BYTES, [1, 16], scales(24).half(), zeros(24), int8, None, None, float16
    ),
    call("dequantize_affine", BYTES, [6, 64], scales(), zeros(), int8, output_dtype=bfloat16),
    call("choose_qparams_affine", X, "ASYMMETRIC", [1, 64], int8),
    call("choose_qparams_affine", X.bfloat16(), "ASYMMETRIC", [2, 8], uint8, 0, 15, keepdim=True),
    call("choose_qparams_affine", X * 0, "ASYMMETRIC", [6, 64], int8, zero_point_dtype=int8),
    call("choose_qparams_affine", X.half() * 0, "SYMMETRIC", [1, 32], uint8),
    call(
        "choose_qparams_affine", X.bfloat16(), "SYMMETRIC", [6, 1], int8, -127, 127, 0.05, float32
    ),
    call("choose_qparams_affine", X, "SYMMETRIC_NO_CLIPPING_ERR", [1, 16], int8, -8, 7),
    call("choose_scale_float8", X.bfloat16(), [1, 64]),
    call("choose_scale_float8", X, [2, 16], hp_value_lb=6.0, hp_value_ub=8.0),
)
def test_torchao(call):
    assert_identical("torchao", call)


ON, OFF = tensor([1]), tensor([0])


@each(
    call("_int_mm", BYTES, randint(-128, 128, 24, 64, dtype=int8).t()),
    call("_int_mm", torch.full((3, 512), 255, dtype=uint8), torch.full((512, 9), -128, dtype=int8)),
    call("_int_mm", BYTES[:, :0], BYTES[:0]),
    call("fake_quantize_per_tensor_affine", TIES, 0.5, 3, 0, 255),
    call("fake_quantize_per_tensor_affine", tensor([INF, -INF, NAN]), 0.1, 3, -8, 7),
    call("fake_quantize_per_tensor_affine", IMAGES.bfloat16(), 1e-3, 0, -1000, 1000),
    call("fake_quantize_per_tensor_affine.tensor_qparams", X, scales(1), zeros(1).int(), -8, 7),
    call("fake_quantize_per_tensor_affine_cachemask", X, 0.03, 0, -128, 127),
    *(
        call(
            "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams",
            *(X, scales(1), zeros(1).int(), flag, -128, 127),
        )
        for flag in (ON, OFF)
    ),
    call("fake_quantize_per_channel_affine", IMAGES, scales(6), zeros(6).int(), 1, -128, 127),
    call("fake_quantize_per_channel_affine", X, scales(6), randn(6), 0, -128, 127),
    call(
        "fake_quantize_per_channel_affine_cachemask", X.half(), scales(6), zeros(6).int(), 0, -9, 9
    ),
    call("fake_quantize_per_tensor_affine_cachemask_backward", X, X > 0),
)
def test_aten(call):
    assert_identical("aten", call)


def observer(name, x, flags, extremes, bounds=(0, 255), axis=None, symmetric=False):
    count = 1 if axis is None else x.shape[axis]
    least, greatest = (torch.as_tensor(each).float().expand(count).clone() for each in extremes)
    state = least, greatest, torch.ones(count), torch.zeros(count, dtype=int32)
    return call(name, x, *flags, *state, 0.25, *bounds, axis or 0, axis is not None, symmetric)


FUSED = "fused_moving_avg_obs_fake_quant"
HELPER = "_fused_moving_avg_obs_fq_helper"
# Ranges on both sides of zero or on one, of nothing but zero, and too narrow for a scale.
RANGES = [-3, 1, -5, 0, -1e-4, -1], [7, 2, -2, 0, 3e-4, 1]
# With these the zero point lies between two levels.
REACH = torch.logspace(-6, 1, 64)


@each(
    observer(FUSED, X, (OFF, ON), (-3, 7)),
    observer(FUSED, X, (ON, ON), (INF, -INF)),
    observer(FUSED, X, (ON, OFF), (-3, 7)),
    observer(FUSED, IMAGES, (ON, ON), (-3, 7), (-128, 127), axis=0, symmetric=True),
    observer(HELPER, X, (OFF, OFF), (INF, -INF)),
    observer(HELPER, X, (OFF, ON), RANGES, axis=0),
    observer(HELPER, X, (OFF, ON), RANGES, (-128, 127), axis=0),
    observer(HELPER, X, (OFF, ON), RANGES, (-127, 127), axis=0, symmetric=True),
    observer(HELPER, X.t(), (OFF, ON), (-REACH, REACH), axis=0),
    observer(f"{HELPER}_functional", X, (ON, ON), RANGES, axis=0, symmetric=True),
)
def test_observers(call):
    assert_identical("aten", call)


def test_a_product_with_int8_weights():
    assert_agrees(call("_weight_int8pack_mm", X / 10, BYTES[:4], scales(4)))
    assert_agrees(call("_weight_int8pack_mm", X.bfloat16(), BYTES[:4], scales(4, dtype=bfloat16)))


def test_the_gradient_of_fake_quantisation_passes_inside_the_levels():
    def loss(library, x):
        return (library.fake_quantize_per_tensor_affine(x, 0.5, 1, -4, 4) * x).sum()

    want = torch.func.grad(functools.partial(loss, torch))(X)
    assert_same(wick.grad(functools.partial(loss, wick))(to_wick(X)), want)


def name_of(dtype):
    return str(dtype).removeprefix("torch.")


@pytest.mark.parametrize("dtype", FLOAT8, ids=name_of)
def test_every_float8_number_is_decoded(dtype):
    bits = torch.arange(256, dtype=uint8)
    got = torch.from_dlpack(wick.ops.wick.decode_float8(to_wick(bits), name_of(dtype)))
    want = bits.view(dtype).float()
    assert_same(got, want, rtol=0, atol=0)
    assert_same(got.signbit(), bits >= 128)


@pytest.mark.parametrize("dtype", FLOAT8, ids=name_of)
def test_float8_is_rounded_as_in_pytorch(dtype):
    """Each bfloat16, which includes every tie, and its neighbours in float32."""
    coarse = torch.arange(-(2**15), 2**15, dtype=int32) << 16
    x = torch.stack([coarse - 1, coarse, coarse + 1]).view(float32)
    got = wick.ops.wick.encode_float8(to_wick(x), name_of(dtype))
    assert_same(got, x.to(dtype).view(uint8))


@pytest.mark.parametrize("dtype", FLOAT8, ids=name_of)
@pytest.mark.parametrize("sizes", [(), (6, 1), (3, 4)], ids=str)
def test_float8_with_scales(dtype, sizes):
    x, scale = X**5, scales(*sizes)
    theirs, mine = torch.ops.torchao, wick.ops.torchao
    want = theirs.quantize_affine_float8_non_decomposed(x, scale, dtype)
    got = mine.quantize_affine_float8_non_decomposed(to_wick(x), to_wick(scale), name_of(dtype))
    assert_same(got, want.view(uint8))
    assert_same(
        mine.dequantize_affine_float8_non_decomposed(to_wick(want.float()), to_wick(scale)),
        theirs.dequantize_affine_float8_non_decomposed(want, scale),
        rtol=0,
        atol=0,
    )


@each(
    call("_int_mm", BYTES, BYTES),
    call("_int_mm", X, BYTES.t()),
    call("_int_mm", BYTES[0], BYTES.t()),
    call("_weight_int8pack_mm", X, BYTES, scales(5)),
    call("fake_quantize_per_tensor_affine", X, 0.1, 300, 0, 255),
    call("fake_quantize_per_tensor_affine", X, 0.1, 0, 1, -1),
    call("fake_quantize_per_tensor_affine", BYTES, 0.1, 0, 0, 255),
    call("fake_quantize_per_channel_affine", X, scales(5), zeros(5).int(), 0, -8, 7),
    call("fake_quantize_per_channel_affine", X, scales(6), zeros(6).int(), 2, -8, 7),
)
def test_refusals(call):
    assert_refused(call)


BAD_CALLS = [
    (call("quantize_per_tensor", X, 0.1, 0, 0, 255, int8), "<= 127 for int8, but got 0 and 255"),
    (call("quantize_per_tensor", X, 0.1, 0, 0, 1, int64), "at most 32 bits, but got int64"),
    (call("quantize_per_tensor", X.double(), 0.1, 0, 0, 1, int8), "bfloat16, but got float64"),
    (call("quantize_per_tensor.tensor", X, scales(2), zeros(1), 0, 1, int8), "got sizes [2]"),
    (
        call("quantize_per_tensor.tensor2", X, scales(), zeros(), tensor(0), tensor(255), int8),
        "quant_max does not fit in int8",
    ),
    (call("dequantize_per_tensor", BYTES, 0.1, 0, 0, 255, uint8), "dtype uint8, but got int8"),
    (call("dequantize_per_channel", BYTES, scales(5), None, 0, 0, 1, int8), "each of 6 blocks"),
    (call("choose_qparams.tensor", X, 1, 9, 0.1, int8), "with 0 among them"),
    (call("quantize_affine", X, [1, 48], scales(6), zeros(6), int8), "divide sizes [6, 64]"),
    (call("dequantize_affine", BYTES, [64], scales(6), None, int8), "for each dimension"),
    (call("choose_qparams_affine", X, "OTHER", [1, 64], int8), "but got OTHER"),
]


@pytest.mark.parametrize(("call", "message"), BAD_CALLS, ids=[each.name for each, _ in BAD_CALLS])
def test_a_refusal_says_what_was_expected(call, message):
    space = "torchao" if "affine" in call.name else "quantized_decomposed"
    with pytest.raises((AssertionError, RuntimeError, ValueError)):
        call.make(getattr(torch.ops, space), copied)
    with refused(message):
        call.make(getattr(wick.ops, space), to_wick)


def test_parameters_are_named_as_in_pytorch():
    for overload in wick._core.all_operators():
        space, name, form = overload.name.split(".")
        if space in ("quantized_decomposed", "torchao"):
            theirs = getattr(getattr(getattr(torch.ops, space), name), form)._schema.arguments
            assert [p.name for p in overload._parameters] == [p.name for p in theirs], overload.name
