"""A model's memory limit, and cancelling a call."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from exporting import assert_same, command, export, program
from torch import nn
from torch._higher_order_ops import while_loop
from torch.export import Dim

import wick

LIMIT = 1_000_000


def over_the_limit():
    return pytest.raises(wick.OutOfMemoryError, match=f"memory limit is {LIMIT}")


@pytest.fixture
def outer(tmp_path):
    def forward(self, x):
        self.calls.add_(1)
        return (x[:, None] * x).cumsum(0).amax(0) * self.scale

    module = program(forward, calls=nn.Buffer(torch.zeros(())), scale=nn.Parameter(torch.ones(1)))
    return export(tmp_path / "outer.pt2", module, torch.ones(4), dynamic_shapes=({0: Dim("n")},))


def compiled(path, **options):
    wick.compile_archive(path, path.with_suffix(".wick"), cpus="native", threads=[2])
    return wick.load_compiled(path.with_suffix(".wick"), **options)


@pytest.mark.parametrize(
    "make",
    [
        wick.load,
        compiled,
        lambda path, **options: wick.load_programs(path, **options)["model"],
        lambda path, **options: wick.load(path, **options).session(),
        lambda path, **options: wick.load(path, **options).with_parameters({}),
        lambda path, **options: pickle.loads(pickle.dumps(wick.load(path, **options))),
    ],
)
def test_a_call_is_refused_before_it_does_anything(outer, make):
    model = make(outer, memory_limit=LIMIT)
    before = wick.stats()
    with over_the_limit():
        model(torch.ones(1000))
    assert wick.stats() == before
    for _ in range(3):
        assert_same(model(torch.ones(300)), torch.full([300], 300.0))
    assert model.state()["calls"].item() == 3


def test_sizes_from_data_count(tmp_path):
    module = program(lambda self, counts: torch.repeat_interleave(counts))
    model = wick.load(export(tmp_path / "a.pt2", module, torch.tensor([2, 3])), memory_limit=LIMIT)
    assert model(torch.tensor([1, 2])).tolist() == [0, 1, 1]
    with over_the_limit():
        model(torch.tensor([1, 10**7]))


def test_the_body_of_a_loop_counts_once(tmp_path):
    def forward(self, x):
        def step(i, x):
            return i + 1, (x[:, None] * x).cumsum(0).amax(0).clamp(max=1)

        return while_loop(lambda i, x: i < 50, step, (torch.tensor(0), x))[1]

    sizes = ({0: Dim.DYNAMIC},)
    path = export(tmp_path / "a.pt2", program(forward), torch.ones(4), dynamic_shapes=sizes)
    model = wick.load(path, memory_limit=LIMIT)
    assert_same(model(torch.ones(300)), torch.ones(300))
    with over_the_limit():
        model(torch.ones(1000))


def test_constants_count_at_the_load_but_weights_do_not(tmp_path):
    module = program(lambda self, i: torch.ones(10**7).cumsum(0)[i])
    with over_the_limit():
        wick.load(export(tmp_path / "a.pt2", module, torch.tensor([1])), memory_limit=LIMIT)
    layer, x = nn.Linear(1024, 1024), torch.randn(8, 1024)
    assert_same(wick.load(export(tmp_path / "b.pt2", layer, x), memory_limit=LIMIT)(x), layer(x))


def test_the_limit_is_checked_and_the_command_takes_one(outer):
    with pytest.raises(wick.Error, match="0 bytes or more, but got -1"):
        wick.load(outer, memory_limit=-1)
    line = "bench", outer, "--shape", "x=1000", "--memory-limit", "1MB"
    assert f"memory limit is {LIMIT}" in command(*line, status=1).stderr


def test_another_thread_cancels_an_endless_call(load):
    def forward(self, x):
        return while_loop(lambda x: x.sum() > 0, lambda x: (x.clamp(max=1),), (x,))[0]

    model, cancellation = load(program(forward), -torch.ones(2)), wick.Cancellation()
    launches = wick.stats()["launches"]
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(cancellation.run, model, x=torch.ones(2))
        while wick.stats()["launches"] < launches + 100 and not call.done():
            threading.Event().wait(0.001)
        cancellation.cancel()
        assert isinstance(call.exception(), wick.CancelledError)
        assert pool.submit(model, -torch.ones(2)).result().tolist() == [-1, -1]


def test_a_cancellation_lasts_and_nests():
    outer, inner, x = wick.Cancellation(), wick.Cancellation(), wick.ones(2)
    assert outer.run(inner.run, wick.add, x, x).tolist() == [2, 2]
    outer.cancel()
    assert outer.is_cancelled()
    with pytest.raises(wick.CancelledError):
        outer.run(inner.run, x.add_, 1)
    assert inner.run(x.add_, 1).tolist() == [2, 2]
