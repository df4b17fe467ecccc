"""Models the best speed-up that wick's division into tasks allows on many cores.

Each launch is compiled for that many threads, and timed on one. Its tasks count as equal, and go
to the threads in the runs that the runtime would give them. Sharing a launch out costs what it does
between two threads here, once for each doubling of the threads. Memory bandwidth is left out.
"""

import argparse
import math
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import archives

PROGRAM = Path(__file__).parent.parent / "build/tests/wick_scaling"


class Step(NamedTuple):
    threads: int
    tasks: int
    work: int
    grain: int
    seconds: float
    name: str

    def modelled(self, sharing: float) -> float:
        runs = math.ceil(self.tasks / self.grain)
        threads = min(self.threads, runs)
        if threads <= 1:
            return self.seconds
        rounds = math.ceil(runs / threads)
        # The last run may be short, and may be all of the last round.
        short = runs * self.grain - self.tasks if (runs - 1) % threads == 0 else 0
        most_tasks = max(rounds * self.grain - short, (rounds - 1) * self.grain, self.grain)
        return self.seconds * most_tasks / self.tasks + sharing * math.log2(threads)


def measure(archive: Path, threads: list[int]) -> tuple[float, list[Step]]:
    words = [PROGRAM, archive, *map(str, [1, *threads])]
    sharing, *lines = subprocess.check_output(words, text=True).splitlines()
    rows = (line.split("\t") for line in lines)
    return float(sharing), [Step(*map(int, row[:4]), float(row[4]), row[5]) for row in rows]


def print_launches(steps: list[Step], sharing: float) -> None:
    """Equal launches share a row, and those that lose the most come first."""
    groups = defaultdict(list)
    for step in steps:
        groups[step.tasks, step.work, step.name].append(step)
    rows = []
    for (tasks, work, name), group in groups.items():
        alone = sum(step.seconds for step in group)
        shared = sum(step.modelled(sharing) for step in group)
        text = (
            f"{len(group):7}{tasks:8}{work:12}{alone * 1e3:10.3f}{alone / shared:10.1f}  {name:.60}"
        )
        rows.append((shared - alone / steps[0].threads, text))
    print("  count   tasks        work        ms  speed-up  operators")
    for _, text in sorted(rows, reverse=True):
        print(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="the default is all the models")
    parser.add_argument("--threads", nargs="+", type=int, default=[16, 64])
    parser.add_argument("--launches", action="store_true", help="list each one's tasks and work")
    args = parser.parse_args()
    if not args.workloads:
        from workloads import MODELS

        args.workloads = list(MODELS)
    for archive in archives.paths_of(args.workloads):
        sharing, steps = measure(archive, args.threads)
        alone = sum(step.seconds for step in steps if step.threads == 1)
        for threads in args.threads:
            divided = [step for step in steps if step.threads == threads]
            speed_up = alone / sum(step.modelled(sharing) for step in divided)
            print(
                f"{archive.stem:22}{threads:3} threads {speed_up:6.1f} times"
                f"   ({alone * 1e3:.2f} ms on one; sharing costs {sharing * 1e6:.2f} us)"
            )
            if args.launches:
                print_launches(divided, sharing)


if __name__ == "__main__":
    main()
