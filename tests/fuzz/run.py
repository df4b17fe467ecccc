"""Runs the fuzz targets, each on its own corpus in BUILD/fuzz, and lists what they found.

To see a finding again: WICK_FUZZ=TARGET WICK_DEBUG=fuzz BUILD/tests/wick_fuzz FILE
"""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import SEEDS


def sow(corpus, target):
    if not corpus.is_dir():
        seeds = SEEDS[target]()
        corpus.mkdir(parents=True)
        for number, seed in enumerate(seeds):
            (corpus / f"seed-{number}").write_bytes(seed)


def fuzz(build, target, seconds):
    """Goes on after a finding, so that one run shows many."""
    folder = build / "fuzz" / target
    settings = {
        "WICK_FUZZ": target,
        "WICK_NUM_THREADS": "1",
        "WICK_CACHE_DIR": str(folder.parent / "cache"),
        "ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=512",
    }
    flags = "-fork=1 -ignore_crashes=1 -timeout=10 -rss_limit_mb=4096 -malloc_limit_mb=100000000"
    command = [build / "tests/wick_fuzz", *flags.split(), f"-max_total_time={seconds}"]
    with (folder / "log").open("w") as log:
        command += [f"-artifact_prefix={folder}/found-", folder / "corpus"]
        subprocess.run(command, env=os.environ | settings, stdout=log, stderr=log, check=False)
    text = (folder / "log").read_text(errors="replace")
    runs, edges = re.findall(r"^#(\d+): cov: (\d+)", text, re.MULTILINE)[-1]
    found = [file for file in folder.glob("found-*") if "slow-unit" not in file.name]
    print(f"{target:12}{int(runs):>12,} runs{edges:>8} edges{len(found):>5} findings", flush=True)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="built with -DWICK_SANITIZE=address")
    parser.add_argument("targets", nargs="*", default=list(SEEDS))
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    for target in args.targets:
        sow(args.build / "fuzz" / target / "corpus", target)
    with ThreadPoolExecutor(args.jobs) as pool:
        found = list(pool.map(lambda name: fuzz(args.build, name, args.seconds), args.targets))
    sys.exit("\n".join(str(file) for files in found for file in files) or 0)


if __name__ == "__main__":
    main()
