import pytest
import torch
from against_torch import (
    INF,
    NAN,
    assert_agrees,
    assert_refused,
    assert_values_agree,
    call,
    channels_last,
    each,
    flags,
    randint,
    randn,
    to_wick,
)

import wick

EDGES = torch.tensor([0.0, -0.0, 0.1, 0.5, -0.5, 1, -1, 1.5, 2.5, -3, 7, 30, -30, INF, -INF, NAN])
FINITE = EDGES[:-3]
INTEGERS = torch.tensor([0, 1, -1, 2, -3, 7, -8, 127, -128], dtype=torch.int8)
ALMOST_FIVE = torch.tensor([[1, -1], [0.2, 0.2]]).bfloat16()
DIVISORS = INTEGERS[1:, None]

FUNCTIONS = """exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal sin cos tan asin acos atan
sinh cosh tanh asinh acosh atanh erf erfc lgamma sinc deg2rad rad2deg abs sign floor ceil trunc
round frac square neg isnan isinf isposinf isneginf isfinite signbit logical_not nan_to_num relu
relu6 sigmoid logit log_sigmoid silu mish selu celu elu hardsigmoid hardswish hardtanh leaky_relu
softplus hardshrink softshrink"""

COMPARISONS = "eq.Tensor ne.Tensor lt.Tensor le.Tensor gt.Tensor ge.Tensor"

BINARY = f"""{COMPARISONS} add.Tensor sub.Tensor rsub.Tensor mul.Tensor div.Tensor floor_divide
remainder.Tensor fmod.Tensor minimum maximum fmin fmax pow.Tensor_Tensor logical_and logical_or
logical_xor"""

BITWISE = "bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor __and__.Tensor __or__.Tensor"


@each(*(call(name, EDGES) for name in FUNCTIONS.split()))
def test_function_at_the_edges(call):
    assert_agrees(call)


@each(
    *(call(name, EDGES, EDGES[:, None]) for name in BINARY.split()),
    *(call(name, EDGES, EDGES[:, None]) for name in ("atan2", "hypot", "logaddexp", "isclose")),
    *(call(name, EDGES, EDGES[:, None]) for name in ("copysign.Tensor", "xlogy.Tensor")),
    *(call("pow.Tensor_Scalar", EDGES, n) for n in (0, 1, 2, 3, 0.5, -0.5, -1, -2, 1.7)),
)
def test_binary_on_every_pair_of_edges(call):
    assert_agrees(call)


@each(
    *(call(name, INTEGERS, DIVISORS) for name in f"{BINARY} {BITWISE}".split()),
    *(
        call(name, INTEGERS)
        for name in ["abs", "neg", "sign", "floor", "square", "bitwise_not", "sqrt", "isinf"]
    ),
    call("div.Tensor_mode", INTEGERS[:-1], DIVISORS, rounding_mode="trunc"),
    call("div.Scalar_mode", INTEGERS, -3, rounding_mode="floor"),
    call("div.Scalar_mode", INTEGERS, 3, rounding_mode=None),
    call("__lshift__.Scalar", INTEGERS, 3),
    call("bitwise_right_shift.Tensor_Scalar", INTEGERS, 2),
    call("pow.Tensor_Scalar", INTEGERS, 5),
    call("remainder.Scalar_Tensor", 5, DIVISORS),
    call("pow.Scalar", 2.0, INTEGERS),
    call("add.Tensor", flags(9), flags(9)),
)
def test_integers_wrap_around(call):
    assert_agrees(call)


@each(
    call("add.Tensor", randn(3, 4).t(), randn(3), alpha=2),
    call("add.Tensor", channels_last(2, 3, 4, 5), randn(2, 3, 4, 5)),
    call("add.Tensor", randn(5, dtype=torch.float16), randn(5, dtype=torch.bfloat16)),
    call("mul.Tensor", randn(5, dtype=torch.float16), randn(dtype=torch.float64)),
    call("mul.Scalar", INTEGERS, 0.5),
    call("eq.Scalar", torch.tensor([0.3, 0.7]).bfloat16(), 0.3),
    call("div.Tensor_mode", *ALMOST_FIVE, rounding_mode="trunc"),
    call("div.Tensor_mode", *ALMOST_FIVE[:, :1], rounding_mode="trunc"),
    call("gelu", FINITE),
    call("gelu", FINITE.double(), approximate="tanh"),
    call("silu", FINITE.bfloat16()),
    call("elu", FINITE, 0.5, 2, 3),
    call("softplus", FINITE, 2, 5),
    call("threshold", EDGES, 0.5, 9),
    call("prelu", randn(2, 3, 4), randn(3)),
    call("glu", randn(3, 8)),
    call("round.decimals", randn(9), decimals=2),
    call("clamp", EDGES, -1, 2),
    call("clamp.Tensor", EDGES, None, EDGES[:, None]),
    call("clamp_min", INTEGERS, 0.5),
    call("lerp.Tensor", randn(9), randn(9), randn(9)),
    call("addcmul", randn(9), randn(9), randn(2, 1), value=0.5),
    call("addcdiv", randn(9), randn(9), randn(2, 1), value=2),
    call("where.self", flags(3, 1), randn(4), randint(0, 9, 3, 4)),
    call("where.ScalarSelf", flags(4), 0.0, randn(4, dtype=torch.float16)),
    call("where.Scalar", flags(4), 1, 2.5),
    call("masked_fill.Scalar", randn(3, 4).t(), flags(3), -INF),
)
def test_promotion_layout_and_parameters(call):
    assert_agrees(call)


@each(
    call("add_.Tensor", randn(4, 6)[:, ::2], randn(3, dtype=torch.float64)),
    call("relu_", randn(3, 4).t()),
    call("pow_.Scalar", randn(5), 2),
    call("__iand__.Tensor", flags(9), flags(9)),
    call("masked_fill_.Scalar", randn(3, 4), flags(4), 2),
)
def test_in_place(call):
    assert_agrees(call)


def scalings(x, y):
    """Each way of multiplying or dividing by `y`."""
    kind = "Tensor" if torch.is_tensor(y) else "Scalar"
    yield call("mul_.Tensor", x, y)
    for name in ("mul", "multiply", "div", "div_", "true_divide"):
        yield call(f"{name}.{kind}", x, y)
    for mode in (None, "trunc", "floor"):
        yield call(f"div.{kind}_mode", x, y, rounding_mode=mode)
    if torch.is_tensor(y):
        yield call("floor_divide", x, y)
        yield call("mul.out", x, y, out=torch.empty(x.shape))


def assert_same_bits(call):
    got, _, wanted, _ = assert_values_agree(call)
    torch.testing.assert_close(torch.from_dlpack(got[0]), wanted[0], rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    "factor",
    [
        100_001,
        0.1003,
        torch.tensor(1e5),
        torch.tensor(1e-8),
        torch.tensor(0.1003, dtype=torch.float64),
        torch.tensor(100_001),
        torch.tensor([100_001]),
    ],
    ids=str,
)
def test_a_half_type_is_scaled_by_one_value_in_float32(dtype, factor):
    x = torch.tensor([1e-3, -7e-5, 0.3, 0.9, 1.1, -6e4]).to(dtype)
    for scaling in scalings(x, factor):
        assert_same_bits(scaling)


def rounded_operands(dtype):
    x = torch.tensor([0.1003, -0.1003, 0.2006, 3e-3, 1.7, 19, -6e4]).to(dtype)
    for number in (0.1003, 0.7001):
        for name in ("add", "sub", "rsub", "remainder", "fmod"):
            yield call(f"{name}.Scalar", x, number)
            yield call(f"{name}.Tensor", x, torch.tensor(number))
        yield call("add.Tensor", x, torch.full_like(x, -2), alpha=number)
        yield call("remainder.Scalar_Tensor", number, x)
        yield call("pow.Tensor_Scalar", x, number)
        yield call("hardshrink", x, number)
        yield call("softshrink", x, number)
    yield call("add.Scalar", x, 1e5)
    yield call("mul.Tensor", torch.tensor(1e5), x)
    yield call("div.Tensor", torch.tensor(1e5), x)
    yield call("mul.Tensor", x, torch.full(x.shape, 100_001))
    yield call("div.Tensor_mode", torch.tensor([4099]), x[4], rounding_mode="trunc")
    yield call("logit", torch.ones(1, dtype=dtype), 1e-6)


@each(*rounded_operands(torch.float16), *rounded_operands(torch.bfloat16))
def test_other_operands_are_rounded_to_a_half_type(call):
    assert_same_bits(call)


def test_a_number_before_a_half_type_stays_wide():
    x = torch.tensor([1e-3, 50]).half()
    torch.testing.assert_close(torch.from_dlpack(1e5 * to_wick(x)), 1e5 * x)
    torch.testing.assert_close(torch.from_dlpack(1e5 / to_wick(x)), 1e5 / x)


@pytest.mark.parametrize("name", ["neg", "abs", "trunc", "ceil", "round", "sqrt", "tanh"])
def test_sign_of_zero(name):
    x = torch.tensor([0.0, -0.0, 0.25])
    got = torch.from_dlpack(getattr(wick, name)(to_wick(x)))
    assert torch.equal(got.signbit(), getattr(torch, name)(x).signbit())


@each(
    call("add.Tensor", randn(2), randn(3)),
    call("add.Tensor", INTEGERS, INTEGERS, alpha=0.5),
    call("add_.Tensor", INTEGERS, 0.5),
    call("sub.Tensor", flags(2), flags(2)),
    call("neg", flags(2)),
    call("bitwise_and.Tensor", EDGES, EDGES),
    call("floor_divide", INTEGERS, INTEGERS),
    call("pow.Tensor_Scalar", INTEGERS, -1),
    call("gelu", INTEGERS),
    call("gelu", EDGES, approximate="fast"),
    call("clamp", EDGES),
    call("where.self", EDGES, EDGES, EDGES),
    call("masked_fill.Scalar", INTEGERS, flags(9), 1000),
)
def test_refused(call):
    assert_refused(call)
