"""Lists the launches of the nine models that would leave some of an H100 idle, and any spills.

It compiles for the stand-in, with no cuBLASLt, and runs nothing.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import archives
import workloads

BUILD = Path(__file__).parents[1] / "build"
MULTIPROCESSORS = 132
LEAST_SHARE = 0.01


def compile_for_stand_in(archive: Path) -> tuple[str, str]:
    """The plan, and what ptxas says."""
    stand_in = str(BUILD / "libcuda_stand_in.so")
    with tempfile.NamedTemporaryFile("r") as log:
        settings = {
            "WICK_CUDA_DRIVER": stand_in,
            "WICK_NVRTC": stand_in,
            "WICK_CUBLASLT": "none",
            "WICK_STAND_IN": "dry",
            "WICK_STAND_IN_LOG": log.name,
            "WICK_CACHE_MB": "0",
            "CUDA_CACHE_DISABLE": "1",
        }
        line = [BUILD / "wick", "inspect", archive, "--kernels", "--device", "cuda"]
        return subprocess.check_output(line, env=os.environ | settings, text=True), log.read()


def report(name: str, archive: Path) -> int:
    """Returns the bytes that are spilt."""
    plan, log = compile_for_stand_in(archive)
    found = re.findall(r"^launch (\d+) tasks of (\d+) cycles[^(:]*(?:\((.*?)\))?:", plan, re.M)
    launches = [(int(blocks), int(work), title) for blocks, work, title in found]
    total = sum(work for _, work, _ in launches)
    narrow = [each for each in launches if each[0] < MULTIPROCESSORS]
    spills = [int(count) for count in re.findall(r"(\d+) bytes spill stores", log)]
    registers = max(map(int, re.findall(r"Used (\d+) registers", log)))
    print(
        f"{name}: {len(launches)} launches, {sum(each[1] for each in narrow) / total:.1%} of the "
        f"work in narrow ones; {len(spills)} kernels, at most {registers} registers, "
        f"{sum(spills)} bytes spilt"
    )
    for blocks, work, title in narrow:
        if work > LEAST_SHARE * total:
            print(f"  {blocks:4} blocks {work / total:6.1%}  {title}")
    return sum(spills)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(workloads.MODELS))
    names = parser.parse_args().names
    sys.exit(sum(map(report, names, archives.paths_of(names))) > 0)
