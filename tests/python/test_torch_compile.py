"""`torch.compile(..., backend="wick")`."""

import copy
import gc
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from exporting import program, python
from torch import nn
from torch._higher_order_ops import map as map_rows, scan, while_loop
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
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


def emptied_and_refilled(weight):
    storage = weight.untyped_storage()
    size = storage.nbytes()
    storage.resize_(0).resize_(size)
    weight.normal_()


RESIZES = {
    "grown": lambda weight: weight.resize_(80, 64).normal_(),
    "grown twice, then written": lambda weight: weight.resize_(70, 64).resize_(80, 64).normal_(),
    "grown and shrunk": lambda weight: weight.resize_(80, 64).resize_(64, 64),
    "through data": lambda weight: weight.data.resize_(80, 64).normal_(),
    "by out": lambda weight: torch.cat([torch.randn(40, 64)] * 2, out=weight.resize_(0)),
    "emptied and refilled": emptied_and_refilled,
}


@pytest.mark.parametrize("resize", RESIZES.values(), ids=RESIZES)
@pytest.mark.parametrize("kind", [nn.Buffer, lambda x: nn.Parameter(x, False)], ids=["buffer", ""])
def test_a_weight_stays_resizable(kind, resize):
    module = program(lambda self, x: x @ self.weight.T, weight=kind(torch.randn(64, 64)))
    model, x = compiled(module), torch.randn(16, 64)
    model(x)
    resize(module.weight)
    for _ in range(40):
        assert_close(model(x), module(x))
    module.weight.data[3, 5].add_(1)
    assert_close(model(x), module(x))


@torch.no_grad()
def test_a_quiet_weight_is_not_read_again(monkeypatch):
    layer, x = nn.Linear(64, 64), torch.randn(16, 64)
    model = compiled(layer)
    model(x)
    monkeypatch.delattr(wick._core, "checksum")
    assert_close(model(x), layer(x))


@torch.no_grad()
def test_a_users_lazy_clone_of_a_weight_keeps_its_values():
    layer, x = nn.Linear(64, 64), torch.randn(16, 64)
    model, before = compiled(layer), layer.weight.clone()
    model(x)
    lazy = torch._lazy_clone(layer.weight)
    layer.weight.mul_(2)
    assert_close((lazy, model(x)), (before, layer(x)))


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


def test_a_repeated_call_runs_little_python():
    net = nn.Sequential(nn.Linear(8, 8), nn.Tanh()).requires_grad_(False)
    model, x, files = compiled(net), torch.randn(2, 8), []
    model(torch.randn(2, 8))
    sys.setprofile(
        lambda frame, event, _: event == "call" and files.append(frame.f_code.co_filename)
    )
    try:
        got = model(x)
    finally:
        sys.setprofile(None)
    assert_close(got, net(x))
    assert sum("wick/_torch" in name or "runtime_wrappers" in name for name in files) == 1


def test_a_repeated_call_keeps_its_effects():
    def function(x, table, rows):
        torch.set_grad_enabled(False)
        return table[rows] + x

    x, table = torch.randn(3), torch.randn(4, 3)
    lookup, model = compiled(lambda rows: table[rows] + x), compiled(function)
    for row in 0, 1, 2:
        rows = torch.tensor([row])
        assert_close(lookup(rows), table[rows] + x)
        with torch.enable_grad():
            model(x, table, rows)
            assert not torch.is_grad_enabled()
    with pytest.raises(wick.Error, match="got 4 for a dimension of size 4"):
        lookup(torch.tensor([4]))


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


def test_what_a_branch_lacks_is_named():
    def function(x):
        return torch.cond(x.sum() > 0, lambda t: halves(t)[0], torch.sin, (x,))

    with pytest.raises(Exception, match=r"cond \(it needs elsewhere\.halves\.default\)"):
        compiled(function)(torch.ones(2))


def test_a_view_between_widths():
    def function(x):
        return (x * 2).view(torch.int16) + 1

    assert torch.equal(compiled(function)(torch.ones(2)), function(torch.ones(2)))


STAGES = {
    "tracing": "wick._torch._partition",
    "translating": "wick._torch.fallback.CompiledGraph",
    "the first call": "wick._core.compile_graph",
}


@pytest.mark.parametrize("kind", [wick.Error, KeyError])
@pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)
def test_a_graph_that_fails_to_compile_runs_in_pytorch(stage, kind, monkeypatch):
    def fail(*_, **__):
        raise kind("no way")

    def function(x, calls):
        return x.sin() * calls.add_(1)

    monkeypatch.setattr(stage, fail)
    model = torch.compile(function, backend="wick")
    x, calls = torch.randn(3, requires_grad=True), torch.zeros(())
    with pytest.warns(UserWarning, match="wick cannot run this graph .*no way") as caught:
        results = [model(x, calls) for _ in range(2)]
    assert_close(results, [x.sin(), x.sin() * 2])
    assert len([each for each in caught if "wick" in str(each.message)]) == 1
    torch._dynamo.reset()
    with pytest.raises(Exception, match="no way"):
        compiled(function)(x, calls)


@torch.library.custom_op("elsewhere::positive", mutates_args=())
def positive(x: torch.Tensor) -> torch.Tensor:
    return x.clamp(min=0)


positive.register_fake(torch.empty_like)


def test_a_node_that_fails_at_new_sizes_runs_in_pytorch():
    def only_short(x):
        if x.shape[0] > 4:
            raise wick.Error("too long")
        return wick.relu(x)

    def function(x, calls):
        return positive(x * calls.add_(1)) + 1

    wick.define_operator("elsewhere::positive(Tensor x) -> Tensor", only_short)
    model, calls = torch.compile(function, backend="wick", dynamic=True), torch.zeros(())
    assert model(torch.ones(3), calls).tolist() == [2] * 3
    with pytest.warns(UserWarning, match="wick cannot run .*too long"):
        assert model(torch.ones(5), calls).tolist() == [3] * 5


@pytest.mark.filterwarnings("error:wick")
@pytest.mark.parametrize("writes", [False, True])
def test_a_wrong_call_stays_an_error(writes):
    def function(x, index, calls):
        return x[index] * (calls.add_(1) if writes else 2)

    model, x, calls = torch.compile(function, backend="wick"), torch.ones(3), torch.zeros(())
    with pytest.raises(wick.Error, match="out of range"):
        model(x, torch.tensor([7]), calls)
    assert calls <= 1
    assert counted("launches", lambda: model(x, torch.tensor([1]), calls)) > 0


@pytest.mark.filterwarnings("error:wick")
def test_a_wrong_buffer_stays_an_error():
    module = program(lambda self, x: x[self.index], index=nn.Buffer(torch.tensor([7])))
    model, x = torch.compile(module, backend="wick"), torch.randn(3)
    with pytest.raises((IndexError, wick.Error), match=r"out of (range|bounds)"):
        model(x)
    module.index.fill_(1)
    assert counted("launches", lambda: assert_close(model(x), x[1:2])) > 0


@pytest.mark.parametrize("dynamic", [False, True])
def test_istft_of_a_batch(dynamic):
    def function(spectra):
        return torch.istft(spectra, 16, 4, window=torch.hann_window(16))

    x = torch.randn(3, 9, 7, dtype=torch.complex64)
    assert_close(compiled(function, dynamic=dynamic, fullgraph=True)(x), function(x))


def writing_branch(self, x):
    return torch.cond(x.sum() > 0, lambda t: t + self.seen.add_(t), torch.sin, (x,))


def writing_through(view):
    def forward(self, x):
        def write(part):
            return part.mul_(2).add_(1).sum()

        return torch.cond(x.sum() > 0, write, torch.mean, (view(self.seen),)) + self.seen

    return forward


def writing_loop(self, x):
    def body(step, value):
        return step + 1, value + self.seen.add_(1)

    self.seen.mul_(2)
    return while_loop(lambda step, _: step < 3, body, (torch.tensor(0), x))[1], self.seen + 0


def writing_scan(self, x):
    return scan(lambda total, row: (total + self.seen.add_(row), total * 2), x, x)


def writing_map(self, x):
    return map_rows(lambda row: row.add_(1) * 2, self.seen.T) + x.T


def writing_branch_in_a_loop(self, x):
    def body(step, value):
        return step + 1, writing_branch(self, value - 1)

    return while_loop(lambda step, _: step < 3, body, (torch.tensor(0), x))[1]


def writing_condition(self, x):
    return while_loop(lambda _: self.seen.add_(1)[0, 1] % 3 != 0, lambda t: (t + self.seen,), (x,))


@torch.compiler.nested_compile_region
def writing_region(seen, x):
    return x + seen.add_(x)


WRITERS = {
    "branch": writing_branch,
    "slice": writing_through(lambda x: x[1:]),
    "column": writing_through(lambda x: x[:, 1]),
    "loop": writing_loop,
    "scan": writing_scan,
    "map": writing_map,
    "nested": writing_branch_in_a_loop,
    "condition": writing_condition,
    "region": lambda self, x: writing_region(self.seen, writing_region(self.seen, x)),
}


@pytest.mark.parametrize("forward", WRITERS.values(), ids=WRITERS)
@torch.no_grad()
def test_control_flow_writes_a_buffer(forward):
    if torch.__version__ < "2.14" and forward in map(WRITERS.get, ["scan", "map", "nested"]):
        pytest.skip("PyTorch refuses such a write while it traces")
    mine, theirs = (program(forward, seen=nn.Buffer(torch.eye(3, 4))) for _ in range(2))
    model = compiled(mine, fullgraph=True)
    reference = torch.compile(theirs, backend="eager", fullgraph=True)
    for x in torch.rand(3, 4) + 2, -torch.rand(3, 4), torch.rand(3, 4):
        assert_close((model(x), mine.seen), (reference(x), theirs.seen))
    assert not torch.equal(mine.seen, torch.eye(3, 4))


@pytest.mark.parametrize("part", [np.s_[1:], np.s_[:, 1::2]], ids=["offset", "gaps"])
@torch.no_grad()
def test_a_branch_writes_a_buffer_that_is_part_of_a_tensor(part):
    whole, want = torch.eye(4, 6), torch.eye(4, 6)
    module = program(WRITERS["column"], seen=nn.Buffer(whole[part]))
    total = want[part][:, 1].mul_(2).add_(1).sum()
    assert_close(compiled(module, fullgraph=True)(torch.ones(2)), total + want[part])
    assert_close(whole, want)


def test_a_pytorch_that_is_too_old_is_named():
    script = """
    import torch
    torch.__version__ = "2.12.1+cpu"
    try:
        torch.compile(torch.sin, backend="wick")(torch.ones(2))
    except RuntimeError as error:
        print(error)
    """
    assert "PyTorch 2.12.1+cpu is too old for wick's back end, which needs 2.13" in python(script)


def test_an_unknown_option_is_refused():
    with pytest.raises(Exception, match="'strict', 'precision' or 'keep_float32', but got"):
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


SLOPES = torch.rand(4, 3)
SCORE_FUNCTIONS = {
    "none": None,
    "distance": lambda score, b, h, i, j: score + SLOPES[h][b] * (j - i),
    "cap": lambda score, b, h, i, j: 3 * torch.tanh(score / 3),
    "product": lambda score, b, h, i, j: score * (1 + j % 3),
}


@pytest.mark.filterwarnings("ignore:flex_attention called without")
@pytest.mark.parametrize("queries", [2, 600])
@pytest.mark.parametrize("name", SCORE_FUNCTIONS)
def test_flex_attention(name, queries):
    q, k, v = torch.randn(2, 4, queries, 8), torch.randn(2, 2, 600, 8), torch.randn(2, 2, 600, 8)
    mask = create_block_mask(lambda b, h, i, j: j < i, None, None, queries, 600, "cpu")

    def attend(q, k, v):
        return flex_attention(q, k, v, SCORE_FUNCTIONS[name], mask, enable_gqa=True)

    ours = compiled(attend, fullgraph=True)
    assert_close(ours(q, k, v), attend(q, k, v))
    if queries == 600:
        with ThreadPoolExecutor(1) as fresh:  # A new thread has no workspace yet.
            used = counted("bytes_allocated", lambda: fresh.submit(ours, q, k, v).result())
        assert (used < 2 * 4 * 600 * 600 * 4) == (name in ("none", "cap"))


@pytest.mark.parametrize("listed", [False, True])
def test_ctc_loss(listed):
    """PyTorch breaks the graph at lengths that are lists."""
    logits, labels = torch.randn(10, 3, 5, requires_grad=True), torch.randint(1, 5, (3, 4))
    lengths = [x if listed else torch.tensor(x) for x in ([10, 8, 2], [3, 0, 3])]

    def loss(logits):
        return F.ctc_loss(logits.log_softmax(2), labels, *lengths, zero_infinity=True)

    got, want = compiled(loss, fullgraph=not listed)(logits), loss(logits)
    assert_close(got, want)
    assert_close(torch.autograd.grad(got, logits), torch.autograd.grad(want, logits))
