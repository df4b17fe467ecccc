"""Checks that a layer includes only itself and the layers before it, and who includes LLVM."""

import sys
from collections.abc import Iterator
from pathlib import Path

from includes import ROOT, included_names, project_header

LAYERS = [
    "base",
    "sym",
    "ir",
    "runtime",
    "compiler",
    "backends",
    "tensor",
    "autodiff",
    "ops",
    "transforms",
    "formats",
    "model",
    "c",
    "wick.h",
]
CLIENTS = ["cli", "examples", "python", "tests"]


def layer_of(file: Path, library: Path) -> int:
    """Whatever lies outside the library comes after all of it, but for the header for C."""
    if file == library.with_name("wick.h"):
        return LAYERS.index("c")
    if not file.is_relative_to(library):
        return len(LAYERS)
    name = file.relative_to(library).parts[0]
    if name not in LAYERS:
        sys.exit(f"{file}: expected it in one of the layers {', '.join(LAYERS)}")
    return LAYERS.index(name)


def violations(root: Path) -> Iterator[str]:
    library = root / "src/wick"
    folders = [library, *(root / client for client in CLIENTS)]
    files = [file for folder in folders for file in folder.rglob("*")]
    for file in sorted(file for file in files if file.suffix in (".cpp", ".h")):
        layer, place = layer_of(file, library), file.relative_to(root)
        for name in included_names(file):
            header = project_header(name, file, root)
            if header and layer_of(header, library) > layer:
                yield f"{place}: includes {name}, which is in a later layer"
            if name.startswith("llvm") and not file.is_relative_to(library / "backends/cpu"):
                yield f"{place}: includes {name}, but only backends/cpu may see LLVM"


if __name__ == "__main__":
    root = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT
    sys.exit("\n".join(violations(root)) or 0)
