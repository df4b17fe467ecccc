"""The Python package: calling a loaded model."""

import collections
import dataclasses
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from exporting import assert_same, export
from torch import nn
from torch.utils import _pytree as pytree

import wick

DIGITS = Path(__file__).parents[2] / "examples/digits/digits.pt2"

Bounds = collections.namedtuple("Bounds", ["low", "high"])
pytree._register_namedtuple(Bounds, serialized_type_name="binding.Bounds")


@dataclasses.dataclass
class Batch:
    values: torch.Tensor
    weights: torch.Tensor | None = None


torch.export.register_dataclass(Batch, serialized_type_name="binding.Batch")


@pytest.fixture
def load(tmp_path):
    def export_and_load(module, *args, **kwargs):
        return wick.load(export(tmp_path / "model.pt2", module, *args, kwargs=kwargs))

    return export_and_load


class Nested(nn.Module):
    def forward(self, table, pair, *, bounds, scale):
        total = (table["a"] - table[1][0]) * scale
        ordered = collections.OrderedDict(z=total, y=[pair[0] - pair[1]])
        return {"ordered": ordered, 2: (total + bounds.low - bounds.high, None, 7)}


def test_containers_go_in_and_come_out(load):
    a, b, c, d = torch.randn(4, 3)
    args, kwargs = ({"a": a, 1: [b]}, (c, d)), {"bounds": Bounds(a + 1, b * 2), "scale": 2.0}
    model, want = load(Nested(), *args, **kwargs), Nested()(*args, **kwargs)
    got = model(*args, **kwargs)
    assert_same(got, want)
    assert list(got["ordered"]) == ["z", "y"]
    assert (type(got["ordered"]["y"]), type(got[2])) == (list, tuple)
    table = collections.UserDict({1: (b,), "a": a})
    assert_same(model(pair=[c, d], table=table, **kwargs), want)


class Records(nn.Module):
    def forward(self, batch):
        return Batch(batch.values + 1), Bounds(batch.values.amin(), batch.values.amax())


def test_classes_come_back_as_named_tuples(load):
    batch = Batch(torch.tensor([1.0, 5.0]))
    model = load(Records(), batch)
    result, bounds = model(batch)
    assert (type(result).__name__, result.values.tolist()) == ("Batch", [2, 6])
    assert (bounds.low.item(), bounds[1].item()) == (1, 5)
    assert type(model(batch)[0]) is type(result)


def test_any_array_is_an_input(load):
    net, x = nn.Linear(3, 2), torch.randn(4, 3)
    model = load(net, x)
    for given in (x, x.numpy(), wick.from_dlpack(x), x.clone().requires_grad_()):
        assert_same(model(given), net(x))


def test_a_bad_argument_is_named(load):
    model = load(nn.Linear(3, 2), torch.randn(4, 3))
    with pytest.raises(wick.Error, match=r"argument 0: expected a tensor.*got set"):
        model({1})
    with pytest.raises(wick.Error, match=r"input.*int64"):
        model(np.zeros((4, 3), np.int64))
    endless = []
    endless.append(endless)
    with pytest.raises(RecursionError):
        model(endless)


def test_parameters_can_be_read_and_replaced(load):
    net, other, x = nn.Linear(3, 2), nn.Linear(3, 2), torch.randn(4, 3)
    model = load(net, x)
    assert_same(model.parameters(), dict(net.named_parameters()))
    assert_same(model.with_parameters(other.state_dict())(x), other(x))
    assert_same(model(x), net(x))


class RunningTotal(nn.Module):
    def __init__(self):
        super().__init__()
        self.total = nn.Buffer(torch.zeros(1))

    def forward(self, x):
        return self.total.add_(x).clone()


def test_sessions_have_their_own_state(load):
    one = torch.ones(1)
    model = load(RunningTotal(), one)
    assert [model(one).item() for _ in range(2)] == [1, 2]
    assert model.session()(one).item() == 1
    assert model.state()["total"].item() == 2
    model.reset()
    assert model(one).item() == 1


def test_a_call_releases_the_gil(load):
    """With no switching by time, the waiting thread can run only while a call lets go."""
    x = torch.randn(256, 256)
    model, tensor = load(nn.Linear(256, 256), x), wick.from_dlpack(x)
    go, ran = threading.Event(), []
    waiter = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        waiter.start()
        go.set()
        ran_meanwhile = any(model(tensor) is not None and ran for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)
        waiter.join()
    assert ran_meanwhile


def test_the_bundled_model_reads_its_digits():
    model = wick.load(DIGITS)
    args, kwargs = model.sample_inputs()
    assert model(*args, **kwargs).numpy().argmax(-1).tolist() == [3, 1, 4, 9, 5]
    assert "images: float32[" in repr(model)
