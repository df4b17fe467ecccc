"""The workloads as archives, which are exported once and kept in the developer's cache."""

import os
from collections.abc import Iterable
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "wick-dev"
FOLDER = CACHE / "archives"
# Variants of a workload, as in "minilm-1x16.bfloat16".
VARIANTS = ("dynamic", "bfloat16", "float64")


def export(name: str, path: Path) -> None:
    import torch
    import workloads

    workload, _, variant = name.partition(".")
    module, inputs = workloads.build(workload)
    sizes = None
    if variant == "dynamic":
        sizes = (tuple({1: torch.export.Dim.DYNAMIC} for _ in inputs),)
    elif variant:
        module = module.to(getattr(torch, variant))
    partial = path.with_suffix(".partial.pt2")
    torch.export.save(torch.export.export(module, inputs, dynamic_shapes=sizes), partial)
    partial.rename(path)


def paths_of(names: Iterable[str]) -> list[Path]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    paths = {name: FOLDER / f"{name}.pt2" for name in names}
    for name, path in paths.items():
        if not path.exists():
            export(name, path)
    return list(paths.values())
