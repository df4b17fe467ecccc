"""Times wick on a GPU beside PyTorch on CUDA, or on the CPU without it, and checks the results."""

import argparse
import sys
import tempfile
from pathlib import Path

import timing
import torch
import workloads
from compare import check
from engines import Call

import wick


def measure(name: str, device: str) -> dict[str, float]:
    module, inputs = workloads.build(name)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.pt2"
        torch.export.save(torch.export.export(module, inputs), path)
        model = wick.load(path, device=device)
    feed = [wick.from_dlpack(x).to(device) for x in inputs]
    check(name, torch.from_dlpack(model(*feed).to("cpu")), module(*inputs))

    place = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    module, moved = module.to(place), [x.to(place) for x in inputs]
    torch._dynamo.reset()
    inductor = torch.compile(module, fullgraph=True, dynamic=False, options={"freezing": True})
    wait = torch.get_device_module(place).synchronize

    def ours() -> None:
        model(*feed)
        wick.synchronize(device)

    calls: dict[str, Call] = {
        "eager": lambda: (module(*moved), wait()),
        "Inductor": lambda: (inductor(*moved), wait()),
        "wick": ours,
    }
    return timing.milliseconds(calls, rounds=3, settle_seconds=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="workload")
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    for name in args.names or [*workloads.MODELS, *workloads.KERNELS]:
        try:
            times = measure(name, args.device)
        except ModuleNotFoundError as error:
            print(f"{name}: left out: {error}", file=sys.stderr)
            continue
        print(f"{name}: " + ", ".join(f"{engine} {ms:.3g} ms" for engine, ms in times.items()))


if __name__ == "__main__":
    main()
