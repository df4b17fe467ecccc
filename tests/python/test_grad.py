"""`grad`, `value_and_grad` and `vjp`. test_conformance.py has each operator's gradient."""

import operator
import random
import subprocess
from pathlib import Path

import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from exporting import assert_same, program, refused
from torch import nn
from torch.utils._pytree import tree_map_only

import wick


def ours(tree):
    return tree_map_only(torch.Tensor, lambda x: wick.from_dlpack(x.detach().clone()), tree)


def assert_same_gradient(function, *args, **tolerances):
    """`function` takes the library first."""
    argnums = tuple(range(len(args)))
    want = torch.func.grad(lambda *given: function(torch, *given), argnums)(*args)
    got = wick.grad(lambda *given: function(wick, *given), argnums)(*ours(args))
    assert_same(got, want, **tolerances)


@pytest.mark.parametrize(
    "name",
    [
        "sigmoid",
        "silu",
        "softplus",
        "relu",
        "abs",
        "gelu",
        "tanh",
        "elu",
        "mish",
        "hardswish",
        "log_sigmoid",
        "sinc",
        "relu6",
    ],
)
def test_edges(name):
    x = torch.tensor([-100.0, -3, -1, 0, 1, 3, 6, 100], requires_grad=True)
    (want,) = torch.autograd.grad(getattr(torch.ops.aten, name)(x).sum(), x)
    assert_same(wick.grad(lambda t: getattr(wick, name)(t).sum())(ours(x)), want)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[0].norm() + x[0].std() + x[0].norm(p=0.5),
        lambda x: x.amax() + 2 * x.max(1).values.sum() + x.cummax(1).values.sum(),
        lambda x: x.prod(1).sum() + x.cumprod(1).sum(),
        lambda x: x.clamp(0, 2).sum() + x.maximum(x.flip(0)).sum(),
    ],
    ids=["norms", "extremes", "products", "limits"],
)
def test_zeros_and_ties(function):
    x = torch.tensor([[0.0, 0, 0], [2, 0, 2], [1, 2, 2]])
    assert_same_gradient(lambda _, t: function(t), x)


def random_view(draw):
    """One step that takes any tensor."""
    a, b, c = (draw.randrange(60) for _ in range(3))

    def dim(x, n):
        return n % x.ndim

    def regroup(x):
        factors = [n for n in range(1, x.numel() + 1) if x.numel() % n == 0]
        return x.reshape(factors[a % len(factors)], -1)

    return draw.choice(
        [
            regroup,
            lambda x: x.transpose(dim(x, a), dim(x, b)),
            lambda x: x.flip(dim(x, a)),
            lambda x: x.roll(b, dim(x, a)),
            lambda x: x[b % len(x) :: 1 + c % 2],
            lambda x: x.unsqueeze(1).expand(len(x), 2, *x.shape[1:]),
            lambda x: x.repeat_interleave(2, dim(x, a)),
            lambda x: x.unfold(0, 1 + b % len(x), 1 + c % 2),
            lambda x: x.diagonal() if x.ndim > 1 else x,
            lambda x: x.flatten(),
        ]
    )


@pytest.mark.parametrize("seed", range(60))
def test_chains_of_views(seed):
    draw = random.Random(seed)
    steps = [random_view(draw) for _ in range(4)]

    def function(library, x):
        for step in steps:
            x = step(x)
        return (x * library.arange(x.numel()).reshape(x.shape)).sum()

    assert_same_gradient(function, torch.randn(4, 6, 2).double())


def test_the_gradient_of_views_fuses():
    def heads(x):
        q, k = x.view(2, 5, 2, 3, 4).permute(2, 0, 3, 1, 4).unbind()
        return (q * k).transpose(1, 2).reshape(10, 12).sum()

    gradient, x = wick.compile(wick.grad(heads)), wick.randn(2, 5, 24)
    gradient(x)
    before = wick.stats()["launches"]
    gradient(x)
    assert wick.stats()["launches"] == before + 1


def test_writes_in_place():
    def function(library, x, w):
        y = x * w
        y[1:, ::2] *= x[:-1, ::2].clone()
        y.T[0] = w[0].exp()
        y[library.tensor([0, 2]), 1] += 1
        return (y.relu_() * x.detach()).sum()

    assert_same_gradient(function, torch.randn(3, 4), torch.randn(4))


def test_containers_and_aux():
    def function(scale, tree, *, power):
        return (tree["a"][0] ** power * tree["b"] * scale).sum(), {"seen": tree["b"] + 1}

    args = torch.randn(2), {"a": [torch.randn(2), torch.randn(3)], "b": torch.randn(())}
    want = torch.func.grad_and_value(function, 1, has_aux=True)(*args, power=3)
    value, gradient = wick.value_and_grad(function, 1, has_aux=True)(*ours(args), power=3)
    assert_same((gradient, value), want)
    assert_same(wick.grad(function, -1, has_aux=True)(*ours(args), power=3), (want[0], want[1][1]))


def test_only_the_argument_varies():
    x = wick.tensor([3.0])
    assert wick.grad(lambda t: (t * x).sum())(x).item() == 3
    inside = wick.compile(lambda: wick.grad(lambda t: (t * wick.ones(1)).sum())(wick.ones(1)))
    assert inside().item() == 1


def test_second_derivatives():
    def penalty(library, x, weight):
        def inner(t):
            functions = F if library is torch else wick
            y = functions.group_norm(functions.conv2d(t, weight, None, 2, 1), 2)
            y = functions.silu(functions.max_pool2d(y, 2)).flatten(1)
            return (y.softmax(-1) @ y.T).sigmoid().sum()

        return (getattr(library, "func", library).grad(inner)(x) ** 2).sum()

    assert_same_gradient(
        penalty, torch.randn(2, 3, 8, 7).double(), torch.randn(4, 3, 3, 3).double()
    )


def test_compiled_for_all_sizes():
    def function(x, w):
        return ((x @ w).reshape(-1, 2)[1:].softmax(-1) ** 2).mean()

    gradient = wick.compile(wick.grad(wick.compile(function), (0, 1)), dynamic=True)
    built = []
    for rows in 5, 9, 40:
        args = torch.randn(rows, 8), torch.randn(8, 6)
        assert_same(gradient(*ours(args)), torch.func.grad(function, (0, 1))(*args))
        built.append(wick.stats()["kernels_built"])
    assert built[0] == built[-1]


def test_sizes_from_data():
    x = torch.randn(20)
    assert_same_gradient(lambda _, t: t[t > 0].square().mean(), x)
    y, pull_back = wick.vjp(lambda t: t[t > 0] * 2, ours(x))
    assert_same(pull_back(wick.ones_like(y)), (2.0 * (x > 0),))


def test_half_types():
    args = torch.randn(8, 16).bfloat16(), torch.randn(16, 8).bfloat16()
    assert_same_gradient(lambda _, x, w: (x @ w).tanh().sum(), *args, rtol=0.03, atol=0.03)


def test_nested_tensors():
    members, weight = [torch.randn(n, 8) for n in (3, 6, 1)], torch.randn(8, 8)

    def one(x, w):
        heads = F.linear(x, w).unflatten(-1, (2, 4)).transpose(0, 1)
        return F.scaled_dot_product_attention(heads, heads, heads).square().sum()

    def batch(x, w):
        heads = wick.linear(x, w).unflatten(-1, (2, 4)).transpose(1, 2)
        return wick.scaled_dot_product_attention(heads, heads, heads).square().values().sum()

    want = torch.func.grad(lambda xs, w: sum(one(x, w) for x in xs), (0, 1))(members, weight)
    for function in wick.grad(batch, (0, 1)), wick.compile(wick.grad(batch, (0, 1))):
        of_members, of_weight = function(wick.nested(members), ours(weight))
        assert_same((list(of_members.unbind()), of_weight), want, rtol=1e-4, atol=1e-4)


def test_a_pullback_sees_the_call_as_it_was():
    x, calls = wick.ones(100), wick.zeros(())

    def function(t):
        calls.add_(1)
        return {"kept": wick.dropout(t * t, 0.5, True), "twice": t * calls * 2}

    y, pull_back = wick.vjp(function, x)
    x.zero_()
    for _ in range(2):
        (gradient,) = pull_back({"twice": wick.ones(100), "kept": wick.ones(100)})
        assert gradient.tolist() == (2 * y["kept"] + 2).tolist()
    assert calls.item() == 1


def test_vjp_inside_a_trace():
    def product(x, v):
        return wick.vjp(wick.sin, x)[1](v)[0].sum()

    x, v = torch.randn(3), torch.randn(3)
    assert_same(wick.compile(wick.grad(product))(*ours((x, v))), -x.sin() * v)


def hermitian(a):
    return a + a.mH


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize(
    ("function", "sizes"),
    [
        (lambda linalg, a: linalg.svd(a, False)[0], (5, 3)),
        (lambda linalg, a: linalg.svd(a, False)[2], (3, 5)),
        (lambda linalg, a: operator.matmul(*linalg.svd(a, False)[::2]), (4, 4)),
        (lambda linalg, a: linalg.eigh(hermitian(a))[1], (4, 4)),
        (lambda linalg, a: linalg.solve(a, a.exp()), (4, 4)),
    ],
    ids=["u", "v", "polar", "eigh", "solve"],
)
def test_factors_whose_signs_are_arbitrary(function, sizes, dtype):
    def loss(library, a):
        return (function(library.linalg, a).abs() ** 3).sum()

    assert_same_gradient(loss, torch.randn(sizes, dtype=dtype))


def assert_model_gradients(model, module, *args):
    loss = wick.grad(lambda p: model.with_parameters(p)(*args).square().mean())
    module(*args).square().mean().backward()
    want = {
        name: torch.zeros_like(x) if x.grad is None else x.grad
        for name, x in module.named_parameters()
    }
    assert_same(loss(model.parameters()), want, rtol=1e-3, atol=1e-5)


def test_a_loaded_model_in_training(load):
    module = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.GELU(), nn.Linear(6, 2))
    x = torch.randn(4, 3, 8, 8)
    model = load(module, x)
    assert_model_gradients(model, module, x)
    assert_same(model.state()["1.running_var"], module[1].running_var)


def test_tied_and_frozen_parameters(load):
    def forward(self, ids):
        with torch.no_grad():
            shift = self.frozen(self.table(ids))
        return self.head(self.table(ids) + shift)

    module = program(
        forward, table=nn.Embedding(9, 4), head=nn.Linear(4, 9), frozen=nn.Linear(4, 4)
    )
    module.head.weight = module.table.weight
    ids = torch.randint(9, (5,))
    assert_model_gradients(load(module, ids), module, ids)


def test_a_loop(load):
    module = program(lambda self, x: self.rnn(x)[0], rnn=nn.LSTM(3, 5, 2, bidirectional=True))
    x = torch.randn(6, 2, 3)
    assert_model_gradients(load(module, x), module, x)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_branch(load, sign):
    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda t: self.a(t).sin(), lambda t: self.b(t) * 2, (x,))

    module, x = program(forward, a=nn.Linear(3, 3), b=nn.Linear(3, 3)), torch.rand(2, 3)
    assert_model_gradients(load(module, x), module, x * sign)


def test_refusals():
    x = wick.ones(2, 2)
    with refused("grad: expected the function to return a floating tensor of one element"):
        wick.grad(wick.sin)(x)
    with refused("expected floating or complex tensors to differentiate by, but got int64[2, 2]"):
        wick.grad(lambda t: (t * 1.0).sum())(x.long())
    with refused("expected tensors to differentiate by, but got 2"):
        wick.grad(lambda t: (x * t).sum())(2)
    with refused("expected argnums among 1 positional arguments"):
        wick.grad(wick.sum, 1)(x)
    with pytest.raises(wick.UnsupportedError, match="linalg_eigvals: has no gradient"):
        wick.grad(lambda t: wick.linalg.eigvals(t).abs().sum())(x)


def test_the_finetuning_example(tmp_path):
    archive = Path(__file__).parents[2] / "examples/digits/digits.pt2"
    example = Path(wick.__file__).parents[2] / "examples/finetune"
    log = subprocess.check_output([example, archive, tmp_path / "new.safetensors"], text=True)
    losses = [float(line.split()[-1]) for line in log.splitlines()]
    assert losses[-1] < losses[0] / 20

    exported = torch.export.load(archive)
    module, negatives = exported.module(), 1 - exported.example_inputs[0][0]
    assert module(negatives).argmax(1).tolist() != [3, 1, 4, 9, 5]
    module.load_state_dict(safetensors.torch.load_file(tmp_path / "new.safetensors"))
    assert module(negatives).argmax(1).tolist() == [3, 1, 4, 9, 5]
