"""Launches large enough for kernels that keep their small strides, windows and margins."""

import pytest
import torch
from against_torch import INF, NAN, assert_agrees, call, channels_last, each, randint, randn
from exporting import assert_same, program, python
from torch.export import Dim

import wick


def with_holes(x):
    x = x.clone()
    x[..., 0, 0], x[..., -1, -1], x[..., 11, 17], x[..., 20, 3] = NAN, NAN, INF, -INF
    return x


IMAGE = randn(3, 16, 41, 67)
DTYPES = [torch.bool, torch.uint8, torch.float16, torch.int32, torch.float64]


def strided():
    for step in 2, 3, 4, 5:
        yield call("neg", randn(700, 61 * step)[:, ::step])
    for dtype in DTYPES:
        x = randint(0, 2 if dtype is torch.bool else 99, 600, 183).to(dtype)
        yield call("clone", x[:, ::3])
        yield call("flip", x, [1])
        yield call("constant_pad_nd", x[:, ::2], [3, 1, 1, 1])
        yield from (call("repeat_interleave.self_int", x, count, 1) for count in (2, 3, 4))


def padded():
    for margins in [2, 2, 2, 2], [1, 8, 0, 3], [9, 4, 1, 0], [-3, 2, 2, -1], [0, 5, 0, 0]:
        yield call("constant_pad_nd", IMAGE, margins, -1.5)
        yield from (call("pad", IMAGE, margins, m) for m in ("reflect", "replicate", "circular"))
    yield call("pad", randn(9, 500, 9), [8, 8], "reflect")
    yield call("constant_pad_nd", randn(3000, 1), [8, 8])
    yield call("pad", randn(1, 20, 2047), [1, 1], "reflect")


def pooled():
    for x in with_holes(IMAGE), with_holes(channels_last(2, 12, 41, 67)):
        for size, stride, padding in (2, 2, 0), (3, 2, 1), (3, 1, 1), (4, 4, 2), (9, 3, 4):
            yield call("max_pool2d_with_indices", x, [size], [stride], [padding], [1], True)
            yield call("avg_pool2d", x, [size], [stride], [padding], True, False)
        for sizes in [7, 7], [1, 5], [41, 66], [50, 90]:
            yield call("adaptive_avg_pool2d", x, sizes)
            yield call("adaptive_max_pool2d", x, sizes)
    yield call("adaptive_avg_pool3d", IMAGE, [5, 4, 9])
    yield call("adaptive_avg_pool1d", IMAGE[0], [6])


@each(*strided(), *padded(), *pooled())
def test_agrees(call):
    assert_agrees(call)


def test_other_sizes_reuse_the_kernels():
    def work(*sizes):
        x = wick.from_dlpack(randn(*sizes))
        wick.pad(x, [2, 2, 2, 2], "reflect")
        wick.avg_pool2d(x, [3, 3], [2, 2])
        return wick.stats()["kernels_built"]

    assert work(3, 16, 41, 67) == work(2, 30, 58, 45)


@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_margins_of_a_symbolic_row(load, mode):
    net = program(lambda _, x: torch.nn.functional.pad(x, [2, 3], mode))
    model = load(net, randn(2, 3, 20), dynamic_shapes=[{2: Dim("width", min=4, max=500)}])
    for width in 4, 20, 75:
        x = randn(2, 3, width)
        assert_same(model(x), net(x))


def test_wide_loads_stay_inside_their_array():
    """It lies between two pages that cannot be read."""
    script = """
        import ctypes, mmap
        import numpy as np
        import wick

        page, pages = mmap.PAGESIZE, 256
        memory = mmap.mmap(-1, (pages + 2) * page)
        whole = np.frombuffer(memory, np.float32)
        for start in 0, (pages + 1) * page:
            address = ctypes.c_void_p(whole.ctypes.data + start)
            assert ctypes.CDLL(None).mprotect(address, page, 0) == 0
        x = whole[page // 4 : -page // 4]
        x[:] = np.arange(len(x))
        for count in 1 << 15, (1 << 15) + 5:
            for step in 2, 3, 4:
                last = x[-(count - 1) * step - 1 :: step]
                assert np.array_equal(np.from_dlpack(-wick.from_dlpack(last)), -last)
            for end in x[:count], x[-count:]:
                shared = wick.from_dlpack(end)
                assert np.array_equal(np.from_dlpack(shared.flip(0)), end[::-1])
                assert np.array_equal(np.from_dlpack(shared.repeat_interleave(2)), end.repeat(2))
    """
    python(script)
