import pytest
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
    to_wick,
)

import wick

X = randn(2, 3, 4)
PERMUTED = randn(4, 2, 6).permute(1, 2, 0)
IMAGE = channels_last(2, 8, 4, 6)
OPEN_END = 2**63 - 1


@each(
    call("view", X, [-1, 4]),
    call("view", PERMUTED, [3, 1, 4, 2, 2]),
    call("view", randn(0, 3), [3, 0, 2]),
    call("view", randn(), [1, 1]),
    call("view.dtype", PERMUTED, torch.int32),
    call("reshape", PERMUTED, [12, 4]),
    call("reshape", PERMUTED, [2, 24]),
    call("reshape", randn(4).expand(2, 3, 4), [6, 4]),
    call("flatten.using_ints", IMAGE, 2),
    call("flatten.using_ints", randn()),
    call("unflatten.int", PERMUTED, 1, [-1, 2]),
    call("squeeze", randn(1, 3, 1)),
    call("squeeze.dims", randn(1, 3, 1), [1, -1]),
    call("unsqueeze", PERMUTED, -2),
    call("expand", randn(3, 1), [2, -1, 4]),
    call("permute", X, [2, 0, -2]),
    call("transpose.int", X, 0, -1),
    call("movedim.intlist", IMAGE, [0, 3], [2, 0]),
    call("t", randn(2, 3)),
    call("mT", X),
    call("numpy_T", X),
    call("alias", PERMUTED),
    call("as_strided", X, [2, 3], [7, 2], 5),
    call("meshgrid.indexing", [randn(2), randn(3), randn()], indexing="xy"),
    call("slice.Tensor", X, 2, 1, OPEN_END, 2),
    call("slice.Tensor", X, 1, -9, -1),
    call("slice.Tensor", X, 1, 2, 1),
    call("narrow", X, 2, -3, 2),
    call("select.int", PERMUTED, 1, -2),
    call("diagonal", X, -1, 2, 1),
    call("unfold", randn(9, 2), 0, 3, 2),
    call("split.Tensor", X, 3, -1),
    call("split_with_sizes", X, [1, 0, 2], 1),
    call("tensor_split.sections", randn(7), 3),
    call("tensor_split.indices", randn(7), [2, -1]),
    call("chunk", randn(6), 4),
    call("chunk", randn(0), 3),
    call("unbind.int", X, 1),
    call("dsplit.int", X, 2),
    call("atleast_3d", X[0, 0]),
    call("view.dtype", X, torch.int16),
)
def test_views(call):
    assert_agrees(call)


@each(
    call("clone", PERMUTED),
    call("clone", randn(2, 3, 4, 5), memory_format=torch.channels_last),
    call("contiguous", X),
    call("contiguous", PERMUTED),
    call("to.dtype", PERMUTED, torch.float32),
    call("to.dtype", PERMUTED * 9, torch.int16),
    call("to.dtype", torch.tensor([0, -0.0, 0.5, torch.nan]), torch.bool),
    call("_to_copy", IMAGE, dtype=torch.bfloat16),
    call("type_as", flags(5), X),
    call("copy_", PERMUTED[:, 1:], randint(0, 9, 4)),
    call("copy", PERMUTED, randn(4)),
    call("fill_.Scalar", X[:, 1], 2),
    call("zero_", PERMUTED),
    call("diagonal_copy", X, 1),
    call("split_with_sizes_copy", X, [1, 2], 1),
    call("resize_", X, [4, 3]),
)
def test_copies(call):
    assert_agrees(call)


@each(
    call("full", [2, 3], 7),
    call("full", [], True),
    call("zeros", [0, 3]),
    call("ones", [3], dtype=torch.float16),
    call("scalar_tensor", 3),
    call("full_like", PERMUTED, 2.5, dtype=torch.int32),
    call("ones_like", IMAGE, memory_format=torch.contiguous_format),
    call("new_ones", X, [], dtype=torch.bool),
    call("new_full", flags(2), [3], 1),
    call("arange", 0),
    call("arange.start", 3, 9, dtype=torch.float64),
    call("arange.start_step", 9, -9, -4),
    call("arange.start_step", 9, -9, -3.0),
    call("arange.start_step", 1, 1.3, 0.1),
    call("arange.start_step", 0.5, 5.7, 1.5, dtype=torch.int64),
    call("linspace", -1, 2, 8),
    call("linspace", -1, 2, 1),
    call("eye.m", 2, 3),
    call("tril", X, -1),
    *(call("fill_diagonal_", torch.zeros(8, 3), 2, wrap) for wrap in (False, True)),
    call("fill_diagonal_", torch.zeros(3, 3, 3).int(), 7),
    call("triu", flags(4, 4), 1),
    call("logspace", -1, 2, 7, 3.0),
    call("logspace", 4.3, 1.2, 4, dtype=torch.int64),
    call("linspace.Tensor_Scalar", torch.tensor(2.0), -3, 5),
    call("kaiser_window.beta", 9, False, 5.0),
    call("linalg_vander", X[0], N=3),
)
def test_creation(call):
    assert_agrees(call)


def test_empty_tensors_have_the_layout_asked_for():
    aten = wick.ops.aten
    assert aten.empty_strided.default([2, 3], [1, 5]).stride() == (1, 5)
    assert aten.new_empty_strided.default(to_wick(X), [2, 3], [1, 5]).stride() == (1, 5)
    assert aten.empty_like.default(to_wick(PERMUTED)).stride() == PERMUTED.stride()
    assert aten.empty_permuted.default([2, 6, 4], [2, 0, 1]).stride() == PERMUTED.stride()
    image = aten.empty.memory_format(list(IMAGE.shape), memory_format="channels_last")
    assert image.stride() == IMAGE.stride()


def test_a_sparse_layout_is_refused_by_name():
    with pytest.raises(wick.UnsupportedError, match="sparse_coo"):
        wick.ops.aten.zeros.default([2], layout="sparse_coo")


@each(
    call("cat", [X, randn(2, 1, 4, dtype=torch.float16), randn(2, 0, 4)], -2),
    call("cat", [randn(0), X], 2),
    call("cat", [IMAGE, IMAGE], 1),
    call("stack", [X, X + 1], -1),
    call("stack", [IMAGE, IMAGE + 1], 2),
    call("hstack", [randn(2), randn()]),
    call("vstack", [randn(2), randn(3, 2)]),
    call("repeat", randn(2, 3), [2, 1, 3]),
    call("tile", X, [2]),
    call("repeat_interleave.self_int", X, 3, 1),
    call("repeat_interleave.self_Tensor", X, torch.tensor([0, 2, 0, 3]), 2, output_size=5),
    call("flip", PERMUTED, [0, -1]),
    call("roll", X, [-1, 6], [1, 2]),
    call("roll", X, [5]),
    call("pixel_shuffle", IMAGE, 2),
    call("pixel_unshuffle", randn(3, 4, 6), 2),
    call("channel_shuffle", IMAGE, 2),
    call("diag_embed", randn(2, 3), -1, 0, 2),
    call("diag", randn(3, 4), 1),
    call("pad", IMAGE, [-1, 2, 1, -2], "constant", 9.0),
    call("pad", PERMUTED, [0, 0]),
    *(call("pad", IMAGE, [2, 3, -1, 1], mode) for mode in ("reflect", "replicate", "circular")),
    call("dstack", [X[0], X[1]]),
    call("column_stack", [X[0, :, 0], X[1]]),
    call("block_diag", [X[0], X[1, 0], X[1].mT]),
    call("cartesian_prod", [X[0, 0], X[1, :, 0]]),
    call("combinations", X[0, 0], 3, True),
    call("_chunk_cat", [X, X[:, :2]], 1, 2),
    call("rot90", X, -1, [2, 0]),
)
def test_joining_and_padding(call):
    assert_agrees(call)


@each(
    call("sym_size.int", X, -1),
    call("sym_stride.int", PERMUTED, 0),
    call("sym_numel", X),
    call("item", torch.tensor([[2.5]])),
    call("_local_scalar_dense", torch.tensor(-7)),
    call("is_nonzero", torch.tensor(0.5)),
    *(call("_is_all_true", torch.tensor([True, last])) for last in (False, True)),
    call("_assert_tensor_metadata", X, [2, 3, 4], dtype=torch.float32),
    call("equal", X, X[:1]),
    call("allclose", X, X + 1e-9),
    call("sym_is_contiguous", PERMUTED),
)
def test_numbers(call):
    assert_agrees(call)


@each(
    call("view", PERMUTED, [2, 24]),
    call("view", X, [5, -1]),
    call("view", X, [-1, -1]),
    call("reshape", randn(0), [0, -1]),
    call("expand", X, [2, 6, 4]),
    call("permute", X, [0, 0, 1]),
    call("as_strided", X, [5, 5], [5, 1]),
    call("select.int", X, 0, 2),
    call("slice.Tensor", X, 0, 0, 2, 0),
    call("narrow", X, 2, 2, 3),
    call("split_with_sizes", X, [1, 1], 1),
    call("copy_", X, randn(3)),
    call("zeros", [-1]),
    call("arange.start_step", 0, 5, -1),
    call("arange.start_step", 0, 5, 0.0),
    call("cat", [X, PERMUTED]),
    call("stack", [X, X[:1]]),
    call("repeat_interleave.Tensor", torch.tensor([2, -1])),
    call("repeat_interleave.Tensor", torch.tensor([2, 1]), output_size=4),
    call("pad", X, [4, 0], "reflect"),
    call("pad", X, [-3, -2]),
    call("item", X),
    call("_assert_scalar", False, "must hold"),
    call("_assert_async", torch.tensor(False)),
    call("_assert_tensor_metadata", X, dtype=torch.int64),
)
def test_refused(call):
    assert_refused(call)
