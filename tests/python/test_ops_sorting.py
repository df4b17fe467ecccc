import pytest
import torch
from against_torch import (
    INF,
    NAN,
    assert_agrees,
    assert_refused,
    assert_values_agree,
    call,
    each,
    flags,
    randint,
    randn,
    to_wick,
)

import wick

X = randn(4, 5, 6)
TIES = randint(-3, 4, 3, 23).float()
EXTREMES = torch.tensor([[NAN, 0.0, -INF, -0.0, 1.0, -NAN, INF, 0.0], [2.0] * 8])
GAPS = torch.tensor([[1.0, NAN, 3.0, 2.0, NAN], [5.0, 4.0, 1.0, 3.0, 2.0]])
EDGES = torch.tensor([-2.0, 0.0, 0.0, 1.0, 3.0])


@each(
    call("sort", X.mT, 1, True),
    call("sort", torch.tensor(2.0)),
    call("sort.stable", EXTREMES, stable=True),
    call("sort.stable", EXTREMES.double(), stable=True, descending=True),
    call("sort.stable", randint(-900, 900, 40, 700).float(), stable=True),
    call("sort.stable", randint(-(2**62), 2**62, 600), stable=True, descending=True),
    call("argsort.stable", flags(9), stable=True),
    call("topk", X, 2, 1),
    call("topk", X, 0),
    call("topk", randn(40, 3000), 7, -1, False),
    call("topk", torch.arange(500.0), 20),
    call("kthvalue", X, 4, 1, True),
    call("median.dim", X, 2),
    call("median.dim", GAPS, 1),
    call("nanmedian.dim", GAPS, 1),
    call("median", X),
    call("mode", torch.tensor([[1, 2, 2, 3, 2], [4, 4, 0, 0, 4]])),
    call("quantile", X, torch.tensor([0.0, 0.3, 1.0]), 1, True),
    call("quantile.scalar", GAPS, 0.4, 1, interpolation="higher"),
    call("nanquantile.scalar", GAPS, 0.4, 1, interpolation="midpoint"),
)
def test_order(call):
    assert_agrees(call)


@each(
    call("searchsorted.Tensor", EDGES, TIES),
    call("searchsorted.Tensor", EDGES, EXTREMES, side="right", out_int32=True),
    call("searchsorted.Tensor", X, randn(4, 5, 2), sorter=X.argsort()),
    call("searchsorted.Scalar", torch.arange(9), 2.5),
    call("bucketize.Tensor", randint(-4, 5, 9), EDGES, right=True),
    call("isin.Tensor_Tensor", TIES, EDGES),
    call("isin.Tensor_Tensor", randint(0, 90, 30), randint(0, 80, 5, 8), invert=True),
    call("nonzero_static", TIES > 2, size=30),
    call("_unique2", torch.zeros(0), True, True, True),
    call("bincount", randint(0, 6, 0), None, 2),
    call("tril_indices", 5, 3, -1),
    call("triu_indices", 3, 6, 2),
    call("histc", X, 7, -1, 2),
    call("histc", torch.arange(-5, 106) / 100, 100, 0, 1),
    call("histc", torch.arange(256.0), 51),
    call("histc", X.bfloat16(), 30),
    call("histogram.bin_ct", X, 5, weight=X.abs(), density=True),
    call("histogram.bins_tensor", TIES, EDGES),
)
def test_searching(call):
    assert_agrees(call)


@each(
    call("nonzero", X > 0),
    call("nonzero", X > 9),
    call("nonzero", torch.tensor(2)),
    call("where", TIES),
    call("masked_select", X, flags(5, 1)),
    call("index.Tensor", X, [None, flags(5, 6)]),
    call("index.Tensor", X, [torch.tensor([True, False, True, False]), None, torch.tensor([1, 5])]),
    call("index_put", X, [X[..., 0] > 0], randn(int((X[..., 0] > 0).sum()), 6), True),
    call("_unique2", TIES, True, True, True),
    call("unique_dim", randint(0, 2, 2, 19), 1, True, True, True),
    call("unique_consecutive", TIES, True, True),
    call("bincount", randint(0, 6, 20), randn(20), 3),
    call("one_hot", randint(0, 6, 2, 3)),
    call("repeat_interleave.self_Tensor", X, torch.tensor([2, 0, 1, 3]), 0),
)
def test_sizes_from_data(call):
    assert_values_agree(call)
    with pytest.raises(wick.DataDependentError):
        call.make(wick.ops.aten, lambda value: to_wick(value, "meta"))


@each(
    call("topk", X, 7),
    call("kthvalue", X, 0),
    call("median.dim", X[:0], 0),
    call("quantile.scalar", X, 1.5),
    call("searchsorted.Tensor", X, TIES),
    call("bincount", torch.tensor([2, -1])),
    call("masked_select", X, X),
    call("index.Tensor", X, [flags(5)]),
    call("index_put", X, [X > 0], randn(2)),
)
def test_refused(call):
    assert_refused(call)
