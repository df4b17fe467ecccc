"""Times a text encoder exported with dynamic batch and length against its static exports."""

import tempfile
from pathlib import Path

import timing
import torch
import workloads

import wick


def load(module: torch.nn.Module, inputs: tuple[torch.Tensor, ...], dynamic: bool) -> wick.Model:
    sizes = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length", max=512)}
    shapes = ((sizes, sizes),) if dynamic else None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.pt2"
        torch.export.save(torch.export.export(module.eval(), inputs, dynamic_shapes=shapes), path)
        return wick.load(path)


def compare(dynamic: wick.Model, batch: int, length: int) -> None:
    module, inputs = workloads.encoder(batch, length, **workloads.MINILM)
    static, feed = load(module, inputs, dynamic=False), [wick.from_dlpack(x) for x in inputs]
    times = timing.alternating({"static": lambda: static(*feed), "dynamic": lambda: dynamic(*feed)})
    ratio = times["dynamic"] / times["static"]
    print(f"{batch} x {length}: {times['static']:.3g} ms static, {ratio:.2f} times that dynamic")


def main() -> None:
    dynamic = load(*workloads.encoder(2, 20, **workloads.MINILM), dynamic=True)
    for batch, length in (1, 16), (3, 45), (8, 128):
        compare(dynamic, batch, length)


if __name__ == "__main__":
    main()
