"""Nested containers as a flat list of tensors and numbers, and a hashable outline of the rest."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from wick._core import Symbolic

Outline = tuple[Any, ...]


def flatten(tree: Any, leaves: list[Any]) -> Outline:
    """Appends the leaves, and returns the outline."""
    kind = type(tree)
    if hasattr(kind, "__dlpack__") or isinstance(tree, int | float | complex | Symbolic):
        leaves.append(tree)
        return ("leaf",)
    if isinstance(tree, list | tuple):
        return "sequence", kind, tuple(flatten(item, leaves) for item in tree)
    if isinstance(tree, dict):
        return "mapping", kind, tuple((key, flatten(item, leaves)) for key, item in tree.items())
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
        return "fields", kind, tuple((name, flatten(getattr(tree, name), leaves)) for name in names)
    return "other", kind, tree


def unflatten(outline: Outline, leaves: Iterator[Any]) -> Any:
    match outline:
        case ("leaf",):
            return next(leaves)
        case "sequence", kind, items:
            make: Any = getattr(kind, "_make", kind)
            return make([unflatten(item, leaves) for item in items])
        case "mapping", kind, entries:
            mapping = kind()
            for key, item in entries:
                mapping[key] = unflatten(item, leaves)
            return mapping
        case "fields", kind, entries:
            instance = object.__new__(kind)
            for name, item in entries:
                object.__setattr__(instance, name, unflatten(item, leaves))
            return instance
    return outline[2]
