from itertools import product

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
    to_wick,
)

import wick

IMAGE = randn(2, 4, 9, 11)
NHWC = channels_last(2, 4, 9, 11)
VOLUME = randn(1, 2, 5, 6, 7)
GRID = randn(2, 3, 5, 2, dtype=torch.float64)
SIGNAL = randn(2, 4, 13)
TIES = torch.tensor([[[1, 1, NAN, 0, -INF, -INF], [1, 0, NAN, 2, -INF, -INF]]])
Q, K, V = randn(2, 4, 5, 8), randn(2, 4, 7, 8), randn(2, 4, 7, 8)
ATTEND = "scaled_dot_product_attention"


@each(
    call("linear", randn(2, 3, 9), randn(5, 9), randn(5)),
    call("linear", randn(9), randn(5, 9)),
    call("linear", *(randn(*s, dtype=torch.bfloat16) for s in [(3, 9), (5, 9), (5,)])),
    call("matmul", randn(2, 1, 3, 4), randn(5, 4, 2)),
    call("matmul", randn(4), randn(5, 4, 2)),
    call("mm", randn(3, 0), randn(0, 2)),
    call("mm", randint(-9, 9, 3, 4), randint(-9, 9, 4, 2)),
    call("bmm", randn(2, 4, 3).mT, randn(2, 4, 5)),
    call("mv", randn(3, 4), randn(4)),
    call("dot", randn(4), randn(4)),
    call("outer", randn(3), randn(4)),
    call("addmm", randn(2), randn(3, 4), randn(4, 2), beta=2, alpha=0.5),
    call("baddbmm", torch.tensor(NAN), randn(2, 3, 4), randn(2, 4, 2), beta=0),
    call("einsum", "bhqd,bhkd->bqhk", [Q, K]),
    call("einsum", "...ij,jk, kl", [Q, randn(8, 3), randn(3, 2)]),
    call("einsum", "i,j->ij", [randn(2), randn(3)]),
    call("einsum", "ii", [randn(3, 3)]),
    call("einsum", "iji->ji", [randn(3, 2, 3)]),
)
def test_products(call):
    assert_agrees(call)


@each(
    call("conv1d", SIGNAL, randn(3, 4, 3), randn(3), [2], [1]),
    call("conv2d", IMAGE, randn(6, 2, 3, 2), randn(6), [1, 2], [2, 0], [3, 2], 2),
    call("conv2d", NHWC, randn(8, 1, 3, 3), None, [2], [1], [1], 4),
    call("conv2d", IMAGE[0], randn(5, 4, 1, 1)),
    call("conv2d.padding", IMAGE, randn(3, 4, 3, 3), None, [1], "same", [2]),
    call("conv2d", IMAGE, randn(1, 4, 3, 3), randn(1)),
    call("conv1d", SIGNAL, randn(2, 2, 3), None, [1], [0], [1], 2),
    call("conv3d", VOLUME, randn(3, 2, 2, 2, 2)),
    call("conv_transpose1d", SIGNAL, randn(4, 3, 2), None, [3], [2]),
    call("conv_transpose1d", SIGNAL, randn(4, 3, 2), None, [2], [5], [1], 2),
    call("conv_transpose2d.input", IMAGE, randn(4, 5, 4, 3), randn(5), [2, 1], [1], [0], 1, [1, 2]),
    call("col2im", randn(2, 12, 12), [5, 6], [2, 3], [2, 1], [1, 0], [2, 1]),
    call(
        "conv_transpose2d.input", IMAGE, randn(4, 3, 3, 2), randn(6), [2, 1], [1], [1, 0], 2, [2, 3]
    ),
    call("convolution", IMAGE, randn(3, 4, 2, 2), None, [2, 2], [1, 1], [1, 1], False, [0, 0], 1),
    call("im2col", IMAGE, [2, 3], [1, 2], [1, 0], [2, 1]),
)
def test_convolutions(call):
    assert_agrees(call)


@each(
    call("max_pool1d", SIGNAL, [3]),
    call("max_pool2d", NHWC, [3, 3], [2, 2], [1, 1]),
    call("max_pool2d", IMAGE, [2, 2], [3, 3], [0, 0], [1, 1], True),
    call("max_pool2d_with_indices", TIES, [2, 2]),
    call("max_pool3d_with_indices", VOLUME, [2], [1], [1], [2]),
    call("avg_pool1d", SIGNAL, [3], [2], [1]),
    *(call("avg_pool2d", IMAGE, [4], [3], [1], True, include) for include in (True, False)),
    call("avg_pool3d", VOLUME, [2], [], [0], False, True, 3),
    call("adaptive_avg_pool1d", SIGNAL, [5]),
    call("adaptive_avg_pool2d", NHWC, [1, 1]),
    call("_adaptive_avg_pool2d", NHWC, [3, 14]),
    call("adaptive_max_pool2d", IMAGE, [4, 3]),
    call("fractional_max_pool2d", IMAGE, [3, 2], [4, 7], randn(2, 4, 2).sigmoid()),
    call("max_unpool2d", *torch.ops.aten.max_pool2d_with_indices(IMAGE, 2), [9, 11]),
)
def test_pooling(call):
    assert_agrees(call)


@each(
    call("upsample_nearest1d", SIGNAL, [5]),
    call("upsample_nearest2d.vec", NHWC, None, [2.0, 3.0]),
    call("upsample_nearest3d.vec", VOLUME, None, [1.5, 0.6, 2.3]),
    call("_upsample_nearest_exact2d.vec", IMAGE, [4, 22], None),
    call("upsample_linear1d", SIGNAL, [1], True),
    *(call("upsample_bilinear2d.vec", NHWC, [13, 5], align, None) for align in (True, False)),
    call("upsample_trilinear3d.vec", VOLUME, None, False, [1.5, 1.0, 2.0]),
    call("upsample_bicubic2d", IMAGE.double(), [13, 5], False),
    *(
        call("grid_sampler_2d", IMAGE.double(), GRID, interpolation, padding, align)
        for interpolation, padding, align in product(range(3), range(3), (True, False))
    ),
    call("grid_sampler", VOLUME, randn(1, 2, 3, 4, 3), 0, 0, False),
    call("_upsample_bilinear2d_aa", IMAGE, [4, 15], False),
    call("_upsample_bicubic2d_aa.vec", IMAGE.double(), None, False, [0.4, 0.7]),
    call("affine_grid_generator", randn(2, 2, 3), [2, 1, 4, 5], False),
)
def test_resampling(call):
    assert_agrees(call)


@each(
    call(ATTEND, Q, K, V),
    call(ATTEND, *randn(2, 5, 3, 4, 8).permute(2, 0, 3, 1, 4), scale=0.2),
    call(ATTEND, Q, K, V, is_causal=True),
    call(ATTEND, K, Q, Q, is_causal=True),
    call(ATTEND, Q, K, V, flags(5, 1) & flags(2, 1, 1, 7)),
    call(ATTEND, Q, K, V[..., :3], randn(5, 7)),
    call(ATTEND, Q, K[:, :2], V[:, :2], enable_gqa=True),
    call(ATTEND, Q[0, 0], K[0], V[0]),
    call("_scaled_dot_product_flash_attention_for_cpu", Q, K, V, 0.0, True),
)
def test_attention(call):
    assert_agrees(call)


@each(
    call("mm", randn(2, 3), randn(2, 3)),
    call("dot", randn(3), randn(3).half()),
    call("bmm", randn(1, 2, 3), randn(2, 3, 2)),
    call("linear", randn(2, 3), randn(4, 3), randn(3)),
    call("einsum", "ij,jk->iz", [randn(2, 2), randn(2, 2)]),
    call("einsum", "ij,jk", [randn(2, 3), randn(2, 2)]),
    call("conv2d", IMAGE, randn(3, 3, 1, 1)),
    call("conv2d", IMAGE, randn(3, 4, 10, 1)),
    call("conv2d", IMAGE, randn(3, 4, 1, 1), None, [0]),
    call("max_pool2d", IMAGE, [2], [2], [2]),
    call("max_pool2d", IMAGE[:, :0], [2]),
    call("upsample_nearest2d.vec", IMAGE, None, None),
    call(ATTEND, Q, K, Q[0]),
    call(ATTEND, Q, K[:, :3], V[:, :3], enable_gqa=True),
)
def test_refused(call):
    assert_refused(call)


@each(
    call("conv_transpose2d.input", IMAGE.half(), randn(4, 3, 3, 3).half(), None, [2]),
    call("grid_sampler_2d", IMAGE.half(), GRID.half(), 2, 2, True),
)
def test_half_types_round_only_once(call):
    """PyTorch rounds along the way here, so the oracle is its float32 result."""
    (got,), _ = call.make(wick.ops.aten, to_wick)
    (exact,), _ = call.make(torch.ops.aten, lambda x: x.float() if torch.is_tensor(x) else x)
    torch.testing.assert_close(torch.from_dlpack(got), exact.half())
