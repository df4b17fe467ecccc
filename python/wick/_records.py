"""Named tuples for results whose own classes wick does not have."""

import collections
import functools
import keyword
from typing import Any


@functools.lru_cache(maxsize=1024)
def _record_class(name: str, fields: tuple[str, ...]) -> Any:
    name = name.rpartition(".")[2]
    is_usable = name.isidentifier() and not keyword.iskeyword(name)
    return collections.namedtuple(name if is_usable else "Result", fields, rename=True)


def make_record(name: str, fields: tuple[str, ...], items: tuple[Any, ...]) -> Any:
    return _record_class(name, fields)._make(items)
