"""Around a model: state dicts, NumPy's arrays and functions, extra files, and messages."""

import collections
import copy
import pickle

import numpy as np
import pytest
import torch
from exporting import (
    GRAPH,
    assert_same,
    both_forms,
    program,
    read_entries,
    refused,
    write_entries,
)
from torch import nn, ones, randn

import wick

aten = wick.ops.aten

# State dicts


def test_a_state_dict_replaces_buffers(load):
    old, new, x = nn.BatchNorm1d(2).eval(), nn.BatchNorm1d(2).eval(), randn(3, 2)
    new.running_mean += 5
    model = load(old, x)
    replaced = model.with_parameters(new.state_dict())
    assert_same(replaced(x), new(x))
    assert_same(pickle.loads(pickle.dumps(replaced))(x), new(x))
    assert_same(model(x), old(x))
    with refused("buffer 'running_var': expected float32[2], but got float32[3]"):
        model.with_parameters({"running_var": ones(3)})


def counter():
    return program(lambda self, x: self.total.add_(x) + 0, total=nn.Buffer(torch.zeros(1)))


def test_replaced_state_is_where_a_model_begins(load):
    one, start = ones(1), torch.tensor([10.0])
    model = load(counter(), one).with_parameters({"total": start})
    assert [model(one).item(), model(one).item(), model.session()(one).item()] == [11, 12, 11]
    twin = pickle.loads(pickle.dumps(model))
    assert twin(one).item() == 13
    twin.reset()
    assert (twin(one).item(), start.item()) == (11, 10)


def test_state_is_replaced_inside_a_trace(load):
    model = load(counter(), ones(1))

    @wick.compile
    def step(total, x):
        replaced = model.with_parameters({"total": total})
        return replaced(x), replaced.state()["total"]

    assert_same(step(torch.tensor([10.0]), ones(1)), (torch.tensor([11.0]),) * 2)
    assert model.state()["total"].item() == 0


def test_replaced_buffers_still_view_each_other(tmp_path):
    def make():
        table = randn(2, 3)
        members = {"table": nn.Buffer(table), "row": nn.Buffer(table[1])}
        return program(lambda self, x: self.table.add_(x).sum(0) + self.row, **members)

    x, new = randn(3), make()
    torch.export.save(torch.export.export(make(), (x,)), tmp_path / "model.pt2")
    model = wick.load(tmp_path / "model.pt2").with_parameters(new.state_dict())
    twin, want = pickle.loads(pickle.dumps(model)), new(x)
    assert_same([model(x), twin(x)], [want, want])


# Writes to arrays

UNSHARED = {
    "reversed": lambda: np.zeros(3, np.float32)[::-1],
    "read-only": lambda: np.frombuffer(bytes(12), np.float32),
    "misaligned": lambda: np.frombuffer(bytearray(13), np.float32, offset=1),
}
WRITERS = {
    "in place": lambda x: aten.add_(x, 1),
    "item": lambda x: wick.alias(x).__setitem__(0, 1),
    "view": lambda x: wick.select(x, 0, 1).fill_(1),
    "out": lambda x: wick.add(wick.ones(3), 1, out=x),
    "compile": wick.compile(lambda x: x.mul_(2).sum()),
    "captured": lambda x: wick.compile(lambda y: aten.add_(x, y))(wick.ones(3)),
}


@pytest.mark.parametrize("make", UNSHARED.values(), ids=UNSHARED)
@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_write_that_could_not_arrive_is_refused(write, make):
    with refused("but got an array that is read-only, reversed or misaligned"):
        write(make())


@both_forms
def test_a_model_refuses_such_a_write_before_any_other(load, decompose):
    def forward(self, x, y):
        return self.total.add_(1) + x.add_(y)

    net = program(forward, total=nn.Buffer(torch.zeros(3)))
    model = load(net, ones(3), ones(3), decompose=decompose)
    for make in UNSHARED.values():
        with refused("input 'x': expected memory that can be written to"):
            model(make(), ones(3))
    assert model.state()["total"].tolist() == [0, 0, 0]
    x = np.ones(3, np.float32)
    model(x, np.arange(3, dtype=np.float32)[::-1])
    assert x.tolist() == [3, 2, 1]


def test_a_view_of_such_an_array_is_read_only():
    with pytest.raises(ValueError, match="read-only"):
        wick.alias(UNSHARED["reversed"]()).numpy()[0] = 1


def test_copies_that_were_asked_for_take_writes():
    for convert in (wick.tensor, wick.as_tensor, wick.from_numpy, wick.from_dlpack):
        assert convert(UNSHARED["read-only"]()).add_(1).tolist() == [1, 1, 1]
    buffers = []
    data = pickle.dumps(wick.ones(2), protocol=5, buffer_callback=buffers.append)
    assert pickle.loads(data, buffers=map(bytes, buffers)).add_(1).tolist() == [2, 2]


def test_an_array_as_out_is_not_resized():
    out = np.zeros(2, np.float32)
    wick.add(wick.ones(2), 1, out=out)
    assert out.tolist() == [2, 2]
    with refused("add: expected float32[3] as out, but got float32[2]"):
        wick.add(wick.ones(3), 1, out=out)


# Dtypes


def test_numpys_usual_dtypes_are_converted(load):
    net = program(lambda self, ids, x: self.table(ids) * x, table=nn.Embedding(5, 2))
    ids, x = torch.tensor([4, 0, 1]), randn(3, 2)
    model = load(net, ids, x)
    given = ids.numpy().astype(np.int32), x.numpy().astype(np.float64)
    assert_same(model(*given), net(ids, x))
    assert_same(wick.compile(model)(*given), net(ids, x))
    for wrong in (np.uint64, np.bool_, np.float32):
        with refused("input 'ids': expected int64[3], but got"):
            model(ids.numpy().astype(wrong), x)


def test_an_input_that_is_written_to_is_not_converted(load):
    model = load(program(lambda self, x: x.add_(1) * 2), ones(3))
    for call in (model, wick.compile(model)):
        with refused("input 'x': expected float32, but got float64, which is not converted"):
            call(np.zeros(3))


# NumPy's functions

FUNCTIONS = [
    *(np.argmax, np.argmin, np.argsort, np.mean, np.sum, np.prod, np.std, np.var),
    *(np.max, np.min, np.all, np.any, np.cumsum, np.round, np.transpose, np.nonzero, np.size),
    lambda x: np.mean(x, axis=-1, keepdims=True, dtype=np.float64),
    lambda x: np.clip(a=x, a_min=1, a_max=2),
    lambda x: np.squeeze(x, axis=0),
    lambda x: np.take(x, [1], axis=1),
    lambda x: np.repeat(x, 2),
    lambda x: np.concatenate([x, x]),
    lambda x: np.stack(collections.deque([x, x])),
]


def test_numpys_functions_take_a_tensor():
    x = np.array([[3.5, 0.0, 2.0]], np.float32)
    for function in FUNCTIONS:
        got, want = function(wick.from_dlpack(x)), function(x)
        assert type(got) is type(want)
        np.testing.assert_array_equal(got, want, strict=True)
    assert np.shape(wick.ones(2, 3, device="meta")) == (2, 3)
    assert np.squeeze(wick.from_dlpack(x)).numpy().tolist() == x[0].tolist()


# Extra files


def test_extra_files(tmp_path):
    files, path = {"labels.json": '["é"]', "a/b.txt": ""}, tmp_path / "model.pt2"
    exported = torch.export.export(nn.ReLU(), (ones(2),))
    torch.export.save(exported, path)
    assert wick.load(path).extra_files() == {}
    torch.export.save(exported, tmp_path / "with.pt2", extra_files=files)
    assert copy.copy(wick.load(tmp_path / "with.pt2")).extra_files() == files

    flat = {"serialized_exported_program.json": read_entries(path)[GRAPH], "extra_files/x": b"\xff"}
    text = wick.load(write_entries(tmp_path / "flat.pt2", flat, folder="")).extra_files()["x"]
    assert text.encode(errors="surrogateescape") == b"\xff"


# Messages


def test_a_message_does_not_repeat_a_large_input(load):
    numbers, text, x = [0.5] * 100_000, "é" * 100_000, wick.ones(2)
    model = load(program(lambda self, table, mode: table["x"] + 1), {"x": ones(2)}, "fast")
    for call in [
        lambda: model(numbers, "fast"),
        lambda: model({"x": numbers}, "fast"),
        lambda: model(dict.fromkeys(range(100_000)), "fast"),
        lambda: model({"x": x}, text),
        lambda: model({"x": x}, "fast", **{text: 1}),
        lambda: model.with_parameters({text: x}),
        lambda: wick.load(text),
        lambda: wick.relu(numbers),
        lambda: aten.relu.default(numbers),
        lambda: x.view([1] * 100_000),
        lambda: x[text],
        lambda: x.to(text),
        lambda: wick.cross_entropy(x, x, reduction=text),
    ]:
        with pytest.raises(wick.Error) as raised:
            call()
        assert len(str(raised.value)) < 1000
        assert "\ufffd" not in str(raised.value)
