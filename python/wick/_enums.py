"""The members of enums that an archive names. Nothing is imported for them."""

import enum
import sys
from collections.abc import Iterator
from typing import Any


def _subclasses(kind: type) -> Iterator[type]:
    subclasses: list[type] = kind.__subclasses__()
    for subclass in reversed(subclasses):
        yield subclass
        yield from _subclasses(subclass)


def _defined(module: str, path: str) -> Any:
    if "<locals>" in path:
        kinds = _subclasses(enum.Enum)
        return next((k for k in kinds if (k.__module__, k.__qualname__) == (module, path)), None)
    found: Any = sys.modules.get(module)
    for name in path.split("."):
        # Not `getattr`, with which a lazy module imports.
        found = getattr(found, "__dict__", {}).get(name)
    return found


def enum_member(full_name: str, member: str) -> enum.Enum | str:
    """A member of "module:Colour" if this process has defined that, and else "Colour.RED"."""
    module, _, path = full_name.rpartition(":")
    kind = _defined(module, path)
    if isinstance(kind, type) and issubclass(kind, enum.Enum) and member in kind.__members__:
        return kind[member]
    return f"{path.rpartition('.')[2]}.{member}"


def from_json(fields: dict[str, Any]) -> Any:
    """An `object_hook` for the form in which PyTorch saves a member."""
    return enum_member(fields["fqn"], fields["name"]) if "__enum__" in fields else fields
