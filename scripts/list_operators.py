#!/usr/bin/env python3
"""Rewrites the last two sections of docs/operators.md from the registry."""

import argparse
import itertools
import sys
import textwrap
from pathlib import Path

import operators_left

import wick

PAGE = Path(__file__).resolve().parent.parent / "docs" / "operators.md"
HEADING = "## All operators\n"


def has_out_form(name: str) -> bool:
    overloads = vars(getattr(wick.ops.aten, name)).values()
    return any(
        "!" in overload._returns
        and any(each.keyword_only and each.type == "Tensor" for each in overload._parameters)
        for overload in overloads
    )


def listing() -> str:
    overloads = wick.ops.names()
    spaces: dict[str, set[str]] = {}
    for overload in overloads:
        space, name, _ = overload.split(".")
        spaces.setdefault(space, set()).add(name)
    names = spaces.pop("aten")
    entries = [
        f"`{name}`{'†' if f'{name}_' in names else ''}{'°' if has_out_form(name) else ''}"
        for name in sorted(names)
        if not (name.endswith("_") and name[:-1] in names)
    ]
    legend = (
        f"`scripts/list_operators.py` writes this list from the registry's {len(overloads):,} "
        "overloads. † marks an operator with an in-place form, and ° one with an `out` form."
    )
    groups = (" ".join(group) for _, group in itertools.groupby(entries, lambda entry: entry[1]))
    others = (
        f"In the namespace `{space}`: {' '.join(f'`{name}`' for name in sorted(members))}"
        for space, members in spaces.items()
    )
    paragraphs = legend, *groups, *others, "## What is left of ATen", *operators_left.paragraphs()
    filled = (textwrap.fill(each, 100, break_on_hyphens=False) for each in paragraphs)
    return "".join(f"\n{paragraph}\n" for paragraph in filled)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only say whether it is up to date")
    check = parser.parse_args().check
    old = PAGE.read_text(encoding="utf-8")
    new = old.partition(HEADING)[0] + HEADING + listing()
    if not check:
        PAGE.write_text(new, encoding="utf-8")
    elif new != old:
        sys.exit(f"{PAGE.name} is out of date: run `make docs`")


if __name__ == "__main__":
    main()
