"""Sizes at which kernels take other paths: tiles, bands of rows, threads, and 64-bit indices."""

import pytest
import torch
from against_torch import assert_agrees, call, each, randint, randn

import wick

WIDE, IMAGE = randn(70, 2100), randn(2, 3, 9, 45)


@each(
    call("clone", randn(3, 301, 70).transpose(1, 2), memory_format=torch.contiguous_format),
    call("add.Tensor", randn(67, 5, 300), randn(300, 5, 67).permute(2, 1, 0)),
    *(call("mul.Tensor", randn(900, width), randn(900, 1)) for width in (2, 5, 13, 37)),
    call("constant_pad_nd", WIDE, [2050, 3, 1, 0], 1.5),
    call("constant_pad_nd", WIDE, [-7, 40, -1, 2]),
    call("constant_pad_nd", IMAGE, [50, -44]),
    *(call("pad", IMAGE, [9, -2, 1, 3], mode) for mode in ("reflect", "replicate", "circular")),
    call("roll", WIDE, [-5], [1]),
    call("scatter_add", WIDE.round(), 1, randint(0, 9, 70, 2100), WIDE.round()),
    call("index_add", IMAGE, 2, randint(0, 9, 9), IMAGE),
    call("linalg_svdvals", randn(2, 60, 40)),
)
def test_agrees(call):
    assert_agrees(call)


@pytest.mark.parametrize("rank", [0, 3, 50])
def test_a_large_svd_gives_the_matrix_back(rank):
    a = randn(70, rank, dtype=torch.float64) @ randn(rank, 50, dtype=torch.float64)
    u, s, vh = map(torch.from_dlpack, wick.linalg.svd(a))
    torch.testing.assert_close(u[:, :50] * s @ vh, a)
    torch.testing.assert_close(u.T @ u, torch.eye(70, dtype=torch.float64))
    torch.testing.assert_close(vh @ vh.T, torch.eye(50, dtype=torch.float64))


def test_past_two_to_the_31_elements():
    count = (1 << 31) + 5
    x = wick.cat(
        [wick.ones(1, dtype=wick.bool).expand(count - 1), wick.full([1], 7, dtype=wick.uint8)]
    )
    x.add_(1)
    assert x[-3:].tolist() == [2, 2, 8]
    assert (x.sum().item(), x.argmax().item()) == (2 * count + 6, count - 1)
    assert x[5 :: 1 << 20].clone()[-1].item() == 2
    assert x[wick.tensor([count - 1])].item() == 8
