"""Operators that the user defines, and models that are called inside one."""

import copy
import itertools
import re

import numpy as np
import pytest
import torch
from exporting import assert_same, both_forms, program, refused
from torch import nn, randn
from torch.export import Dim

import wick

ROWS = ({0: Dim("n")},)
numbers = itertools.count()


@pytest.fixture
def custom():
    """Defines an operator in both libraries, under a new name, and returns PyTorch's."""
    library = torch.library.Library(f"custom{next(numbers)}", "DEF")

    def define(signature, reference, function, *, fake=None, **options):
        library.define(f"op{signature}")
        library.impl("op", reference, "CompositeExplicitAutograd")
        if fake:
            torch.library.register_fake(f"{library.ns}::op", fake, lib=library)
        wick.define_operator(f"{library.ns}::op{signature}", function, **options)
        return getattr(torch.ops, library.ns).op

    return define


def test_a_composition_fuses_and_keeps_sizes_symbolic(load, custom):
    shown = []

    def fold(x, gain=2.0, *, shift=None):
        rows, columns = x.shape
        shown.append(repr(x))
        return (x * gain / (rows + 1) + x[rows // 2]).reshape(rows * 2, columns // 2) + shift

    op = custom(
        "(Tensor x, float gain=2.0, *, Tensor? shift=None) -> Tensor",
        fold,
        fold,
        fake=lambda x, *_, shift: x.new_empty(x.shape[0] * 2, 3),
    )
    net = program(lambda self, x: op(x + 1, shift=self.shift).relu(), shift=nn.Buffer(randn(3)))
    model = load(net, randn(3, 6), dynamic_shapes=ROWS)
    assert re.fullmatch(r"tensor\(\.\.\., size=\(s\d+, 6\)\)", shown[-1])
    for x in (randn(5, 6), randn(8, 6)):
        before = wick.stats()
        assert_same(model(x), net(x))
        assert wick.stats()["launches"] == before["launches"] + 1
        assert wick.stats()["kernels_built"] == before["kernels_built"]


def test_a_function_with_a_size_that_only_it_can_tell(load, custom):
    def above(x, limit):
        values = x.numpy()
        return values[values > limit], np.flip(values, 0)

    op = custom(
        "(Tensor x, SymInt limit) -> (Tensor, Tensor)",
        lambda x, limit: (x[x > limit], x.flip(0)),
        above,
        fake=lambda x, limit: (x.new_empty(torch.library.get_ctx().new_dynamic_size()), x.clone()),
        shape_rule=lambda x, limit: [(x.dtype, [-1]), (x.dtype, x.shape)],
    )
    net = program(lambda self, x: [part * 2 for part in op(x * 9, x.shape[0] - 3)])
    model = load(net, randn(6), dynamic_shapes=({0: Dim.DYNAMIC},))
    for x in (randn(4), randn(9), -torch.ones(5)):
        assert_same(model(x), net(x))


@both_forms
@pytest.mark.parametrize("options", [{}, {"shape_rule": lambda *_: []}], ids=["traced", "opaque"])
def test_an_operator_writes_to_an_argument(load, custom, decompose, options):
    def accumulate(x, total):
        total += x

    op = custom("(Tensor x, Tensor(a!) total) -> ()", accumulate, accumulate, **options)

    def forward(self, x):
        op(x, self.totals[1])
        return self.totals * 2

    net, x = program(forward, totals=nn.Buffer(randn(2, 3))), randn(3)
    model = load(net, x, decompose=decompose)
    for _ in range(2):
        assert_same(model(x), net(x))


def test_a_function_takes_and_gives_complex_numbers(load, custom):
    op = custom(
        "(Tensor[] zs) -> Tensor",
        lambda zs: zs[0] * zs[1],
        lambda zs: zs[0].numpy() * zs[1].numpy(),
        shape_rule=lambda zs: [(zs[0].dtype, zs[0].shape)],
    )
    net, z = program(lambda self, z: op([z.t(), z.t().real])), randn(2, 3, dtype=torch.cfloat)
    assert_same(load(net, z)(z), net(z))


def test_a_function_is_held_to_its_shape_rule(load, custom):
    def function(x):
        if x[0] < 0:
            raise KeyError("mine")
        return x[1:] if x[0] == 0 else (x, x)

    op = custom(
        "(Tensor x) -> Tensor", torch.clone, function, shape_rule=lambda x: [(x.dtype, x.shape)]
    )
    model = load(program(lambda self, x: op(x)), randn(3))
    with refused("op: the shape rule gave float32[3], but the function returned float32[2]"):
        model(torch.zeros(3))
    with refused("op: the shape rule gave 1 results, but the function 2"):
        model(torch.ones(3))
    with pytest.raises(KeyError, match="mine"):
        model(-torch.ones(3))


def test_an_operator_can_be_called_directly():
    wick.define_operator("direct::traced(Tensor x) -> Tensor", lambda x: x + 1)
    wick.define_operator(
        "direct::opaque(Tensor x) -> Tensor",
        lambda x: x.numpy() * 2,
        shape_rule=lambda x: [(x.dtype, x.shape)],
    )
    x = randn(3)
    assert_same(wick.ops.direct.opaque(wick.ops.direct.traced.default(x)), (x + 1) * 2)
    assert not hasattr(wick.ops, "indirect")


def test_a_bad_definition_is_refused():
    with refused('expected a schema such as "mylib::name(Tensor x) -> Tensor", but got "f(Tensor'):
        wick.define_operator("f(Tensor x) -> Tensor", abs)
    with refused("aten.relu.default is already registered"):
        wick.define_operator("aten::relu(Tensor self) -> Tensor", abs)


def test_a_model_inside_a_trace_joins_it(load, custom):
    def forward(self, x):
        self.calls += 1
        return self.linear(x.mul_(2)).flatten() * self.calls

    net = program(forward, linear=nn.Linear(4, 4), calls=nn.Buffer(torch.zeros(())))
    inner = load(net, randn(3, 4), dynamic_shapes=({0: Dim("n", max=6)},))

    def twice(model, x):
        x = x.t().clone()
        return model(x) + model(x) + x.flatten()

    op = custom(
        "(Tensor x) -> Tensor",
        lambda x: twice(net, x),
        lambda x: twice(inner, x),
        fake=lambda x: x.new_empty(x.numel()),
    )
    outer = load(program(lambda self, x: op(x)), randn(4, 3), dynamic_shapes=({1: Dim("n")},))
    for x in (randn(4, 5), randn(4, 1)):
        assert_same(outer(x), op(x))
    assert inner.state()["calls"].item() == 4
    with pytest.raises(wick.Error, match=r"input 'x': s\d+ must be at most 6"):
        outer(randn(4, 7))


def test_parameters_may_be_replaced_inside_a_trace(load, custom):
    net = nn.Linear(4, 4)
    inner = load(net, randn(2, 4))
    op = custom(
        "(Tensor x, Tensor bias) -> Tensor",
        lambda x, bias: torch.func.functional_call(copy.deepcopy(net), {"bias": bias * 2}, x),
        lambda x, bias: inner.with_parameters({"bias": bias * 2})(x),
        fake=lambda x, bias: x.clone(),
    )
    outer = load(program(lambda self, x, bias: op(x, bias)), randn(2, 4), randn(4))
    x, bias = randn(2, 4), randn(4)
    assert_same(outer(x, bias), op(x, bias))
