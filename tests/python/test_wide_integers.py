"""Python's integers from 2^63 on, which PyTorch takes as long as uint64 holds them."""

import pytest
import torch
from exporting import assert_same, program, refused

import wick

WIDE = 2**63 + 5
FLOATS = torch.tensor([-1e19, 3.0, 9.5e18, 2e19])
INTEGERS = torch.tensor([3, -4])
UNSIGNED = torch.tensor([3, WIDE], dtype=torch.uint64)


def among_floats(x):
    return x / 2**63, WIDE - x, x < 10**19, x.clamp(max=WIDE), x.masked_fill(x < 0, 2**64 - 1)


def among_integers(x):
    return x * 0x9E3779B97F4A7C15, x & WIDE, x < WIDE, x / WIDE, torch.where(x > 0, WIDE, 1.0)


def among_unsigned(x):
    return x == WIDE, torch.full((2,), WIDE + 1, dtype=x.dtype), torch.full((2,), WIDE, dtype=float)


@pytest.mark.parametrize("route", ["export", "compile"])
@pytest.mark.parametrize(
    ("function", "x"),
    [
        (among_floats, FLOATS),
        (among_floats, FLOATS.double()),
        (among_integers, INTEGERS),
        (among_unsigned, UNSIGNED),
    ],
)
def test_it_acts_as_in_pytorch(load, function, x, route):
    if route == "export":
        run = load(program(lambda self, x: function(x)), x)
    else:
        run = torch.compile(function, backend="wick", options={"strict": True})
    assert_same(run(x), function(x), atol=0, rtol=0)


def test_an_eager_call_on_floats():
    assert_same(among_floats(wick.from_dlpack(FLOATS)), among_floats(FLOATS), atol=0, rtol=0)
    with refused("fits in int64"):
        wick.full_like(wick.from_dlpack(FLOATS), WIDE, dtype=wick.uint64)


def test_a_size_may_be_divided_by_one(load):
    module = program(lambda self, x: (x * (x.shape[0] / 2**63), x * (x.shape[0] / 2**70)))
    model = load(module, FLOATS, dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
    assert_same(model(FLOATS[1:]), module(FLOATS[1:]), atol=0, rtol=1e-6)


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: x.clamp(max=WIDE), INTEGERS),
        (lambda x: (x + 1, WIDE), INTEGERS),
        (lambda x: x[1].item(), UNSIGNED),
    ],
    ids=["clamp", "result", "item"],
)
def test_it_is_refused_where_it_would_wrap(load, function, x):
    with refused(f"fits in int64, but got {WIDE}"):
        load(program(lambda self, x: function(x)), x)(x)
