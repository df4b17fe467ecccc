"""Exported programs that are large enough for the schedules which small ones never reach."""

import pytest
import torch
import torch.nn.functional as F
from exporting import assert_same, program, refused
from torch import nn

import wick

CONVOLUTIONS = {
    "volume": lambda: (nn.Conv3d(16, 24, 3, padding=1), (2, 16, 5, 14, 17)),
    "volume of deep windows": lambda: (
        nn.Conv3d(32, 32, (5, 3, 3), 1, (1, 0, 2)),
        (1, 32, 7, 18, 12),
    ),
    "volume of flat windows": lambda: (nn.Conv3d(32, 16, (1, 3, 3)), (1, 32, 3, 20, 20)),
    "one channel": lambda: (nn.Conv3d(1, 12, 3, padding=1), (1, 1, 6, 9, 10)),
    "groups of 2": lambda: (nn.Conv2d(22, 22, (3, 5), 1, 2, 2, groups=11), (1, 22, 9, 19)),
    "groups of 8": lambda: (nn.Conv2d(40, 40, 3, 1, 1, groups=5), (2, 40, 7, 20)),
    "groups of 4": lambda: (nn.Conv2d(32, 32, 3, 2, 1, groups=8), (2, 32, 15, 13)),
    "three results": lambda: (nn.Conv1d(16, 3, 5, dilation=2), (2, 16, 90)),
    "3 by 3 transposed": lambda: (nn.ConvTranspose2d(16, 10, 3, 2, 1, 1), (2, 16, 9, 11)),
    "grouped transposed": lambda: (
        nn.ConvTranspose2d(8, 12, (5, 4), (3, 2), 3, groups=2),
        (1, 8, 6, 7),
    ),
    "transposed volume": lambda: (nn.ConvTranspose3d(8, 4, 3, 2, 2), (1, 8, 4, 5, 6)),
    "statistics": lambda: (
        nn.Sequential(nn.Conv2d(3, 12, 1), nn.InstanceNorm2d(12)),
        (2, 3, 101, 111),
    ),
}


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolutions(load, name):
    layer, sizes = CONVOLUTIONS[name]()
    x = torch.randn(sizes)
    assert_same(load(layer, x)(x), layer(x).detach(), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", ["volume", "3 by 3 transposed"])
def test_a_nan_stays_in_its_windows(load, name):
    layer, sizes = CONVOLUTIONS[name]()
    x = torch.randn(sizes)
    x.view(-1)[x.numel() // 3] = torch.nan
    got = torch.from_dlpack(load(layer, x)(x))
    torch.testing.assert_close(got, layer(x).detach(), rtol=1e-5, atol=1e-5, equal_nan=True)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("is_ragged", [False, True])
def test_bags(load, mode, is_ragged):
    bags = nn.EmbeddingBag(40_000, 20, mode=mode)
    ids = torch.randint(40_000, (3000,))
    offsets = F.pad(torch.randint(3001, (400,)).sort().values, (1, 0))
    inputs = (ids, offsets) if is_ragged else (ids.view(-1, 6),)
    model = load(bags, *inputs)
    assert_same(model(*inputs), bags(*inputs).detach())
    ids[2000] = 40_000
    with refused("got 40000"):
        model(*inputs)


def test_colliding_rows_are_added_in_their_order(load):
    def send(x, edges):
        return x.index_add(0, edges[1], x[edges[0]])

    x, edges = torch.randn(301, 40), torch.randint(301, (2, 5000))
    want = x.clone()
    for source, target in edges.T:
        want[target] += x[source]
    assert_same(
        load(program(lambda _, *given: send(*given)), x, edges)(x, edges), want, rtol=0, atol=0
    )


@pytest.mark.parametrize("count", [1, 16, 40])
@pytest.mark.parametrize("kinds", [3, 10**6])
def test_top_k_of_long_rows(load, count, kinds):
    x = torch.randint(kinds, (9, 2501)).float()
    x[0, 5], x[1, -1] = torch.nan, torch.inf
    values, positions = load(program(lambda _, x: tuple(x.topk(count))), x)(x)
    want = x.sort(descending=True, stable=True)
    torch.testing.assert_close(torch.from_dlpack(values), want.values[:, :count], equal_nan=True)
    assert_same(positions, want.indices[:, :count])


def test_nearest_points(load):
    def nearest(_, a, b):
        return (a[:, None] - b).square().sum(-1).topk(4, largest=False).values

    a, b = torch.randn(700, 3), torch.randn(999, 3)
    assert_same(load(program(nearest), a, b)(a, b), nearest(None, a, b))


@pytest.mark.parametrize("dtype", [torch.bool, torch.float16, torch.float32, torch.int64])
@pytest.mark.parametrize("sizes", [(3, 70, 131), (2, 16, 17), (2, 300, 5)])
def test_changes_of_layout(dtype, sizes):
    x = (torch.randn(sizes) * 3).long().to(dtype)
    assert_same(wick.from_dlpack(x).transpose(1, 2).contiguous(), x.mT.contiguous())


@pytest.mark.parametrize("length", [17, 49, 50])
def test_two_selections_in_a_short_tail(load, length):
    """As in the mask of a shifted window."""

    def forward(self, x):
        apart = x - x[:, None]
        return apart.masked_fill(apart != 0, -100.0).masked_fill(apart == 0, 0.0)

    x = torch.randint(3, [length]).float()
    assert_same(load(program(forward), x)(x), forward(None, x))
