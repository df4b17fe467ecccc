"""Gives `Tensor` Python's protocols, and those of torch's members that are not operators.

NumPy is imported only where it is used, since that takes longer than importing wick.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from wick import _spellings
from wick._core import Error, Symbolic, Tensor, dtype, from_dlpack, nested
from wick._creation import tensor
from wick._tree import flatten, unflatten
from wick.ops import aten

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _method(function: _Function) -> _Function:
    setattr(Tensor, f"_{function.__name__}__", function)
    return function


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

    if copy is None:  # NumPy 1 has no such value.
        return np.asarray(self.numpy(), dtype=dtype)
    return np.array(self.numpy(), dtype=dtype, copy=copy)


@_method
def _array_function(self: Tensor, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    """NumPy's functions get arrays. Else they would call a tensor's methods with NumPy's names."""
    import numpy as np

    leaves: list[Any] = []
    outline = flatten((args, kwargs), leaves)
    # These need no elements, and their views stay tensors. A container that `flatten` does not
    # know would lead back here.
    on_metadata = function in (np.shape, np.ndim, np.swapaxes, np.real) or (
        function is np.squeeze and len(args) + len(kwargs) == 1
    )
    if on_metadata or not any(isinstance(leaf, Tensor) for leaf in leaves):
        return getattr(function, "_implementation", function)(*args, **kwargs)
    arrays = (leaf.numpy() if isinstance(leaf, Tensor) else leaf for leaf in leaves)
    args, kwargs = unflatten(outline, arrays)
    return function(*args, **kwargs)


@_method
def _complex(self: Tensor) -> complex:
    return complex(self.item())


@_method
def _format(self: Tensor, specification: str) -> str:
    return format(
        self.item() if self.ndim == 0 and self.device != "meta" else repr(self), specification
    )


@_method
def _contains(self: Tensor, element: Any) -> bool:
    return bool((self == element).any())


@_method
def _pos(self: Tensor) -> Tensor:
    return aten.positive.default(self)


@_method
def _reduce(self: Tensor) -> tuple[Any, ...]:
    """Pickles and copies the elements, and not the rest of a storage."""
    if self.is_nested:
        ragged = [isinstance(size, Symbolic) for size in self.shape].index(True)
        return _rebuild_nested, (self.transpose(1, ragged).values(), self.offsets(), ragged)
    carrier = dtype.int16 if self.dtype == dtype.bfloat16 else self.dtype
    array = self.to("cpu").view(carrier).numpy().copy(order="K")
    return _rebuild, (array, self.dtype.name, self.device)


def _rebuild(array: Any, dtype_name: str, device: str) -> Tensor:
    return from_dlpack(array).view(dtype[dtype_name]).to(device)


def _rebuild_nested(values: Tensor, offsets: Tensor, ragged: int) -> Tensor:
    return nested(values, offsets).transpose(1, ragged)


def _conversion(target: dtype) -> Callable[[Tensor], Tensor]:
    return lambda self: self.to(target)


_CONVERSIONS = {
    "bool": dtype.bool,
    "byte": dtype.uint8,
    "char": dtype.int8,
    "short": dtype.int16,
    "int": dtype.int32,
    "long": dtype.int64,
    "half": dtype.float16,
    "bfloat16": dtype.bfloat16,
    "float": dtype.float32,
    "double": dtype.float64,
    "cfloat": dtype.complex64,
    "cdouble": dtype.complex128,
}
MEMBERS: dict[str, Any] = {
    **{name: _conversion(target) for name, target in _CONVERSIONS.items()},
    **{name: property(getattr(aten, name)) for name in ("mT", "mH", "real", "imag")},
    "T": property(aten.numpy_T),
    "H": property(aten.matrix_H),
    "cpu": lambda self: self.to("cpu"),
    "element_size": lambda self: self.dtype.itemsize,
    "is_meta": property(lambda self: self.device == "meta"),
    "nbytes": property(lambda self: self.numel() * self.dtype.itemsize),
    "new_tensor": lambda self, data, dtype=None: tensor(data, dtype or self.dtype, self.device),
    **{function.__name__: function for function in _spellings.METHODS},
}
for _name, _member in MEMBERS.items():
    setattr(Tensor, _name, _member)

# Makes `array + tensor` the tensor's to answer.
Tensor.__array_priority__ = 1000
