"""Compiles the archives that it is given and some eager calls, and names each before it does."""

import sys
from collections.abc import Callable
from pathlib import Path

import wick

F = wick.ops.aten
Maker = Callable[..., wick.Tensor]

EAGER: dict[str, Callable[[Maker], object]] = {
    "pointwise": lambda new: (new(9, 33) * new(33) + 1).tanh(),
    "transposed copy": lambda new: new(300, 400).T.contiguous(),
    "softmax": lambda new: new(9, 70).softmax(-1),
    "column sums": lambda new: new(40, 70).sum(0),
    "long sum": lambda new: new(1 << 20).sum(),
    "scan": lambda new: new(9, 70).cumsum(1),
    "gather": lambda new: new(9, 70)[new(5).long()],
    "scatter": lambda new: new(9, 70).index_add(0, new(5).long(), new(5, 70)),
    "product": lambda new: new(2, 40, 50) @ new(50, 60),
    "batched product": lambda new: new(3, 40, 50).double() @ new(3, 50, 60).double(),
    "half product": lambda new: new(40, 50).half() @ new(60, 50).half().T,
    "convolution": lambda new: F.conv2d(new(2, 18, 9, 9), new(20, 9, 3, 3), padding=1, groups=2),
    "narrow convolution": lambda new: F.conv2d(new(2, 3, 9, 9), new(20, 3, 3, 3), padding=1),
    "depthwise convolution": lambda new: F.conv2d(new(2, 20, 9, 9), new(20, 1, 3, 3), groups=20),
    "attention": lambda new: F.scaled_dot_product_attention(*new(3, 2, 4, 40, 16)),
}


def announce(name: str) -> None:
    print(f"== {name}", file=sys.stderr, flush=True)


for archive in map(Path, sys.argv[1:]):
    announce(archive.stem)
    wick.load(archive)
for device in wick.devices():
    for name, call in EAGER.items():
        announce(f"eager {name} on {device}")
        call(lambda *sizes, device=device: wick.ones(sizes, device=device))
