"""Times a new process from its start to a first result, and how compiling grows with depth."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
import workloads

WICK = Path(__file__).parent.parent / "build" / "wick"
PYTORCH = """import sys, torch
program = torch.export.load(sys.argv[1])
program.module()(*program.example_inputs[0])"""


def run_cold(*command: str | Path) -> tuple[float, int]:
    """The least seconds and peak resident bytes of three runs, each with an empty kernel cache."""
    runs = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            peak = Path(cache) / "peak"
            start = time.perf_counter()
            subprocess.run(
                ["time", "--format=%M", f"--output={peak}", *command],
                env=os.environ | {"WICK_CACHE_DIR": cache},
                stdout=subprocess.DEVNULL,
                check=True,
            )
            runs.append((time.perf_counter() - start, 1024 * int(peak.read_text())))
    return min(runs)


def export(workload: workloads.Workload, path: Path) -> Path:
    module, inputs = workload
    torch.export.save(torch.export.export(module.eval(), inputs), path)
    return path


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = export(workloads.build("bert-base-1x128"), Path(folder) / "model.pt2")
        for name, command in ("wick", [WICK, "run"]), ("PyTorch", [sys.executable, "-c", PYTORCH]):
            seconds, peak = run_cold(*command, path)
            print(f"{name}: {seconds:.2f} s, {peak / path.stat().st_size:.2f} times the archive")
        narrow = {"hidden_size": 64, "num_attention_heads": 2, "intermediate_size": 128}
        for layers in 12, 120:
            export(workloads.encoder(1, 16, num_hidden_layers=layers, **narrow), path)
            print(f"{layers} narrow layers: {run_cold(WICK, 'run', path)[0]:.2f} s")


if __name__ == "__main__":
    main()
