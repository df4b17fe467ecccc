"""Calls a text encoder at random sizes, and prints how its kernels and resident memory grow."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np

import wick

CHECKPOINT = "sentence-transformers/all-MiniLM-L6-v2"


def export(path: Path) -> None:
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained(CHECKPOINT, use_cache=False).eval()
    inputs = {name: torch.ones(2, 9, dtype=torch.int64) for name in ("input_ids", "attention_mask")}
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    program = torch.export.export(model, (), inputs, dynamic_shapes=dict.fromkeys(inputs, sizes))
    torch.export.save(program, path)


def resident_megabytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000)
    parser.add_argument("--batch", type=int, default=8, help="the largest batch")
    parser.add_argument("--length", type=int, default=64, help="the longest text")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        export(path := Path(folder, "model.pt2"))
        model = wick.load(path)

    random = np.random.default_rng(0)
    built, memory = wick.stats()["kernels_built"], resident_megabytes()
    started = time.perf_counter()
    print("| calls | kernels built since the load | resident MB since the load | seconds |")
    print("|---|---|---|---|")
    for call in range(1, args.calls + 1):
        shape = random.integers(1, [args.batch, args.length], endpoint=True)
        ids = random.integers(1000, size=shape)
        model(input_ids=ids, attention_mask=np.ones_like(ids))
        if call in (1, 10, 100, args.calls) or call % 500 == 0:
            print(
                f"| {call} | {wick.stats()['kernels_built'] - built} "
                f"| {resident_megabytes() - memory:.1f} | {time.perf_counter() - started:.1f} |"
            )


if __name__ == "__main__":
    main()
