"""Sets compiled files beside the archives that they came from: bits, speed, start-up and memory."""

import argparse
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

import startup
import timing
import torch
import workloads

import wick

FIRST_RESULT = Path(__file__).parent.parent / "build" / "tests" / "wick_first_result"


def compare(name: str, folder: Path, precision: str | None) -> Path:
    workload = workloads.build(name)
    archive, file = startup.export(workload, folder / "model.pt2"), folder / "model.wick"
    wick.compile_archive(archive, file, precision)
    loaded, compiled = wick.load(archive, precision=precision), wick.load_compiled(file)
    feed = [wick.from_dlpack(x) for x in workload[1]]
    same = torch.equal(*(torch.from_dlpack(model(*feed)) for model in (loaded, compiled)))
    times = timing.alternating({"load": lambda: loaded(*feed), "file": lambda: compiled(*feed)})
    print(
        f"{name:20}{times['load']:9.3f} ms{times['file'] / times['load']:6.2f} times that compiled"
        f"{file.stat().st_size / archive.stat().st_size:6.2f} times the archive's size, "
        f"{'the same' if same else 'OTHER'} bits",
        flush=True,
    )
    return file


def start(file: Path) -> tuple[subprocess.Popen[str], list[float]]:
    """A process that stays, and the milliseconds of its load, its first call and a warm one."""
    process = subprocess.Popen(
        [FIRST_RESULT, file], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    assert process.stdout is not None
    return process, [float(word) for word in process.stdout.readline().split()]


def proportional_bytes(process: subprocess.Popen[str]) -> int:
    """What it has resident, with each shared page divided among those that share it."""
    text = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
    return 1024 * int(re.findall(r"^Pss: +(\d+)", text, re.MULTILINE)[0])


def start_eight(file: Path) -> None:
    processes, times = zip(*(start(file) for _ in range(8)), strict=True)
    load, first, warm = map(statistics.median, zip(*times, strict=True))
    memory = sum(map(proportional_bytes, processes)) / file.stat().st_size
    for process in processes:
        process.communicate()
    print(f"  load {load:.1f} ms, first call {first:.1f} ms, warm call {warm:.1f} ms")
    print(f"  eight processes hold {memory:.2f} times the file")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(workloads.MODELS))
    parser.add_argument("--precision")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in args.names:
            file = compare(name, Path(folder), args.precision)
            if name == "bert-base-1x128":
                start_eight(file)


if __name__ == "__main__":
    main()
