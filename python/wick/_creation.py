"""Tensors from Python's data.

NumPy is imported only where it is used, since that takes longer than importing wick.
"""

from typing import TYPE_CHECKING, Any

from wick._core import Error, Tensor, complex64, float32, from_dlpack

if TYPE_CHECKING:
    from wick._types import DType


def as_tensor(data: Any, dtype: "DType | None" = None, device: str | None = None) -> Tensor:
    """As `tensor`, but shares the memory of a tensor or an array where it can."""
    if hasattr(data, "__dlpack__"):
        return from_dlpack(data).to(dtype=dtype, device=device)
    import numpy as np

    try:
        array = np.array(data)
    except ValueError as error:
        raise Error(f"tensor: expected lists of equal lengths: {error}") from None
    if array.dtype.kind not in "biufc":
        raise Error(f"tensor: expected numbers that fit in 64 bits, got {data!r:.80}")
    if dtype is None and not isinstance(data, np.generic):
        dtype = {"float64": float32, "complex128": complex64}.get(array.dtype.name)
    return from_dlpack(array).to(dtype=dtype, device=device)


def tensor(data: Any, dtype: "DType | None" = None, device: str | None = None) -> Tensor:
    """A copy of a number, nested lists, an array or a tensor. Python's floats become float32."""
    result = as_tensor(data, dtype, device)
    return result.clone() if hasattr(data, "__dlpack__") else result
