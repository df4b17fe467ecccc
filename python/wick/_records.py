"""Named tuples for results whose own classes wick does not have."""

import collections
import functools
from typing import Any


@functools.cache
def _record_class(name: str, fields: tuple[str, ...]) -> Any:
    name = name.rpartition(".")[2]
    return collections.namedtuple(name if name.isidentifier() else "Result", fields, rename=True)


def make_record(name: str, fields: tuple[str, ...], items: tuple[Any, ...]) -> Any:
    return _record_class(name, fields)._make(items)
