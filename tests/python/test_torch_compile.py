"""`torch.compile(..., backend="wick")`."""

import copy
import gc
import subprocess
import sys
import warnings

import pytest
import torch
import torch.nn.functional as F
from exporting import program
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef
from torch.testing import assert_close

import wick


@pytest.fixture(autouse=True)
def _fresh_dynamo():
    torch._dynamo.reset()


def compiled(function, **options):
    return torch.compile(function, backend="wick", options={"strict": True}, **options)


def counted(what, call):
    before = wick.stats()[what]
    call()
    return wick.stats()[what] - before


def small_network():
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 8, 3, 2),
        nn.GroupNorm(2, 8),
        nn.Flatten(2),
        nn.AdaptiveAvgPool1d(8),
        nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True),
    )


@pytest.mark.parametrize("dynamic", [False, True])
def test_training(dynamic):
    theirs = small_network().double()
    mine = copy.deepcopy(theirs)
    model = compiled(mine, dynamic=dynamic, fullgraph=True)
    optimizers = [torch.optim.SGD(each.parameters(), 0.1) for each in (mine, theirs)]
    for batch in (4, 6, 3) if dynamic else (4, 4, 4):
        x, target = torch.randn(batch, 3, 12, 12).double(), torch.randn(batch, 8, 8).double()
        for run, optimizer in zip((model, theirs), optimizers, strict=True):
            optimizer.zero_grad()
            F.mse_loss(run(x), target).backward()
            optimizer.step()
        assert_close(mine.state_dict(), theirs.state_dict())


def test_one_compilation_serves_all_sizes():
    def function(x, y, count):
        return torch.cat([x[:, 1:], y.T * 0.5], 1).softmax(-1) * count, x.shape[0] * count

    model, built = compiled(function, dynamic=True, fullgraph=True), []
    for rows, columns in (5, 7), (9, 4), (33, 20):
        args = torch.randn(rows, 2 * columns)[:, ::2], torch.randn(6, rows), rows + 2
        assert_close(model(*args), function(*args))
        built.append(wick.stats()["kernels_built"])
    assert built[0] == built[-1]


@torch._dynamo.config.patch(capture_scalar_outputs=True, capture_dynamic_output_shape_ops=True)
def test_sizes_and_numbers_from_data():
    def function(x):
        kept = x[x > 0]
        return (kept * x.detach().max().item()).sin()

    model = compiled(function, fullgraph=True)
    for _ in range(2):
        x = torch.randn(20, requires_grad=True)
        results = [run(x) for run in (model, function)]
        assert_close(*results)
        assert_close(*(torch.autograd.grad(y.sum(), x) for y in results))


def test_writes_and_graph_breaks():
    def forward(self, cache, x):
        cache[1:, 2] += x
        self.calls += 1
        torch._dynamo.graph_break()
        return cache.mul_(2) * self.calls if x.sum() > 0 else cache - 1

    modules = [program(forward, calls=nn.Buffer(torch.zeros(()))) for _ in range(2)]
    model, storages = compiled(modules[0]), [torch.ones(4, 9), torch.ones(4, 9)]
    for x in torch.rand(3), -torch.rand(3), torch.rand(3):
        assert_close(model(storages[0][:, 2:6], x), modules[1](storages[1][:, 2:6], x))
        assert_close(*storages)
    assert modules[0].calls == 3


def test_results_alias_as_eagers_do():
    def function(x):
        y = x * 2
        return y[1], y.T[2:], x[1:], x

    x = torch.randn(3, 4)
    got, want = compiled(function)(x), function(x)
    assert_close(got, want)
    got[0].zero_()
    assert not got[1][:, 1].any()
    assert got[2].data_ptr() == want[2].data_ptr()


def test_tensors_cross_without_a_copy():
    model, x = compiled(lambda a, b: a + b), torch.randn(64, 128)
    args = x[:, 64:].T, x[0, :64].expand(64, 64)
    assert_close(model(*args), args[0] + args[1])
    assert counted("bytes_allocated", lambda: model(*args)) == 64 * 64 * 4
    assert counted("launches", lambda: model(*args)) == 1


CHANGES = {
    "in place": lambda layer: layer.weight.mul_(2),
    "through data": lambda layer: layer.weight.data[3, 5].add_(1),
    "through numpy": lambda layer: layer.weight.detach().numpy().__setitem__((3, 5), 7),
    "new data": lambda layer: setattr(layer.weight, "data", torch.randn(64, 64)),
    "new parameter": lambda layer: setattr(layer, "weight", nn.Parameter(torch.randn(64, 64))),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@torch.no_grad()
def test_weights_are_packed_once_and_changes_are_seen(change):
    layer, x = nn.Linear(64, 64), torch.randn(16, 64)
    model = compiled(layer)
    model(x)
    assert counted("launches", lambda: model(x)) == 1
    change(layer)
    for _ in range(40):
        assert_close(model(x), layer(x))
    assert counted("launches", lambda: model(x)) == 1


@torch.no_grad()
def test_a_write_through_an_older_array_is_seen():
    layer, x = nn.Linear(64, 64), torch.randn(16, 64)
    array, model = layer.weight.detach().numpy(), compiled(layer)
    for _ in range(3):
        assert_close(model(x), layer(x))
        array[0, 0] += 1


@torch.no_grad()
def test_graphs_that_share_a_weight_each_see_its_change():
    layer, x = nn.Linear(64, 64), torch.randn(16, 64)
    first, second = compiled(lambda t: layer(t).sin()), compiled(lambda t: layer(t).cos())
    first(x)
    layer.weight.data.mul_(2)
    second(x)
    assert_close(first(x), layer(x).sin())


@torch.no_grad()
def test_instances_share_a_graph_and_are_freed():
    layers, x = [nn.Linear(64, 64) for _ in range(2)], torch.randn(16, 64)
    model = compiled(lambda layer, t: layer(t))
    for i in 0, 1, 0, 1:
        assert_close(model(layers[i], x), layers[i](x))
    memory = StorageWeakRef(layers.pop().weight.untyped_storage())
    gc.collect()
    assert memory.expired()


def test_manual_seed_repeats_a_run():
    model = compiled(lambda x: F.dropout(x, 0.5) + torch.rand_like(x))
    x = torch.zeros(100, requires_grad=True)

    def run(seed):
        torch.manual_seed(seed)
        return torch.stack(
            [torch.cat([y := model(x), *torch.autograd.grad(y.sum(), x)]) for _ in "ab"]
        )

    first = run(1)
    assert torch.equal(run(1), first)
    assert not torch.equal(run(2), first)
    assert not torch.equal(*first)


@torch.library.custom_op("elsewhere::halves", mutates_args=())
def halves(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return x / 2, x / -2


halves.register_fake(lambda x: (torch.empty_like(x), torch.empty_like(x)))
halves.register_autograd(lambda _, a, b: (a - b) / 2)


@pytest.mark.parametrize("dynamic", [False, True])
def test_what_wick_lacks_runs_in_pytorch(dynamic):
    def function(x):
        peak, _ = x.sin().max(0)
        a, b = halves(x.flatten()[1:].exp())
        return halves(a * b)[1].sum() + peak

    x = torch.randn(5, 3, requires_grad=True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        y = torch.compile(function, backend="wick", dynamic=dynamic)(x)
        gradient = torch.autograd.grad(y.sum(), x)
    assert_close((y, gradient), (function(x), torch.autograd.grad(function(x).sum(), x)))
    assert [str(each.message) for each in caught if "wick" in str(each.message)] == [
        "wick cannot run elsewhere.halves.default, and leaves it to PyTorch"
    ]
    torch._dynamo.reset()
    with pytest.raises(Exception, match=r"elsewhere\.halves\.default, and strict forbids"):
        compiled(function)(x)


def test_a_case_that_wick_lacks_runs_in_pytorch():
    def function(x):
        return (x * 2).view(torch.int16) + 1, x.to(torch.float8_e5m2).float() + 1

    x = torch.randn(4)
    with pytest.warns(UserWarning, match="wick cannot run aten"):
        assert_close(torch.compile(function, backend="wick")(x), function(x))


def test_an_unknown_option_is_refused():
    with pytest.raises(Exception, match="expected the option 'strict', but got"):
        torch.compile(torch.sin, backend="wick", options={"fast": True})(torch.ones(2))


def test_it_is_found_by_name_and_runs_on_pytorchs_threads():
    script = """
import os, torch
torch.set_num_threads(2)
x = torch.randn(512, 512)
want = (x @ x).relu()
torch.compile(lambda t: t + 1, backend="aot_eager")(x)
threads = len(os.listdir("/proc/self/task"))
got = torch.compile(lambda t: (t @ t).relu(), backend="wick")(x)
torch.testing.assert_close(got, want, rtol=1e-3, atol=1e-3)
assert len(os.listdir("/proc/self/task")) == threads
"""
    subprocess.run([sys.executable, "-c", script], check=True)
