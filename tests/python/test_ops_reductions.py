import torch
from against_torch import (
    INF,
    NAN,
    assert_agrees,
    assert_refused,
    call,
    channels_last,
    each,
    flags,
    randint,
    randn,
)

X = randn(3, 37, 5)
EMPTY = randn(3, 0, 5)
ROWS = torch.tensor([[1, 3, 3, 0], [1, NAN, INF, NAN], [-INF, -INF, -INF, -INF], [2, INF, 0, 0]])
IMAGE = randn(2, 6, 5, 7)
AFFINE = randn(6), randn(6)
RUNNING = randn(6), randn(6).abs()


@each(
    call("sum.dim_IntList", X.mT, [0, -1], True),
    call("sum.dim_IntList", flags(3, 400), [1]),
    call("sum", X.half()),
    call("sum", randn()),
    call("nansum", ROWS, [1]),
    call("mean.dim", X, [1]),
    call("mean", randint(0, 9, 20), dtype=torch.float64),
    call("prod.dim_int", X, 2),
    *(call(name, EMPTY, [1]) for name in ("sum.dim_IntList", "mean.dim", "logsumexp")),
    *(call(name, ROWS, [1]) for name in ("amax", "amin", "logsumexp")),
    *(call(name, ROWS, 1) for name in ("argmax", "argmin", "max.dim", "min.dim")),
    call("argmax", X.mT, None, True),
    call("max", randint(-9, 0, 20)),
    call("aminmax", X, dim=1),
    call("all.dim", ROWS, 1, True),
    call("all.dim", EMPTY, 1),
    call("any.dims", flags(3, 2), []),
    call("any", randint(0, 9, 5, dtype=torch.uint8)),
    call("count_nonzero", ROWS, 0),
    call("var.correction", X, [1], correction=0),
    call("var.dim", X.double() + 1e6, [1]),
    call("std", X),
    call("var_mean.correction", X, [0, 2], keepdim=True),
    *(call("linalg_vector_norm", X, order, [1]) for order in (0, 1, 2, 3.5, INF, -INF)),
    call("cumsum", X, 1),
    call("cumsum", flags(2, 400), -1),
    call("cumsum", flags(3, 7), 1, dtype=torch.float16),
    call("cumprod", X, 0),
    call("diff", X, 2, 1, randn(3, 1, 5)),
    call("diff", flags(9)),
    call("nanmean", ROWS, [0]),
    call("renorm", X, 2, 1, 3.5),
    call("sum_to_size", X, [37, 1]),
    call("cummax", ROWS, 1),
    call("logcumsumexp", X * 900, 1),
    call("cumulative_trapezoid.x", X, X[0, :, 0], dim=1),
    call("gradient.tensorarray", X, spacing=[X[0, 0].exp().cumsum(0)], dim=[2], edge_order=2),
    call("segment_reduce", X[0], "mean", lengths=torch.tensor([30, 0, 7])),
)
def test_reductions_and_scans(call):
    assert_agrees(call)


@each(
    *(call(name, ROWS, 1) for name in ("softmax.int", "log_softmax.int", "_safe_softmax")),
    call("softmax.int", X.mT, 0, torch.float64),
    call("_softmax", X.bfloat16(), 1, False),
    call("softmax.int", EMPTY, 1),
    call("layer_norm", X, [37, 5], randn(37, 5), randn(37, 5)),
    call("native_layer_norm", X.mT, [37], None, None, 1e-3),
    call("rms_norm", X, [5], randn(5)),
    call("group_norm", IMAGE, 3, *AFFINE),
    call("group_norm", channels_last(2, 6, 5, 7), 2),
    call("native_group_norm", IMAGE, *AFFINE, 2, 6, 35, 2, 1e-5),
    call("batch_norm", channels_last(2, 6, 5, 7), *AFFINE, *RUNNING, False, 0.1, 1e-5, False),
    call("native_batch_norm", IMAGE, *AFFINE, *RUNNING, True, 0.1, 1e-5),
    call("_native_batch_norm_legit_no_training", randn(4, 6), None, None, *RUNNING, 0.1, 1e-5),
    call("instance_norm", IMAGE, *AFFINE, *RUNNING, True, 0.1, 1e-5, False),
    call("cosine_similarity", X, randn(37, 1)),
    call("_weight_norm", X, randn(3, 1, 1)),
)
def test_softmax_and_norms(call):
    assert_agrees(call)


@each(
    call("sum.dim_IntList", X, [1, -2]),
    call("sum.dim_IntList", X, [3]),
    call("mean", flags(3)),
    call("amax", EMPTY, [1]),
    call("argmax", EMPTY),
    call("softmax.int", flags(3), 0),
    call("layer_norm", X, [37]),
    call("layer_norm", X, [5], randn(4)),
    call("group_norm", IMAGE, 4),
    call("group_norm", EMPTY, 1),
    call("batch_norm", IMAGE, *AFFINE, None, None, False, 0.1, 1e-5, False),
)
def test_refused(call):
    assert_refused(call)
