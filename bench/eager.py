"""Times single eager operators beside PyTorch's: the cost of a call, and each family at size."""

import argparse
import timeit
from statistics import geometric_mean
from typing import Any

import timing
import torch

import wick

SMALL = [
    "a + b",
    "a * 0.5",
    "a.add_(b)",
    "a.sum(1)",
    "a @ b",
    "m.cat([a, b])",
    "a.view(64)",
    "a[2:, 1]",
]

RESIZES = [
    "upsample_bilinear2d",
    "upsample_bicubic2d",
    "_upsample_bilinear2d_aa",
    "_upsample_bicubic2d_aa",
]

# `m` is the library, `f` its layers, and `aten` all its operators.
LARGE = {
    "pointwise": ["a + b", "a.add_(b)", "a + b.T", "m.where(mask, a, b)", "a.half()", "ints // 7"],
    "maths": [
        "a.exp()",
        "a.tanh()",
        "f.gelu(a)",
        "unit.pow(b)",
        "a.atan()",
        "wide.exp()",
        "a.sinh()",
        "unit.log1p()",
    ],
    "special": ["unit.lgamma()", "unit.erfinv()", "unit.digamma()"],
    "reductions": ["a.sum()", "a.sum(0)", "a.var(1)", "a.argmax(1)", "a.logsumexp(1)"],
    "scans": ["a.cumsum(1)", "a.cumsum(0)", "a.cummax(1)"],
    "sorting": [
        "a.sort()",
        "a.topk(10)",
        "a.median(1)",
        "m.unique(ints)",
        "m.searchsorted(line, a)",
    ],
    "copies": ["m.cat([a, b], 1)", "a.T.contiguous()", "a.flip(1)", "a.roll(5, 1)"],
    "indexing": ["a[rows]", "a.gather(1, ints)", "a[mask]", "mask.nonzero()"],
    "scatter": ["a.scatter_add(1, ints, b)", "a.index_add(0, rows, b)", "a.index_put([rows], b)"],
    "padding": ["f.pad(image, [2, 2, 2, 2])", "f.pad(image, [2, 2, 2, 2], 'reflect')"],
    "pooling": [
        "f.max_pool2d(image, [3, 3], [2, 2])",
        "f.avg_pool2d(image, [2, 2])",
        "f.adaptive_avg_pool2d(image, [7, 7])",
    ],
    "resampling": [
        "f.upsample_nearest2d(image, [128, 128])",
        "f.upsample_bilinear2d(image, [96, 96], False)",
        "f.grid_sampler(image, grid, 0, 0, False)",
        *(
            f"aten.{resize}({frame}, {sizes}, False)"
            for frame in ("frame", "pixels")
            for sizes in ([224, 224], [540, 960], [2160, 3840])
            for resize in RESIZES
        ),
    ],
    "norms": ["a.softmax(1)", "f.layer_norm(a, [1024], line, line)", "f.group_norm(image, 8)"],
    "losses": ["f.cross_entropy_loss(a, rows)", "f.mse_loss(a, b)"],
    "products": [
        "a @ b",
        "a @ line",
        "heads @ heads.mT",
        "f.conv2d(image, kernel)",
        "f.scaled_dot_product_attention(heads, heads, heads)",
    ],
    "recurrent": ["f.lstm_cell(a[:64], [b[:64, :256]] * 2, a, b[:, :256])"],
    "random": [
        "m.rand(1024, 1024)",
        "m.randn(1024, 1024)",
        "f.dropout(a, 0.1, True)",
        "m.randperm(1 << 20)",
        "unit.multinomial(1)",
    ],
    "FFT": ["m.fft.rfft(a)", "m.fft.fft2(a)", "m.fft.rfft(a[:, :1000])"],
    "linear algebra": [
        "m.linalg.solve(square, square)",
        "m.linalg.cholesky(square)",
        "m.linalg.qr(square)",
        "m.linalg.svd(square)",
        "m.linalg.eigh(square)",
        "m.linalg.inv(small)",
    ],
}


def operands() -> dict[str, torch.Tensor]:
    square = torch.randn(256, 256)
    return {
        "a": torch.randn(1024, 1024),
        "b": torch.randn(1024, 1024),
        "unit": torch.rand(1024, 1024),
        "wide": torch.randn(1024, 1024, dtype=torch.float64),
        "mask": torch.rand(1024, 1024) < 0.5,
        "ints": torch.randint(1024, (1024, 1024)),
        "rows": torch.randperm(1024),
        "line": torch.randn(1024).sort().values,
        "image": torch.randn(8, 32, 64, 64),
        "frame": torch.rand(1, 3, 1080, 1920),
        "pixels": torch.rand(1, 1080, 1920, 3).permute(0, 3, 1, 2),
        "kernel": torch.randn(32, 32, 3, 3),
        "grid": torch.rand(8, 64, 64, 2) * 2 - 1,
        "heads": torch.randn(4, 8, 256, 64),
        "square": square @ square.T + torch.eye(256),
        "small": torch.randn(4096, 4, 4),
    }


def scopes(tensors: dict[str, torch.Tensor]) -> dict[str, dict[str, Any]]:
    shared = {name: wick.from_dlpack(tensor) for name, tensor in tensors.items()}
    return {
        "PyTorch": {"m": torch, "f": torch.ops.aten, "aten": torch.ops.aten, **tensors},
        "wick": {"m": wick, "f": wick, "aten": wick.ops.aten, **shared},
    }


def small_calls() -> None:
    by_engine = scopes({"a": torch.randn(8, 8), "b": torch.randn(8, 8)})
    for statement in SMALL:
        timers = [timeit.Timer(statement, globals=scope) for scope in by_engine.values()]
        turns = [[timer.timeit(1000) * 1e3 for timer in timers] for _ in range(50)]
        theirs, mine = map(min, zip(*turns, strict=True))
        print(f"{statement}: PyTorch {theirs:.2f} us, wick {mine:.2f} us")


def large_calls(family: str, by_engine: dict[str, dict[str, Any]]) -> None:
    leads = []
    for statement in LARGE[family]:
        calls = {name: eval(f"lambda: {statement}", scope) for name, scope in by_engine.items()}
        times = timing.milliseconds(calls, rounds=3, burst_seconds=0.05, settle_seconds=0.03)
        leads.append(times["PyTorch"] / times["wick"])
        print(f"  {statement}: PyTorch {times['PyTorch']:.3g} ms, lead {leads[-1]:.2f}")
    print(f"{family}: lead {geometric_mean(leads):.2f}, at the least {min(leads):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="family", help=f"of {', '.join(LARGE)}")
    families = parser.parse_args().families
    timing.keep_freed_memory()
    torch.set_num_threads(wick.get_num_threads())
    if not families:
        small_calls()
    by_engine = scopes(operands())
    for family in families or LARGE:
        large_calls(family, by_engine)


if __name__ == "__main__":
    main()
