"""Exported programs in which `torch.vmap` is not decomposed."""

import pytest
import torch
import torch.nn.functional as F
from exporting import assert_same, program, refused
from torch import nn, randn, vmap
from torch.export import Dim

import wick

SIZES = {"matrix": (20, 12), "stack": (2, 12, 20), "kernel": (8, 6, 3, 3)}
WEIGHTS = {name: nn.Parameter(randn(sizes), requires_grad=False) for name, sizes in SIZES.items()}
ROWS, MATRICES, IMAGES = (12,), (6, 12), (6, 9, 9)


def updated(_, x):
    y = x.clone()
    y[2:5] = x[:3].cumsum(0)
    return y.index_add(0, x[:2].abs().long().clamp(max=11), x[2:4])


# Each takes the module and samples of these sizes.
BATCHED = {
    "perceptron": (lambda m, x: F.linear(x, m.matrix, m.matrix[:, 0]).tanh() @ m.matrix, ROWS),
    "shared left matrix": (lambda m, x, y: (m.matrix @ x[:, None], m.matrix @ y.T), ROWS, MATRICES),
    "shared stacks": (lambda m, x: (x @ m.stack, m.stack.mT @ x.T), MATRICES),
    "products": (lambda m, x, y, z: (x @ y.T, z @ x.T, z.dot(z)), MATRICES, MATRICES, ROWS),
    "stack times matrix": (lambda m, x, y: x @ y, (3, 5, 6), MATRICES),
    "convolution": (lambda m, x: F.max_pool2d(F.conv2d(x, m.kernel, padding=1), 2), IMAGES),
    "resizing": (lambda m, x: F.interpolate(x, (13, 20), mode="bilinear"), (2, 3, 5, 6)),
    "attention": (
        lambda m, x: F.scaled_dot_product_attention(x, x, x, is_causal=True),
        (1, 2, 5, 8),
    ),
    "shapes": (lambda m, x: torch.cat([F.pad(x, (1, -2)).flip(0), x[:, 1:].softmax(0)]), MATRICES),
    "positions": (lambda m, x: (m.matrix[x.argmax()[None]], x.gather(0, x.argmin()[None])), ROWS),
    "updates": (updated, ROWS),
    "constants and numbers": (lambda m, x: (m.matrix.sum(0), x, x * x), ()),
    "complex": (lambda m, x: torch.complex(x, -x).exp(), ROWS),
    "nested": (lambda m, x, y: vmap(lambda row: (row * y) @ m.matrix.T)(x), MATRICES, ROWS),
}
LOOPED = {
    "sorting": (lambda m, x: x.sort().values * 2, ROWS),
    "kernels that vary": (lambda m, x, w: F.conv2d(x, w), IMAGES, (4, 6, 3, 3)),
}


def samples(count, sizes):
    return [randn(count, *each) for each in sizes]


def launches(model, inputs):
    before = wick.stats()["launches"]
    model(*inputs)
    return wick.stats()["launches"] - before


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("name", BATCHED | LOOPED)
def test_all_samples_run_at_once(load, name):
    function, *sizes = (BATCHED | LOOPED)[name]
    net = program(lambda m, inputs: vmap(lambda *each: function(m, *each))(*inputs), **WEIGHTS)
    inputs = samples(30, sizes)
    model = load(net, inputs)
    assert_same(model(inputs), net(inputs), rtol=1e-4, atol=1e-4)
    assert (launches(model, [inputs]) < 30) == (name in BATCHED)


def test_any_number_of_samples(load):
    net = program(lambda m, x: vmap(lambda row: BATCHED["perceptron"][0](m, row))(x), **WEIGHTS)
    model = load(net, randn(7, 12), dynamic_shapes=[{0: Dim("n")}])
    for x in randn(7, 12), randn(1, 12), randn(100, 12):
        assert_same(model(x), net(x), rtol=1e-4, atol=1e-4)
    assert launches(model, [x]) < 10


@pytest.mark.parametrize("count", [1, 5])
def test_other_dimensions_and_shared_arguments(load, count):
    net = program(lambda _, x, y: vmap(torch.sub, (2, None))(x * 2, y))
    inputs = randn(4, 3, count), randn(3)
    assert_same(load(net, *inputs)(*inputs), net(*inputs))


def test_a_write_to_the_samples_is_kept(load):
    net = program(lambda _, x: vmap(lambda row: row.mul_(2).sum())(x))
    mine = randn(5, 4)
    theirs = mine.clone()
    assert_same(load(net, mine)(mine), net(theirs))
    assert_same(mine, theirs)


def test_a_position_out_of_range_is_refused(load):
    net = program(lambda _, x, at: vmap(lambda row, i: row.gather(0, i))(x, at))
    model = load(net, randn(3, 4), torch.tensor([[0], [3], [1]]))
    with refused("got 4 for a dimension of size 4"):
        model(randn(3, 4), torch.tensor([[0], [4], [1]]))


def test_a_gradient(load):
    net = program(lambda m, x: vmap(lambda row: (row @ m.matrix.T).tanh())(x).sum(), **WEIGHTS)
    x = randn(5, 12)
    got = wick.grad(load(net, x))(x)
    assert_same(got, torch.func.grad(net)(x), rtol=1e-4, atol=1e-4)
