"""Prints the text of every kernel of a set of programs, or compares that of two commits.

A change that is meant to leave the kernels alone shows with this that it did.
"""

import argparse
import difflib
import os
import platform
import subprocess
import sys
from pathlib import Path

from includes import ROOT

sys.path.append(str(ROOT / "bench"))
import archives

CPUS = ["native", "like-neon", *(["avx2"] if platform.machine() == "x86_64" else [])]


def built(version: str) -> Path:
    """A checkout with a build: the folder of that name, or else one made for that commit."""
    if Path(version, "build").is_dir():
        return Path(version).resolve()
    revision = ["git", "-C", str(ROOT), "rev-parse", "--verify", f"{version}^{{commit}}"]
    commit = subprocess.check_output(revision, text=True).strip()
    folder = archives.CACHE / "commits" / commit
    if not folder.exists():
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "--quiet", commit], check=True)
    subprocess.run(["make", "-C", folder, "build-all"], check=True, stdout=sys.stderr)
    return folder


def kernels_of(checkout: Path, paths: list[Path], cpus: list[str]) -> dict[str, list[str]]:
    """The lines of each program's kernels, with the schedules of each processor."""
    programs: dict[str, list[str]] = {}
    for cpu in cpus:
        settings = {"WICK_CPU": cpu, "WICK_DEBUG": "kernels"}
        run = subprocess.run(
            [sys.executable, ROOT / "scripts/kernel_programs.py", *paths],
            env=os.environ | settings | {"PYTHONPATH": str(checkout / "build/python")},
            stderr=subprocess.PIPE,
            text=True,
        )
        if run.returncode != 0:
            sys.exit(run.stderr[-2000:])
        for section in f"\n{run.stderr}".split("\n== ")[1:]:
            name, *lines = section.splitlines()
            programs[f"{name} ({cpu})"] = lines
    return programs


def workload_names() -> list[str]:
    import workloads

    variants = [f"minilm-1x16.{variant}" for variant in archives.VARIANTS]
    return [*workloads.MODELS, *workloads.KERNELS, *variants]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before", nargs="?", help="a commit, or a folder with a build")
    parser.add_argument("after", nargs="?", default=str(ROOT), help="the default is this checkout")
    parser.add_argument("--workloads", nargs="*", help="only these, beside the eager calls")
    parser.add_argument("--cpus", nargs="+", default=CPUS, help="values of WICK_CPU")
    args = parser.parse_args()
    paths = archives.paths_of(workload_names() if args.workloads is None else args.workloads)

    after = kernels_of(built(args.after), paths, args.cpus)
    if args.before is None:
        for name, lines in after.items():
            print(f"== {name}", *lines, sep="\n")
        return 0
    before = kernels_of(built(args.before), paths, args.cpus)
    changed = [name for name in after if before[name] != after[name]]
    for name in changed:
        print(*difflib.unified_diff(before[name], after[name], name, name, lineterm=""), sep="\n")
    count = sum(line.startswith("parallel for") for lines in after.values() for line in lines)
    print(f"{count} kernels of {len(after)} programs; {len(changed)} differ", *changed, sep="\n")
    return 1 if changed else 0


if __name__ == "__main__":
    sys.exit(main())
