"""Reads the `#include` lines of the project's C++ files."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)


def included_names(file: Path) -> list[str]:
    return INCLUDE.findall(file.read_text())


def project_header(name: str, includer: Path, root: Path = ROOT) -> Path | None:
    """The file that an include names, unless it is another library's."""
    candidates = (
        folder / name for folder in (includer.parent, root / "include", root / "src", root)
    )
    return next((path.resolve() for path in candidates if path.is_file()), None)
