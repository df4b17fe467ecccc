"""Times wick beside its peers in one process, checks every result, and prints a table."""

import argparse
import sys
import tempfile
from pathlib import Path

import report
import timing
import torch
import workloads
from engines import THREADS, TITLES, Engines

MOST_ERROR = 5e-4


def check(name: str, result: torch.Tensor, expected: torch.Tensor) -> None:
    if name in workloads.RANDOM:
        return
    error = (result - expected).norm() / expected.norm()
    if not error < MOST_ERROR:
        raise ValueError(f"{name}: relative error {error:.1e}")


def measure(name: str, chosen: list[str], rounds: int) -> dict[str, float]:
    """Milliseconds by engine. A peer that fails or is wrong is left out, with a note."""
    module, inputs = workload = workloads.build(name)
    expected = module(*inputs)
    calls = {}
    with tempfile.TemporaryDirectory() as folder:
        engines = Engines(workload, Path(folder))
        for engine in chosen:
            try:
                call = getattr(engines, engine)()
                check(name, torch.from_dlpack(call()), expected)
                calls[engine] = call
            except Exception as error:
                if engine == "wick":
                    raise
                print(f"{name}: {engine}: {error!r:.120}", file=sys.stderr)
        return timing.milliseconds(calls, rounds)


def main() -> None:
    names = [*workloads.MODELS, *workloads.KERNELS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="workload", help=f"of {', '.join(names)}")
    parser.add_argument("--peers", nargs="+", choices=report.PEERS, default=report.PEERS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--docs", type=Path, help="the page whose table and chart to replace")
    args = parser.parse_args()
    if unknown := set(args.names) - set(names):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")

    timing.keep_freed_memory()
    torch.set_grad_enabled(False)
    torch.set_num_threads(THREADS)
    results = {}
    for name in args.names or names:
        results[name] = measure(name, [*args.peers, "wick"], args.rounds)
        figures = (f"{TITLES[engine]} {ms:.3g}" for engine, ms in results[name].items())
        print(f"{name}: {', '.join(figures)} ms", file=sys.stderr)
    print(report.table(results))
    if args.docs:
        report.write(results, args.docs)


if __name__ == "__main__":
    main()
