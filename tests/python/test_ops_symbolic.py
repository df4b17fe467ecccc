"""One trace of each definition serves every size."""

import pytest
import torch
import torch.nn.functional as F

import wick

WEIGHT = torch.linspace(-1, 1, 72).view(2, 4, 3, 3)

# Functions of a [batch, length, 8] tensor.
FUNCTIONS = {
    "heads": lambda x: x.view(*x.shape[:2], -1, 4).transpose(1, 2).reshape(x.shape[0], -1),
    "slices": lambda x: torch.cat([x[:, 1:], x[:, -1:], x[:, ::2]], 1),
    "positions": lambda x: x[:, torch.arange(x.shape[1]).flip(0)] + x.cumsum(1),
    "statistics": lambda x: F.layer_norm(x, [8]).softmax(1).mean(1) + x.argmax(1),
    "group_norm": lambda x: F.group_norm(x.mT, 2),
    "padding": lambda x: F.pad(x, (0, 0, 1, x.shape[0])).roll(1, 1).repeat(1, 2, 1),
    "attention": lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True),
    "einsum": lambda x: torch.einsum("bld,bmd->blm", x, x).tril(),
    "windows": lambda x: F.max_pool2d(
        F.conv2d(x.unflatten(2, (4, 2)).transpose(1, 2), WEIGHT, padding=1), 3, 1, 1
    ),
    "fixed_products": lambda x: x[:, :3].mT @ x[:, :3],
    "huge_windows": lambda x: (
        F.avg_pool2d(x, 40_000, ceil_mode=True) + F.max_pool2d(x, 40_000, ceil_mode=True)
    ),
    "masks": lambda x: torch.cat([x[x[..., 0] > 0], x[0]]).cumsum(0),
    "ranks": lambda x: x.sort(1).values[:, :2] + x.topk(2, 1).values,
    "distinct": lambda x: x.round().unique(return_counts=True)[1],
    "spectra": lambda x: torch.fft.irfft(torch.fft.rfft(x, dim=1) * 1j, x.shape[1], 1),
    "transposed": lambda x: F.conv_transpose1d(
        F.conv_transpose1d(x.mT, WEIGHT.view(8, 3, 3), stride=2),
        WEIGHT.view(3, 6, 4),
        stride=2,
        padding=1,
    ),
    "resizing": lambda x: F.interpolate(x.mT, scale_factor=2.0, mode="linear"),
}


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


@pytest.mark.parametrize("name", FUNCTIONS)
def test_other_sizes_build_no_kernel(name, tmp_path):
    function = FUNCTIONS[name]
    example = torch.randn(3, 9, 8)
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    program = torch.export.export(Function(function), (example,), dynamic_shapes=[sizes])
    torch.export.save(program, tmp_path / "model.pt2")
    model = wick.load(str(tmp_path / "model.pt2"))
    model(example)
    built = wick.stats()["kernels_built"]
    for x in (example, torch.randn(2, 4, 8), torch.randn(5, 37, 8)):
        torch.testing.assert_close(torch.from_dlpack(model(x)), function(x))
    assert wick.stats()["kernels_built"] == built


def ramp(x, count):
    n = count.item()
    torch._check(n >= 0)
    return torch.cat([torch.zeros(0), F.pad(x, (0, n))]), torch.cat([torch.arange(n), count])


def test_a_count_from_data_is_never_guessed(tmp_path):
    x = torch.randn(2, 3)
    program = torch.export.export(Function(ramp), (x, torch.tensor([4])))
    torch.export.save(program, tmp_path / "model.pt2")
    model = wick.load(str(tmp_path / "model.pt2"))
    model(x, torch.tensor([4]))
    built = wick.stats()["kernels_built"]
    for count in torch.tensor([[0], [1], [50]]):
        torch.testing.assert_close(tuple(map(torch.from_dlpack, model(x, count))), ramp(x, count))
    assert wick.stats()["kernels_built"] == built
    with pytest.raises(wick.Error):
        model(x, torch.tensor([-1]))
