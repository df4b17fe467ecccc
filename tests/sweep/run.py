"""Exports a model of every family in three libraries, and compares wick's results with PyTorch's.

Each verdict is a file in the folder, so a sweep that was stopped goes on where it was. The archive
of a family that does not agree stays there too, and only such families are tried again.
"""

import argparse
import collections
import contextlib
import fnmatch
import gc
import io
import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import warnings
from pathlib import Path

import torch
from libraries import families, is_small
from torch.utils._pytree import tree_leaves, tree_map_only

import wick

sys.path.append(str(Path(__file__).parents[1] / "python"))
from architectures import randomise

PROCESSOR_SECONDS = 120
LEAST_SHARE = 0.98
# These count as not agreeing, but do not fail the sweep by themselves.
TIES = "with random weights, its top-k has ties, so a few rows are ranked otherwise"
EXPLAINED = {
    "timm.starnet": "with random weights, PyTorch's own float32 is 40% off its float64",
    "transformers.MMGroundingDinoModel": TIES,
    "transformers.PPDocLayoutV3Model": "4 values are off by 3e-5 of the largest; float64 gives NaN",
    "transformers.RTDetrModel": TIES,
    "transformers.RTDetrV2Model": TIES,
}


class Tensors(torch.nn.Module):
    """Leaves out the caches and other objects among the results, which export cannot return."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, call):
        return [x for x in tree_leaves(self.model(**call)) if torch.is_tensor(x)]


def export(model, call, archive):
    results = model(call)
    assert results, "it returns no tensor"
    assert all(map(torch.equal, results, model(call))), "its results are random, or not numbers"
    torch.export.save(torch.export.export(model, (call,)), archive)
    return results


def prepare(candidates, archive):
    """Raises PyTorch's last complaint if no candidate can be exported."""
    complaint = AssertionError("it has no small configuration, or no call is known for it")
    for build, calls in candidates():
        try:
            if not is_small(build):
                continue
            torch.manual_seed(0)
            model = Tensors(randomise(build()))
            for call in calls(model.model):
                try:
                    results = export(model, call, archive)
                except Exception as error:
                    complaint = error
                    continue
                exact = results
                with contextlib.suppress(Exception):
                    exact = model.double()(tree_map_only(torch.Tensor, widened, call))
                torch.save((call, results, exact), archive.with_suffix(".pt"))
                return
        except Exception as error:
            complaint = error
    raise complaint


def widened(x):
    return x.double() if x.is_floating_point() else x


def compare(archive):
    call, results, exact = torch.load(archive.with_suffix(".pt"))
    for got, want, wide in zip(wick.load(archive)(call), results, exact, strict=True):
        tolerances = {}
        if want.is_floating_point() and want.numel():
            # A deep network with random weights magnifies rounding, PyTorch's own included.
            scale, noise = (x.nan_to_num(0, 0, 0).abs().max().item() for x in (want, want - wide))
            tolerances = {"rtol": 2e-4, "atol": max(2e-5 * scale, min(4 * noise, 1e-2 * scale))}
        torch.testing.assert_close(torch.from_dlpack(got), want, **tolerances)


@torch.no_grad()
def judge(candidates, verdict):
    """Runs in a process of its own, and first writes the verdict that holds if that dies."""
    archive = verdict.with_suffix(".pt2")
    signal.setitimer(signal.ITIMER_PROF, PROCESSOR_SECONDS)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    if not archive.with_suffix(".pt").exists():
        verdict.write_text("not exported: PyTorch ran out of time or memory")
        try:
            prepare(candidates, archive)
        except Exception as error:
            verdict.write_text(f"not exported: {error!r}")
            return
    verdict.write_text("wrong: wick crashed or ran out of time")
    try:
        compare(archive)
    except wick.Error as error:
        verdict.write_text(f"refused: {error}")
    except Exception as error:
        verdict.write_text(f"wrong: {error}")
    else:
        verdict.write_text("agrees")
        archive.unlink()
        archive.with_suffix(".pt").unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="*", help="a pattern, such as 'timm.*'")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")

    chosen = {name: each for name, each in families().items() if fnmatch.fnmatch(name, args.only)}
    verdicts = {name: args.folder / f"{name}.txt" for name in chosen}
    # What the first export imports is imported once, and not in each process.
    torch.set_num_threads(1)
    torch.export.save(torch.export.export(torch.nn.Linear(2, 2), (torch.ones(2),)), io.BytesIO())
    gc.freeze()
    running = []
    for name, verdict in verdicts.items():
        if verdict.exists() and not verdict.with_suffix(".pt").exists():
            continue
        while len(running := [job for job in running if job.is_alive()]) >= args.jobs:
            multiprocessing.connection.wait([job.sentinel for job in running])
        job = multiprocessing.get_context("fork").Process(
            target=judge, args=(chosen[name], verdict)
        )
        job.start()
        running.append(job)
    for job in running:
        job.join()

    counts = collections.defaultdict(collections.Counter)
    for name, verdict in verdicts.items():
        kind, _, reason = verdict.read_text().partition(": ")
        if (
            kind == "wrong"
            and name in EXPLAINED
            and reason.startswith("Tensor-likes are not close")
        ):
            kind, reason = "explained", EXPLAINED[name]
        counts[name.partition(".")[0]][kind] += 1
        if kind in ("wrong", "refused", "explained"):
            print(f"{name}: {kind}: {' '.join(reason.split())[:300]}")
    for library, count in counts.items():
        print(f"{library}: {dict(count)}")
    total = sum(counts.values(), collections.Counter())
    exported = total.total() - total["not exported"]
    print(f"{total['agrees']} of {exported} exported families agree")
    sys.exit(total["wrong"] > 0 or total["agrees"] < LEAST_SHARE * max(exported, 1))


if __name__ == "__main__":
    main()
