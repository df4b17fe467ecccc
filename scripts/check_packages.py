"""Checks what `make package` made: the sizes, and that each package runs a model on its own."""

import os
import subprocess
import sys
import tarfile
import tempfile
import venv
from pathlib import Path

from includes import ROOT

MODEL = ROOT / "examples/digits/digits.pt2"
MOST_WHEEL_BYTES = 20_000_000
MOST_LIBRARY_BYTES = 45_000_000
MOST_RUNTIME_BYTES = 2_000_000
RUNTIMES = ("ld-linux", "libc.so", "libm.so", "libgcc_s.so", "libstdc++.so")

JOB = f"""
import importlib.util, wick
assert importlib.util.find_spec("torch") is None
model = wick.load({str(MODEL)!r})
(images,), _ = model.sample_inputs()
print(model(images.numpy()).numpy().argmax(1).tolist())
"""


def run(*words: object) -> str:
    alone = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.check_output([str(word) for word in words], env=alone, text=True)


def expect(holds: bool, what: str) -> None:
    print(f"{'ok' if holds else 'FAILED':8}{what}")
    if not holds:
        sys.exit(1)


def check_size(file: Path, most: int) -> None:
    size = file.stat().st_size
    expect(size <= most, f"{file.name} is {size / 1e6:.1f} MB, of at most {most / 1e6:.0f}")


def check_command(command: Path) -> None:
    expect("float32[5, 10]" in run(command, "run", MODEL), "its command runs a model")


def check_wheel(wheel: Path, folder: Path) -> None:
    check_size(wheel, MOST_WHEEL_BYTES)
    venv.create(folder, with_pip=True)
    run(folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", wheel)
    read = run(folder / "bin/python", "-c", JOB).strip()
    expect(read == "[3, 1, 4, 9, 5]", f"without PyTorch, it reads the digits as {read}")
    check_command(folder / "bin/wick")

    (package,) = folder.glob("lib/*/site-packages/wick")
    (module,) = package.glob("_core*.so")
    found = [line.split() for line in run("ldd", module).splitlines() if "=>" in line]
    outside = [name for name, _, path, *_ in found if not Path(path).is_relative_to(package)]
    expect(all(name.startswith(RUNTIMES) for name in outside), f"it needs only {outside}")
    exported = run("nm", "--dynamic", "--defined-only", module)
    expect(exported.split()[2:] == ["PyInit__core"], "it exports only its entry")


def check_tree(prefix: Path) -> None:
    (library,) = prefix.glob("lib*/**/libwick.so.1")
    check_size(library, MOST_LIBRARY_BYTES)
    check_command(prefix / "bin/wick")


def check_runtime(prefix: Path, command: Path) -> None:
    (library,) = prefix.glob("lib*/**/libwick_rt.so.1")
    check_size(library, MOST_RUNTIME_BYTES)
    needed = [line.split()[0] for line in run("ldd", library).splitlines() if "=>" in line]
    expect(all(name.startswith(RUNTIMES) for name in needed), f"it needs only {needed}")
    run(command, "compile", MODEL, "-o", prefix / "digits.wick")
    source = ROOT / "examples/c/run.c"
    run(
        "cc",
        source,
        f"-I{prefix}/include",
        library,
        f"-Wl,-rpath,{library.parent}",
        "-o",
        prefix / "run",
    )
    shown = run(prefix / "run", prefix / "digits.wick")
    expect("output [2, 10]" in shown, "a C program runs a compiled model with it")


def main(dist: Path, scratch: Path) -> None:
    (wheel,) = dist.glob("*.whl")
    check_wheel(wheel, scratch / "venv")
    for archive in dist.glob("*.tar.gz"):
        with tarfile.open(archive) as tar:
            tar.extractall(scratch)
    (tree,) = scratch.glob("wick-*-linux-*")
    check_tree(tree)
    check_runtime(scratch / "wick-rt", tree / "bin/wick")
    for package in dist.glob("*.deb"):
        run("dpkg-deb", "--extract", package, scratch / "deb")
        check_tree(scratch / "deb/usr")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
