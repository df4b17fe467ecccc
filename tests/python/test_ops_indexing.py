import torch
from against_torch import (
    assert_agrees,
    assert_refused,
    call,
    channels_last,
    each,
    flags,
    randint,
    randn,
)

X = randn(4, 5, 6)
DISTINCT = torch.tensor([3, 0, 2])
REPEATED = torch.tensor([3, 1, 3, 3])
PLACES = randint(0, 5, 3, 7, 6)
SOURCE = randn(4, 8, 6)


@each(
    call("index.Tensor", X, [randint(-4, 4, 2, 3)]),
    call("index.Tensor", X, [None, randint(-5, 5, 2, 1), randint(0, 6, 3, dtype=torch.int32)]),
    call("index.Tensor", X, [DISTINCT, None, torch.tensor(-1)]),
    call("index.Tensor", channels_last(4, 3, 2, 5), [DISTINCT]),
    call("index_select", X, -2, REPEATED),
    call("index_select", X, 0, DISTINCT[:0]),
    call("gather", X, 1, PLACES),
    call("take", X.mT, randint(-120, 120, 2, 3)),
    call("take_along_dim", X, randint(0, 5, 1, 2, 6), 1),
    call("embedding", randn(5, 9), PLACES),
    call("one_hot", REPEATED, 6),
)
def test_reading(call):
    assert_agrees(call)


@each(
    call("index_put", X, [None, DISTINCT], randn(6)),
    call("index_put", X, [REPEATED, None, -REPEATED], randn(4, 5), True),
    call("index_put", randn(6).expand(4, 6), [REPEATED], randn(4, 6), True),
    call("index_put_", X, [DISTINCT], randn(3, 5, 6)),
    call("index_put_", X, [flags(4, 5)], torch.tensor(2.0)),
    call("index_put", X, [None, flags(5)], randn(6), True),
    call("scatter.src", X, 1, randn(3, 5, 6).argsort(1)[:, :2], SOURCE),
    call("scatter.value", X, 1, PLACES, 2),
    call("scatter_add", X, 1, PLACES, SOURCE),
    *(
        call("scatter_reduce.two", X, 1, PLACES, SOURCE, name, include_self=include_self)
        for name in ("sum", "prod", "mean", "amax", "amin")
        for include_self in (True, False)
    ),
    call("index_add", X, 1, REPEATED, randn(4, 4, 6), alpha=2),
    call("index_copy_", X, 2, DISTINCT, randn(4, 5, 3)),
    call("index_fill.int_Scalar", X, 0, -DISTINCT, 7),
    call("masked_scatter", X, flags(5, 1), SOURCE),
    call("slice_scatter", X, randn(4, 2, 6), 1, 1, None, 2),
    call("select_scatter", X, randn(4, 5), 2, -1),
    call("diagonal_scatter", X, randn(6, 4), 1),
    call("index_reduce", X, 1, REPEATED, randn(4, 4, 6), "mean", include_self=False),
    call("put", X.mT, -REPEATED, randn(2, 2), True),
    call("as_strided_scatter", X, randn(2, 3), [2, 3], [9, 2], 5),
)
def test_writing(call):
    assert_agrees(call)


@each(
    call("index.Tensor", X, [torch.tensor([4])]),
    call("index.Tensor", X, [torch.tensor([-5])]),
    call("index.Tensor", X, [randn(2)]),
    call("index_select", X, 0, -DISTINCT),
    call("embedding", randn(3, 2), REPEATED),
    call("gather", X, 0, PLACES),
    call("scatter.src", X, 1, PLACES, X),
    call("index_put", X, [DISTINCT], randn(2, 5, 6)),
    call("index_add", X, 0, DISTINCT, X),
    call("masked_scatter", X, flags(6) | True, randn(3)),
    call("one_hot", REPEATED, 3),
)
def test_refused(call):
    assert_refused(call)
