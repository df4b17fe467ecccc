"""Gives `Tensor` Python's protocols: indexing, iteration, conversion to numbers and printing.

NumPy is imported only where it is used, since that takes longer than importing wick.
"""

import numbers
import operator
from collections.abc import Callable, Iterator
from types import EllipsisType
from typing import Any, TypeVar, cast

from wick._core import DataDependentError, Error, Symbolic, Tensor, dtype, from_dlpack
from wick.ops import aten

_Function = TypeVar("_Function", bound=Callable[..., Any])
_IndexItem = int | Symbolic | slice | Tensor | EllipsisType | None


def _method(function: _Function) -> _Function:
    setattr(Tensor, f"_{function.__name__}__", function)
    return function


def _index_item(item: Any) -> _IndexItem:
    if item is None or isinstance(item, slice | EllipsisType | Symbolic):
        return item
    if isinstance(item, numbers.Integral) and not isinstance(item, bool):
        return int(item)
    if isinstance(item, list | tuple):
        import numpy as np

        return from_dlpack(np.array(item, dtype=None if item else np.int64))
    if hasattr(item, "__dlpack__"):
        tensor = from_dlpack(item)
        return operator.index(tensor) if tensor.ndim == 0 else tensor
    raise Error(f"expected an integer, a slice, None, ... or a tensor as an index, got {item!r}")


def _dimensions_taken(item: _IndexItem) -> int:
    if item is None or item is ...:
        return 0
    return item.ndim if isinstance(item, Tensor) and item.dtype == dtype.bool else 1


def _split_index(tensor: Tensor, index: Any) -> tuple[Tensor, list[Tensor | None]]:
    """The view that the integers and slices select, and the tensors that are left to index it."""
    items = [_index_item(item) for item in (index if isinstance(index, tuple) else (index,))]
    rank, taken = tensor.ndim, sum(map(_dimensions_taken, items))
    if taken > rank:
        raise Error(f"expected an index of at most {rank} dimensions, got {taken}")
    if sum(item is ... for item in items) > 1:
        raise Error("expected at most one ... in an index")

    dim = 0
    lookups: list[Tensor | None] = []
    for item in items:
        if isinstance(item, int | Symbolic):
            tensor = aten.select.int(tensor, dim, cast("int", item))
        elif isinstance(item, Tensor):
            lookups.append(item)
            dim += _dimensions_taken(item)
        elif item is ...:
            lookups += [None] * (rank - taken)
            dim += rank - taken
        else:
            if item is None:
                tensor = aten.unsqueeze.default(tensor, dim)
            else:
                step = 1 if item.step is None else item.step
                tensor = aten.slice.Tensor(tensor, dim, item.start, item.stop, step)
            lookups.append(None)
            dim += 1
    while lookups and lookups[-1] is None:
        lookups.pop()
    return tensor, lookups


@_method
def _getitem(self: Tensor, index: Any) -> Tensor:
    view, lookups = _split_index(self, index)
    return aten.index.Tensor(view, lookups) if lookups else view


@_method
def _setitem(self: Tensor, index: Any, value: Any) -> None:
    view, lookups = _split_index(self, index)
    if not hasattr(value, "__dlpack__"):
        value = aten.full.default([], value, dtype=self.dtype, device=self.device)
    if lookups:
        aten.index_put_.default(view, lookups, value)
    else:
        aten.copy_.default(view, value)


@_method
def _len(self: Tensor) -> int:
    if self.ndim == 0:
        raise TypeError("a tensor of no dimensions has no length")
    return self.size(0)


@_method
def _iter(self: Tensor) -> Iterator[Tensor]:
    return (self[i] for i in range(len(self)))


@_method
def _bool(self: Tensor) -> bool:
    return bool(self.item())


@_method
def _int(self: Tensor) -> int:
    return int(self.item())


@_method
def _float(self: Tensor) -> float:
    return float(self.item())


@_method
def _index(self: Tensor) -> int:
    value = self.item()
    if type(value) is not int:
        raise Error(f"expected a tensor of integers as an index, got {self.dtype}")
    return value


@_method
def _array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
    import numpy as np

    return np.array(self.numpy(), dtype=dtype, copy=copy)


@_method
def _repr(self: Tensor) -> str:
    import numpy as np

    try:
        array = (self.to(dtype.float32) if self.dtype == dtype.bfloat16 else self).numpy()
    except DataDependentError:  # A meta tensor, or one that is being traced.
        array = np.empty(0)
    if array.size == 0:
        return f"wick.Tensor(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"
    values = np.array2string(array, precision=4, separator=", ", prefix="wick.Tensor(")
    return f"wick.Tensor({values}, dtype={self.dtype})"


# Makes `array + tensor` the tensor's to answer.
Tensor.__array_priority__ = 1000
