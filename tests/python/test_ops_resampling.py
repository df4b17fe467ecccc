"""Scale factors that the new sizes only approximate, where ATen's kernels each go their own way."""

import pytest
import torch
import torch.nn.functional as F
from against_torch import INF, NAN, assert_agrees, call, channels_last, each, randn
from exporting import assert_same, program
from torch.export import Dim

NEAREST = ["upsample_nearest#d", "_upsample_nearest_exact#d"]
BLENDS = {
    1: ["upsample_linear1d"],
    2: [
        "upsample_bilinear2d",
        "upsample_bicubic2d",
        "_upsample_bilinear2d_aa",
        "_upsample_bicubic2d_aa",
    ],
    3: ["upsample_trilinear3d"],
}


def both_passes(name, x, sizes, *options):
    yield call(name, x, sizes, *options)
    gradient = randn(*x.shape[:2], *sizes, dtype=x.dtype)
    yield call(f"{name}_backward", gradient, sizes, list(x.shape), *options)


def scaled(name, x, factors, *corners):
    sizes = [int(size * factor) for size, factor in zip(x.shape[2:], factors, strict=True)]
    return both_passes(name, x, sizes, *corners, *factors)


def by_factors():
    """These double a size or keep it. Past 128 rows and columns, ATen takes another kernel."""
    for x, factors in [
        (randn(1, 2, 5), [2.1]),
        (randn(1, 2, 5), [1.1]),
        (randn(1, 2, 5, 5), [2.1, 2.1]),
        (randn(1, 2, 5, 5), [1.1, 1.1]),
        (randn(1, 2, 5, 5), [1.1, 0.7]),
        (randn(1, 1, 5, 59), [2.1, 2.01]),
        (randn(1, 1, 5, 60), [2.1, 1.99]),
        (channels_last(1, 3, 5, 62), [2.1, 2.01]),
        (channels_last(1, 4, 5, 62), [2.1, 2.01]),
        (randn(1, 4, 3, 4, 5), [1.1, 1.2, 2.1]),
        (channels_last(1, 4, 3, 4, 5), [1.1, 1.2, 2.1]),
    ]:
        for name in NEAREST:
            yield from scaled(name.replace("#", str(len(factors))), x, factors)
        for name in BLENDS[len(factors)] if x.size(-1) == 5 else ():
            yield from scaled(name, x, factors, False)


def on_borders():
    """With these sizes some positions fall between two elements, so their rounding decides."""
    for dtype in (torch.float32, torch.float64):
        for size, new in [(2, 41), (2, 82), (14, 46), (26, 22), (30, 11), (42, 37)]:
            for name in NEAREST:
                x = randn(1, 1, size, dtype=dtype)
                yield from both_passes(name.replace("#", "1"), x, [new])
                yield call(name.replace("#", "2"), x[None], [1, new])


@each(*by_factors(), *on_borders())
def test_the_same_elements_are_read(call):
    assert_agrees(call)


def larger_images():
    """Each order of the passes, and each layout between them."""
    images = [randn(1, 3, 90, 130), channels_last(2, 3, 90, 130), channels_last(1, 21, 40, 44)]
    images += [randn(1, 8, 40, 44), channels_last(1, 4, 60, 70)[:, :3, 2:, 5:]]
    for x in (image.double() for image in images):
        x[..., 0, 0], x[..., 17, 20], x[..., 30, -1] = NAN, INF, NAN
        for sizes in [7, 5], [31, 37], [20, 260], [181, 19], [160, 176]:
            yield from (call(name, x, sizes, False) for name in BLENDS[2])
    x = randn(2, 5, 12, 19, dtype=torch.float64)
    x[..., 1, 1], x[..., 5, -2], x[..., 9, 7] = NAN, NAN, INF
    for factor in 8, 16, 32:
        yield from (call(name, x, [30, 19 * factor], False) for name in BLENDS[2][:2])
    x = randn(2, 5, 30, 41, dtype=torch.float64)
    for name in BLENDS[2]:
        yield from both_passes(name, x, [11, 100], True)
    yield from both_passes(
        BLENDS[3][0], channels_last(1, 2, 9, 20, 30).double(), [20, 9, 45], False
    )


@each(*larger_images())
def test_what_is_not_finite_spreads_no_further(call):
    assert_agrees(call)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("antialias", [False, True])
def test_an_exported_resizing(load, layout, antialias):
    def forward(_, x):
        y = x.contiguous(memory_format=layout)
        modes, sizes = ("bilinear", "bicubic"), ((9, 7), (20, 30), (160, 320))
        return [F.interpolate(y, s, mode=m, antialias=antialias) for m in modes for s in sizes]

    net, x = program(forward), channels_last(1, 5, 40, 40)
    assert_same(load(net, x)(x), net(x), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("factor", [0.3, 0.8, 2, 8])
def test_resizing_between_convolutions(load, factor):
    resize = torch.nn.Upsample(scale_factor=factor, mode="bicubic")
    net = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 1), resize, torch.nn.Conv2d(8, 4, 1))
    x = randn(2, 3, 11, 14)
    assert_same(load(net, x)(x), net(x), rtol=1e-5, atol=1e-4)


def interpolations(x):
    modes = ["nearest", "nearest-exact", "bilinear", "bicubic"]
    options = [{"mode": mode} for mode in modes] + [{"mode": "bilinear", "antialias": True}]
    return [F.interpolate(x, scale_factor=(1.1, 2.01), **each) for each in options]


def test_symbolic_sizes(load):
    net = program(lambda _, x: interpolations(x))
    model = load(net, randn(1, 2, 12, 20), dynamic_shapes=[{2: Dim.AUTO, 3: Dim.AUTO}])
    for sizes in [(12, 20), (5, 5), (9, 59), (9, 60), (10, 100)]:
        x = randn(1, 2, *sizes)
        assert_same(model(x), net(x), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("dynamic", [False, True])
def test_torch_compile_reads_the_same_elements(dynamic):
    def with_gradient(function, x):
        results = function(x)
        return results, torch.autograd.grad(sum(y.square().sum() for y in results), x)

    def function(x):
        return [*interpolations(x), F.interpolate(x[0], scale_factor=1.1, mode="linear")]

    torch.compiler.reset()
    compiled = torch.compile(function, backend="wick", dynamic=dynamic, options={"strict": True})
    x = randn(2, 3, 5, 7).requires_grad_()
    assert_same(with_gradient(compiled, x), with_gradient(function, x), rtol=1e-5, atol=1e-4)
