"""Prints the resident memory over many calls, and over many loads and unloads."""

import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from steady_state import resident_megabytes
from torch import nn

import wick

WIDTH = 256


def export(path: Path, depth: int) -> Path:
    layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True)
    module = nn.TransformerEncoder(layer, depth).eval()
    sizes = [{1: torch.export.Dim("length", max=64)}]
    program = torch.export.export(module, (torch.ones(1, 9, WIDTH),), dynamic_shapes=sizes)
    torch.export.save(program, path)
    return path


def soak(title: str, count: int, step: Callable[[int], object]) -> None:
    """The first tenth lets the caches and the allocator settle."""
    start, marks = resident_megabytes(), []
    for number in range(1, count + 1):
        step(number)
        if number in (count // 10, count // 2, count):
            marks.append(resident_megabytes() - start)
    print(f"| {count:,} {title} | " + " | ".join(f"{mark:.1f}" for mark in marks) + " |")


def main(folder: Path) -> None:
    small, large = export(folder / "small.pt2", 1), export(folder / "large.pt2", 12)
    x = np.ones((1, 64, WIDTH), np.float32)
    models = [wick.load(small)]
    shapes = itertools.product(range(1, 400), repeat=2)
    print("| resident MB since the start, after | a tenth | half | all |\n|---|--:|--:|--:|")
    soak("calls of one model, at 8 lengths", 100_000, lambda n: models[0](x[:, : 1 + n % 8]))
    models.clear()
    megabytes = large.stat().st_size // 10**6
    soak(f"loads, calls and unloads of {megabytes} MB", 200, lambda _: wick.load(large)(x))
    soak("eager calls, each at a new size", 100_000, lambda _: wick.ones(next(shapes)).sum(0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
