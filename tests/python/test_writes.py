"""A refused write leaves a caller's tensor and a model's state as they were."""

import pytest
import torch
from against_torch import randn
from exporting import assert_same, both_forms, export, program, refused
from torch import nn

import wick

WRITES = {
    "index_put_": lambda x, at, rows: x.index_put_((at,), rows),
    "index_copy_": lambda x, at, rows: x.index_copy_(0, at, rows),
    "index_add_": lambda x, at, rows: x.index_add_(0, at, rows),
    "index_fill_": lambda x, at, rows: x.index_fill_(0, at, 7),
    "index_reduce_": lambda x, at, rows: x.index_reduce_(0, at, rows, "amax", include_self=False),
    "scatter_": lambda x, at, rows: x.scatter_(0, at[:, None].expand(2, 3), rows),
    "scatter_add_": lambda x, at, rows: x.scatter_add_(0, at[:, None].expand(2, 3), rows),
    "put_": lambda x, at, rows: x[:, 0].put_(at, rows[:, 0]),
    "rows_that_are_looked_up": lambda x, at, rows: x[:2].add_(rows[at % 10]),
}
each_write = pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
GOOD, BAD = torch.tensor([1, 0]), torch.tensor([1, 9])


@each_write
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_eagerly(write, dtype):
    x = randn(4, 3, dtype=dtype)
    before = x.clone()
    with refused("got 9 for a dimension of size"):
        write(*map(wick.from_dlpack, (x, BAD, randn(2, 3, dtype=dtype))))
    assert_same(x, before)


@each_write
@both_forms
def test_a_cache_outlasts_a_bad_call(write, decompose, tmp_path):
    def forward(self, at, rows):
        write(self.cache, at, rows)
        return self.cache + 0

    module, rows = program(forward, cache=nn.Buffer(randn(4, 3))), randn(2, 3)
    model = wick.load(export(tmp_path / "model.pt2", module, GOOD, rows, decompose=decompose))
    with refused("got 9 for a dimension of size"):
        model(BAD, randn(2, 3))
    assert_same(model(GOOD, rows), module(GOOD, rows))


def test_a_negative_index_is_named_as_it_was_given():
    with refused("got -11 for a dimension of size 4"):
        wick.ones(4)[wick.tensor([0, -11])]
