"""The conditions that an export records, and arithmetic on sizes and integers."""

import enum
import json
import math
import re

import numpy as np
import pytest
import torch
from exporting import (
    GRAPH,
    assert_same,
    command,
    export,
    program,
    read_entries,
    refused,
    write_entries,
)
from torch._higher_order_ops.hints_wrap import hints_wrapper
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP
from torch.utils import _pytree as pytree

import wick

DYNAMIC = torch.export.Dim.DYNAMIC


@pytest.fixture(scope="module")
def dynamic_entries(tmp_path_factory):
    path = tmp_path_factory.mktemp("dynamic") / "model.pt2"
    module, dims = program(lambda self, x: x + 1), ({0: torch.export.Dim("n")},)
    return read_entries(export(path, module, torch.ones(6), dynamic_shapes=dims))


@pytest.fixture
def load_with_guard(dynamic_entries, tmp_path):
    def load(condition):
        guard = re.sub(r"\bn\b", "L['x'].size()[0]", condition)
        graph = json.dumps(json.loads(dynamic_entries[GRAPH]) | {"guards_code": [guard]})
        return wick.load(write_entries(tmp_path / "model.pt2", dynamic_entries | {GRAPH: graph}))

    return load


def assert_accepts_only(model, accepted):
    for n in range(13):
        if n in accepted:
            assert model(torch.ones(n)).shape == (n,)
        else:
            with refused(f"dimension 0 of input 'x' is {n}"):
                model(torch.ones(n))


@pytest.mark.parametrize(
    "condition",
    [
        "((-7) + n) // 2 == -1",
        "(3 - n) % 4 == 1",
        "n - 2 - 1 >= 2*n // 3 - 1",
        "-n**2 < -2**2**2",
        "not n == 3 and n < 9 or n == 11",
        "((n > 2) & (n < 7)) | (n == 9)",
        "(n > 2) ^ (n < 7)",
        "n % 2 and n % 3",
        "(n << 2) + (n >> 1) > 20",
        "(-n >> 9 * n) + (5 << n >> 4) > 3",
        "n & (n - 1) == 0",
        "n & -4 == n & 9223372036854775807",
        "n | 2 * n ^ 5 & ~n > 12",
        "(-n ^ 6) < -8",
        "3 ** (n + 26) % 7 > 2",
        "(-1) ** n * n ** n > 20",
        "(n + 1) ** -1 > 0.2",
        "n * n < 1180591620717411303424 and 3 < n and n < 2**64",
        "max(n, 4, 12 - n) == 6 + abs(n - 6)*min(n, 0)",
        "math.trunc(1.5*torch.sym_float(n)) % 3 == 0",
        "math.ceil(n / 4) - math.floor(n / 4) == 1",
        "round(n / 4) == 2",
        "round(n / 20, 1) == 0.3 or round(n / 8, 2) == 1.12",
        "round(2.5 * n, -1) == 20 or round(5 * n, -1) == 0",
        "(n - 6.0) % 0.1 > 0.05",
        "torch._sym_sqrt(n) > 2.25e0",
        "math.log2(torch.sym_float(n + 1)) % 1 == 0",
        "math.floor(math.sin(n)) < 0",
        "math.cos(n) + math.tanh(n) * math.atan(n) > math.tan(n)",
        "math.asin(n / 12) > math.acos(n / 12) or math.sinh(n) + 0.1 < math.cosh(n)",
        "n != math.nan and n > -math.inf and n > 3",
        "(n if n > 4 else 2*n) == 6",
        "IsNonOverlappingAndDenseIndicator(3, n + 1, 2, 2, 6, 1) == 1",
        "IsNonOverlappingAndDenseIndicator(n + 1, 4, 1, 3) == 1",
        "IsNonOverlappingAndDenseIndicator(n + 1, 2, 1, 1) == 1",
    ],
)
def test_a_guard_means_what_it_does_in_python(load_with_guard, condition):
    accepted = [n for n in range(13) if eval(condition, SYMPY_INTERP | {"n": n, "math": math})]
    assert_accepts_only(load_with_guard(condition), accepted)


@pytest.mark.parametrize(
    ("condition", "accepted"),
    [
        ("Eq(BitwiseFn_bitwise_xor(n, BitwiseFn_bitwise_or(n, 1)), 1)", range(0, 13, 2)),
        ("Eq(RoundDecimal(OpaqueUnaryFn_log2(ToFloat(n)), Integer(1)), 2.3)", [5]),
        (
            "Piecewise(ExprCondPair(0, n < 3), ExprCondPair(1, n < 5), ExprCondPair(n > 11, true))",
            [3, 4, 12],
        ),
    ],
)
def test_sympys_own_spellings(load_with_guard, condition, accepted):
    assert_accepts_only(load_with_guard(condition), accepted)


@pytest.mark.parametrize(
    "guard", ["n in (2, 6)", "math.gamma(n) > 1", "L['y'].size()[0] > 1", "L['x'].numel() > 1"]
)
def test_a_guard_that_cannot_be_read_allows_only_the_exported_sizes(load_with_guard, guard):
    model = load_with_guard(guard)
    assert_accepts_only(model, [6])
    with refused("only at the sizes of the export"):
        model(torch.ones(2))


class Box:
    def __init__(self, first, rest):
        self.first, self.rest = first, rest


pytree.register_pytree_node(
    Box,
    lambda box: ([box.first, box.rest], None),
    lambda values, _: Box(*values),
    serialized_type_name="test_guards.Box",
    flatten_with_keys_fn=lambda box: (
        [(pytree.GetAttrKey("first"), box.first), (pytree.GetAttrKey("rest"), box.rest)],
        None,
    ),
)


class Side(enum.Enum):
    LEFT = 1


def doubled_if_even(x):
    return x * 2 if x.shape[0] % 2 == 0 else x


@pytest.mark.parametrize("key", [None, 0.5, -1, True, (1, 2), "it's\n\"é]", Side.LEFT], ids=repr)
def test_a_guard_follows_a_path_through_any_class_and_key(tmp_path, key):
    module = program(lambda self, box: doubled_if_even(box.rest[key]) + box.first.sum())
    box, dims = Box(torch.ones(3), {key: torch.ones(4)}), [[{0: DYNAMIC}, {key: {0: DYNAMIC}}]]
    path = export(tmp_path / "model.pt2", module, box, dynamic_shapes=dims)
    for name, size in [("first", 5), ("even", 6), ("odd", 7)]:
        np.save(tmp_path / f"{name}.npy", np.ones(size, np.float32))
    assert (
        "= [7, 7, 7, 7, 7, 7]"
        in command("run", path, tmp_path / "first.npy", tmp_path / "even.npy").stdout
    )
    done = command("run", path, tmp_path / "first.npy", tmp_path / "odd.npy", status=1)
    assert re.search(r"% 2\) == 0, but dimension 0 of input 'box.*' is 7", done.stderr, re.DOTALL)


def test_a_dynamic_integer_may_be_negative(load):
    module = program(lambda self, x, n: (x * n + n // 3 + n % 3, x.roll(n), torch.sym_max(n, -5)))
    x = torch.arange(4.0)
    for example in (3, -3):
        model = load(module, x, example, dynamic_shapes=(None, DYNAMIC))
        for n in (-7, -1, 0, 2):
            assert_same(model(x, n), module(x, n))


def test_an_integer_that_the_export_took_as_positive_must_be(load):
    x = torch.arange(4.0)
    model = load(
        program(lambda self, x, n: x * n if n >= 0 else x), x, 3, dynamic_shapes=(None, DYNAMIC)
    )
    with refused("L['n'] >= 0, but input 'n' is -1"):
        model(x, -1)


def test_arithmetic_on_integers_is_exact(load):
    def forward(self, x, n):
        m = x.shape[0]
        return x * m**n, x + (1 << n) + 1, x * (n & m) + (n | m), x.new_ones(n & m), 3**n >> m

    module, x = program(forward), torch.ones(3, dtype=torch.int64)
    model = load(module, x, 7, dynamic_shapes=({0: DYNAMIC}, DYNAMIC))
    for n in (7, 35, 39):
        assert_same(model(x, n), module(x, n))
    with refused("3 ** 43 does not fit in 64 bits"):
        model(x, 43)


def test_compile_takes_every_function_of_a_size():
    def function(x):
        n = x.shape[0]
        return x * (n ^ 5) + (n & (n - 1)) + round(n / 3, 1) + math.log2(n) + math.cos(n) + 2**n

    compiled = torch.compile(function, backend="wick", dynamic=True, options={"strict": True})
    for n in (5, 12):
        assert_same(compiled(torch.ones(n)), function(torch.ones(n)))


def test_a_bound_past_int64_is_none(load):
    dims = ({0: torch.export.Dim("n", max=2**63)},)
    assert load(torch.nn.ReLU(), torch.ones(3), dynamic_shapes=dims)(torch.ones(9)).shape == (9,)


def hinted(x):
    def body(a, b):
        return hints_wrapper(torch.sin, (a,), {}, hints={"inner": 1.5}) + b, a * 2

    return hints_wrapper(body, (x, x + 1), {}, hints={"outer": True, "name": "text"})


def test_hints_change_nothing(load):
    x = torch.randn(3)
    want = x.sin() + x + 1, x * 2
    assert_same(load(program(lambda self, x: hinted(x)), x)(x), want)
    assert_same(torch.compile(hinted, backend="wick", options={"strict": True})(x), want)
