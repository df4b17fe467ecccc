"""A loaded model: its sizes, its arguments, its state and its errors."""

import collections
import copy
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from exporting import assert_same, both_forms, command, export, program, refused
from torch import nn, ones, randn
from torch.export import Dim
from torch.utils import _pytree as pytree

import wick

Pair = collections.namedtuple("Pair", ["first", "second"])
pytree._register_namedtuple(Pair, serialized_type_name="model.Pair")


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


def test_specialisations_share_the_packed_weights(load):
    net = program(lambda self, x: self.linear(x).squeeze(0), linear=nn.Linear(512, 512))
    model = load(net, randn(3, 512), dynamic_shapes=({0: Dim("n")},))
    x, allocated = randn(1, 512), wick.stats()["bytes_allocated"]
    assert_same(model(x), net(x))
    assert wick.stats()["bytes_allocated"] - allocated < net.linear.weight.nbytes / 4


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
        scaled = x * n**-0.5 + n / 3 + torch.sym_sqrt(n) + torch.tensor([n, n + 0.5]).sum()
        return (
            scaled,
            x.new_ones(torch.sym_max(n, 6) + n % 3, -(-n // 4), n**2),
            2 * n - 1,
            (n + 7) & -8,
            n & 13 | 2,
        )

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


def test_a_size_from_data_is_never_guessed(tmp_path):
    def forward(self, x, count):
        n = count.item()
        torch._check(n >= 0)
        ramp = torch.arange(n, dtype=x.dtype)
        padded, cropped = nn.functional.pad(x, (0, n)), nn.functional.pad(ramp, (2, -1))
        return torch.cat([x[x > 0], ramp, x.new_zeros(0)]), padded, cropped

    net, x = program(forward), randn(5)
    path = export(tmp_path / "model.pt2", net, x, torch.tensor(3))
    model, built = wick.load(path), wick.stats()["kernels_built"]
    for n in (1, 4, 300):
        assert_same(model(x * n, torch.tensor(n)), net(x * n, torch.tensor(n)))
    assert wick.stats()["kernels_built"] == built
    with refused(">= 0"):
        model(x, torch.tensor(-1))
    graph = command("inspect", path, "--graph").stdout
    assert "u0 >= 0" in graph
    assert "guard" not in graph
    assert "ceil" not in graph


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


def test_a_write_to_one_input_shows_in_another_that_overlaps_it(load):
    def forward(self, x, y):
        before = y * 1
        x.reshape(-1).add_(y.flatten() + 1)
        return before, y * 1, x

    net, rows = program(forward), {0: Dim("n")}
    model = load(net, randn(3, 4), randn(3, 4), dynamic_shapes=(rows, rows))
    for views in [
        lambda t: (t[:4], t[:4]),
        lambda t: (t[2:6], t[1:5]),
        lambda t: (t[1:6], t[3:8]),
        lambda t: (t[:4], t[2:6].t()),
        lambda t: (t[:2], t[1].expand(2, 4)),
    ]:
        mine = randn(8, 4)
        theirs = mine.clone()
        assert_same(model(*views(mine)), net(*views(theirs)))
        assert_same(mine, theirs)
    built = wick.stats()["kernels_built"]
    model(mine[:7], mine[1:])
    assert wick.stats()["kernels_built"] == built


def test_overlapping_inputs_must_line_up(load):
    model = load(program(lambda self, x, y: x.add_(y)), ones(4), ones(4).half())
    x = ones(4)
    with refused("float16[4] share, but their elements do not line up"):
        model(x, x.view(torch.half)[2:6])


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


def test_the_state_may_be_passed_as_an_input(load):
    def forward(self, x):
        self.table += 1
        return x * 2

    net = program(forward, table=nn.Buffer(randn(2, 3)))
    model = load(net, randn(3))
    for row in (1, 0):
        assert_same(model(model.state()["table"][row].numpy()), net(net.table[row]))


def test_a_cache_is_updated_where_it_lies(load):
    def forward(self, x):
        start = self.length.item()
        torch._check(start >= 0)
        torch._check(start + x.shape[0] <= 4096)
        self.length += x.shape[0]
        self.rows.narrow(0, start, x.shape[0]).copy_(x)
        return self.rows.narrow(0, 0, start + x.shape[0]).sum(0)

    rows, length = nn.Buffer(torch.zeros(4096, 256)), nn.Buffer(torch.tensor(0))
    net = program(forward, rows=rows, length=length)
    model = load(net, randn(3, 256), dynamic_shapes=({0: Dim("n", max=4096)},))
    allocated = wick.stats()["bytes_allocated"]
    with ThreadPoolExecutor(1) as thread:  # A new thread has no workspace to hide a copy in.
        for x in (randn(5, 256), randn(1, 256), randn(1, 256)):
            assert_same(thread.submit(model, x).result(), net(x))
    assert wick.stats()["bytes_allocated"] - allocated < rows.nbytes / 4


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


# Operators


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


def test_a_message_that_is_not_utf8_still_arrives(tmp_path):
    with pytest.raises(wick.Error, match="caf\ufffd"):
        wick.load(os.fsencode(tmp_path) + b"/caf\xe9.pt2")
