"""A loaded model: its sizes, its arguments, its state and its errors."""

import collections
import copy
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from exporting import assert_same, export, program
from torch import nn, ones, randn
from torch.export import Dim
from torch.utils import _pytree as pytree

import wick

Pair = collections.namedtuple("Pair", ["first", "second"])
pytree._register_namedtuple(Pair, serialized_type_name="model.Pair")

both_forms = pytest.mark.parametrize("decompose", [False, True], ids=["plain", "decomposed"])


@pytest.fixture
def load(tmp_path):
    def export_and_load(module, *args, **options):
        module, args = copy.deepcopy((module, args))
        return wick.load(export(tmp_path / "model.pt2", module, *args, **options))

    return export_and_load


def refused(message):
    return pytest.raises(wick.Error, match=re.escape(message))


# Sizes


def test_dynamic_sizes_include_zero_and_one(load):
    def forward(self, x, y):
        return self.linear(x).flatten(0, 1), x.sum(1) + y

    net, batch = program(forward, linear=nn.Linear(4, 3)), Dim("batch")
    dims = ({0: batch, 1: Dim("length", max=64)}, {0: batch})
    model = load(net, randn(3, 5, 4), randn(3, 4), dynamic_shapes=dims)
    for b, n in [(3, 5), (2, 64), (1, 1), (0, 2), (4, 1), (2, 0)]:
        x, y = randn(b, n, 4), randn(b, 4)
        assert_same(model(x, y), net(x, y))


def test_a_new_size_builds_no_kernel(load):
    net = nn.Sequential(nn.Linear(4, 8), nn.ReLU())
    model = load(net, randn(3, 4), dynamic_shapes=({0: Dim("n")},))
    built = wick.stats()["kernels_built"]
    for n in (2, 17, 100):
        x = randn(n, 4)
        assert_same(model(x), net(x))
    assert wick.stats()["kernels_built"] == built


def test_a_symbol_is_solved_from_sizes_derived_from_it(load):
    net, n = program(lambda self, x, y: x[1:].view(-1, 4).sum(1) + y[1:]), Dim("n", min=3, max=8)
    model = load(net, randn(17), randn(5), dynamic_shapes=({0: 4 * n + 1}, {0: n + 1}))
    x, y = randn(33), randn(9)
    assert_same(model(x, y), net(x, y))
    for sizes, rule in [
        ((18, 5), r"'x'.*dimension 0 must be 4\*s\d+ \+ 1 for a whole s"),
        ((9, 3), "'x'.*dimension 0 must be at least 13"),
        ((37, 10), "'x'.*dimension 0 must be at most 33"),
        ((17, 6), r"'y'.*dimension 0 must be 5, since s\d+ = 4"),
    ]:
        with pytest.raises(wick.Error, match=rule):
            model(*map(randn, sizes))


def test_arithmetic_on_sizes(load):
    def forward(self, x):
        n = x.shape[0]
        scaled = x * n**-0.5 + n / 3 + torch.sym_sqrt(n)
        return scaled, x.new_ones(torch.sym_max(n, 6) + n % 3, -(-n // 4), n**2), 2 * n - 1

    net = program(forward)
    model = load(net, randn(7), dynamic_shapes=({0: Dim.DYNAMIC},))
    for x in map(randn, (7, 12, 5)):
        assert_same(model(x), net(x))


def test_a_dynamic_integer(load):
    net = program(lambda self, x, n: (x.sum() + torch.arange(n), n + 1))
    x = randn(3)
    model = load(net, x, 5, dynamic_shapes=(None, Dim.DYNAMIC))
    assert_same(model(x, 9), net(x, 9))
    assert_same(model.sample_inputs(), ((x, 5), {}))
    with refused("input 'n': expected int64[], but got float64[]"):
        model(x, 2.5)


@pytest.mark.parametrize("strict", [False, True])
def test_a_branch_taken_during_export_is_checked_at_each_call(load, strict):
    class Branching(nn.Module):
        def forward(self, pair, *rest, **named):
            even = [x.shape[0] % 2 == 0 for x in (pair.second, rest[0], named["key"])]
            return pair.first + 1 if all(even) else pair.first

    def call(target, a, b, c):
        return target(Pair(ones(2), ones(a)), ones(b), key=ones(c))

    auto = {0: Dim.AUTO}
    dims = {"pair": Pair(None, auto), "rest": (auto,), "named": {"key": auto}}
    options = {"dynamic_shapes": dims, "strict": strict}
    model = call(lambda *args, **named: load(Branching(), *args, kwargs=named, **options), 4, 6, 8)
    assert_same(call(model, 10, 4, 4), ones(2) + 1)
    for name, sizes in {"pair.second": (3, 6, 8), "rest_0": (4, 3, 8), "key": (4, 6, 3)}.items():
        with refused(f"% 2) == 0, but dimension 0 of input '{name}' is 3"):
            call(model, *sizes)


# Arguments


def test_a_wrong_tensor_is_named(load):
    model = load(program(lambda self, batch: batch["ids"][0] + 1), {"ids": [ones(2, 3)]})
    for wrong, got in [
        (ones(2, 4), "float32[2, 4]: dimension 1 must be 3"),
        (ones(6), "float32[6]"),
        (ones(2, 3).long(), "int64[2, 3]"),
    ]:
        with refused(f"input 'batch.ids.0': expected float32[2, 3], but got {got}"):
            model({"ids": [wrong]})


def test_a_wrong_call_is_explained(load):
    net = program(lambda self, pair, *, table, scale: (pair[0] - pair[1]) * table["a"] * scale)
    x, y = randn(2), randn(2)
    named = {"table": {"a": randn(2)}, "scale": 2}
    model = load(net, [x, y], kwargs=named)
    assert_same(model(pair=(x, y), **named), net([x, y], **named))
    for args, kwargs, message in [
        ((), named, "the argument 'pair' is missing; the model takes pair, table, scale"),
        (([x, y], x), named, "expected at most 1 positional arguments, but got 2"),
        (([x, y],), named | {"pair": x}, "the argument 'pair' is given twice"),
        (([x, y],), named | {"other": x}, "unexpected argument 'other'"),
        (([x],), named, "input 'pair': expected a sequence of 2 items, but got [float32[2]]"),
        (([x, 1],), named, "input 'pair': item 1: expected a tensor, but got 1"),
        (([x, y],), named | {"table": {"b": x}}, "input 'table': expected the keys a, but got"),
        (([x, y],), named | {"scale": 3}, "input 'scale': expected 2, the value that the export"),
    ]:
        with refused(message):
            model(*args, **kwargs)


@pytest.mark.parametrize(
    "example",
    [
        ones(2, 3, 4),
        ones(4, 3, 2).permute(2, 1, 0),
        ones(4).expand(2, 3, 4),
        ones(2, 3, 8)[..., ::2],
    ],
    ids=["contiguous", "permuted", "expanded", "gaps"],
)
def test_an_input_may_have_any_layout(load, example):
    net = program(lambda self, x: x.flatten() * 2)
    model = load(net, example)
    for x in (randn(2, 3, 4), randn(3, 4, 2).permute(2, 0, 1), randn(2, 3, 9)[..., 1::2]):
        assert_same(model(x), net(x))


@both_forms
def test_inputs_are_written_where_they_lie(load, decompose):
    def forward(self, x, y):
        row = x[0]
        x.mul_(2)
        y[:, 1:] += x[:, :2]
        return row + 1

    net = program(forward)
    model = load(net, randn(2, 3), randn(2, 3), decompose=decompose)
    mine = randn(2, 3), randn(3, 2).t()
    theirs = copy.deepcopy(mine)
    assert_same(model(*mine), net(*theirs))
    assert_same(mine, theirs)
    with refused("input 'x': the model writes to it, but it shares memory with input 'y'"):
        model(mine[0], mine[0])


# State


def accumulator():
    def forward(self, x):
        self.steps += 1
        self.table[1] += x
        return self.table.sum(0) / self.steps * self.scale

    steps, table = nn.Buffer(torch.tensor(0)), nn.Buffer(randn(2, 3), persistent=False)
    return program(forward, steps=steps, table=table, scale=nn.Buffer(randn(3)))


@both_forms
def test_written_buffers_carry_over_until_a_reset(load, decompose):
    model = load(original := accumulator(), randn(3), decompose=decompose)
    for _ in range(2):
        net = copy.deepcopy(original)
        for x in randn(3, 3):
            assert_same(model(x), net(x))
        assert_same(model.state(), {"steps": net.steps, "table": net.table})
        model.reset()


def test_calls_that_share_state_take_turns(load):
    model = load(accumulator(), randn(3))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model, randn(400, 3)))
    assert model.state()["steps"].item() == 400


def test_many_threads_call_at_many_sizes(load):
    net = program(lambda self, x: x.transpose(0, 1).reshape(-1) + 1)
    model = load(net, randn(3, 4), dynamic_shapes=({0: Dim("m"), 1: Dim("n")},))
    inputs = [randn(m, n) for m in range(4) for n in range(4)] * 8
    with ThreadPoolExecutor(4) as pool:
        assert_same(list(pool.map(model, inputs)), [net(x) for x in inputs])


def test_a_replaced_parameter_must_fit(load):
    model = load(nn.Linear(3, 2), randn(3))
    with refused("parameter 'bias': expected float32[2], but got float32[3]"):
        model.with_parameters({"bias": ones(3)})
    with refused("the model has no parameter 'gain'"):
        model.with_parameters({"gain": ones(2)})


# Regions and operators


def test_no_grad_and_autocast_regions(load):
    def forward(self, x):
        with torch.no_grad():
            x = x.cos()
        with torch.autocast("cpu", dtype=torch.bfloat16):
            low = self.linear(x)
            with torch.autocast("cpu", enabled=False):
                full = self.linear(x)
            widened = low.prod(1)
        return low, full, widened

    net, x = program(forward, linear=nn.Linear(4, 3)), randn(2, 4)
    assert_same(load(net, x)(x), net(x))


def test_every_unsupported_operator_is_listed_at_load(load):
    library = torch.library.Library("elsewhere", "DEF")
    for name in ("warp", "weft"):
        library.define(f"{name}(Tensor x) -> Tensor")
        library.impl(name, torch.clone, "CompositeExplicitAutograd")

    def forward(self, x):
        with torch.no_grad():
            x = torch.ops.elsewhere.weft(x)
        return torch.ops.elsewhere.warp(torch.ops.elsewhere.warp(x) + 1)

    listed = r"elsewhere.warp.default \(2 uses\)\s+elsewhere.weft.default \(1 use\)"
    with pytest.raises(wick.UnsupportedError, match=listed):
        load(program(forward), randn(2))
