"""Runs clang-tidy on the project's C++, skipping files that have passed as they are now."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from includes import ROOT, included_names, project_header

CLANG_TIDY = "clang-tidy-19"


def with_headers(source: Path) -> set[Path]:
    found, pending = set(), [source]
    while pending:
        file = pending.pop()
        if file not in found:
            found.add(file)
            pending += filter(None, (project_header(name, file) for name in included_names(file)))
    return found


def fingerprint(source: Path, command: str, version: str) -> str:
    """Covers all that decides the verdict, and is the same in every clone."""
    configurations = [folder / ".clang-tidy" for folder in source.parents]
    files = with_headers(source) | {file for file in configurations if file.is_file()}
    parts = [version, command.replace(str(ROOT), ""), *(file.read_text() for file in sorted(files))]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def passes(source: Path, build: Path, stamp: Path) -> bool:
    if stamp.exists():
        return True
    command = [CLANG_TIDY, "--quiet", "-p", str(build), str(source)]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode != 0:
        print(run.stdout or run.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("cache", type=Path, help="where passes are remembered")
    parser.add_argument("files", type=Path, nargs="*", help="only these; the default is all")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()

    entries = json.loads((args.build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    sources = [file.resolve() for file in args.files] or [
        file for file in commands if file.is_relative_to(ROOT)
    ]
    if unknown := [str(file) for file in sources if file not in commands]:
        parser.error(f"not compiled by this build: {', '.join(unknown)}")
    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True)
    args.cache.mkdir(parents=True, exist_ok=True)

    def check(source: Path) -> bool:
        stamp = args.cache / fingerprint(source, commands[source], version)
        return passes(source, args.build, stamp)

    with ThreadPoolExecutor(args.jobs) as pool:
        verdicts = list(pool.map(check, sources))
    print(f"clang-tidy found faults in {verdicts.count(False)} of {len(verdicts)} files")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
