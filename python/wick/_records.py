"""Named tuples for results whose own classes wick does not have."""

import collections
import functools
import json
import keyword
from collections.abc import Iterable
from typing import Any

from wick import _registered


class _Record:
    """What a record has beyond a named tuple. These members are copied into each class, since some
    releases of PyTorch know a named tuple by its having no base but `tuple`."""

    _class_name: str
    # As exported, where `_fields` has only identifiers. Empty if the archive names no item.
    _keys: tuple[str | int, ...]
    # The class's context in the archive, as JSON; None if the class is a named tuple itself.
    _saved_context: str | None

    def __getitem__(self: Any, index: Any) -> Any:
        if isinstance(index, str):
            if index not in self._keys:
                raise KeyError(f"{index:.200}")
            index = self._keys.index(index)
        return tuple.__getitem__(self, index)

    def __contains__(self: Any, item: object) -> bool:
        return (isinstance(item, str) and item in self._keys) or tuple.__contains__(self, item)

    def __getattr__(self: Any, name: str) -> Any:
        if name in self._keys:
            return self[name]
        kind = type(self).__name__
        has_class = self._saved_context and _registered.class_named(self._class_name)
        if name.startswith("__") or not has_class:
            raise AttributeError(f"{kind} has no field {name!r:.200}")
        member = getattr(self._to_torch(), name)
        if callable(member):  # What it changed would be lost with that instance.
            raise AttributeError(f"{name} is a method of {kind}: call it on `result._to_torch()`")
        return member

    def __reduce__(self: Any) -> tuple[Any, ...]:
        context = self._saved_context and json.loads(self._saved_context)
        return make_record, (self._class_name, self._keys, tuple(self), context)

    def _to_torch(self: Any) -> Any:
        """An instance of the exported class, over the same memory. That must be registered."""
        return _registered.put_together(self._class_name, self._saved_context, list(self))


class _Keyed:
    """Likewise, for a record whose items have names."""

    def keys(self: Any) -> list[Any]:
        return list(self._keys)

    def values(self: Any) -> list[Any]:
        return list(self)

    def items(self: Any) -> list[tuple[Any, Any]]:
        return list(zip(self._keys, self, strict=True))

    def get(self: Any, key: str, default: Any = None) -> Any:
        return tuple.__getitem__(self, self._keys.index(key)) if key in self._keys else default


def _methods(kind: type) -> dict[str, Any]:
    return {name: member for name, member in vars(kind).items() if callable(member)}


def _absent_fields(keys: tuple[str | int, ...], saved_context: str | None) -> Iterable[str]:
    """A dataclass's context lists the fields that are present, and then those that are None."""
    try:
        present, absent = json.loads(json.loads(saved_context or ""))
    except (TypeError, ValueError):
        return ()
    if present != list(keys) or not isinstance(absent, list):
        return ()
    return [name for name in absent if isinstance(name, str) and not name.startswith("_")]


def _named_tuple(name: str, fields: Iterable[str]) -> Any:
    name = name.rpartition(".")[2]
    is_usable = name.isidentifier() and not keyword.iskeyword(name)
    return collections.namedtuple(name if is_usable else "Result", fields, rename=True)


@functools.lru_cache(maxsize=1024)
def _record_class(
    name: str, keys: tuple[str | int, ...], count: int, saved_context: str | None
) -> Any:
    kind = _named_tuple(name, map(str, keys or range(count)))
    members = {
        **_methods(_Record),
        **(_methods(_Keyed) if keys else {}),
        **dict.fromkeys(_absent_fields(keys, saved_context)),
        "_class_name": name,
        "_keys": keys,
        "_saved_context": saved_context,
    }
    for member in members.keys() - kind._fields:
        setattr(kind, member, members[member])
    return kind


def make_record(
    name: str, keys: tuple[str | int, ...], items: tuple[Any, ...], context: Any = None
) -> Any:
    """Pickles call this too."""
    saved_context = None if context is None else json.dumps(context)
    return _record_class(name, keys, len(items), saved_context)._make(items)
