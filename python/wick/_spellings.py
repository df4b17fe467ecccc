"""The functions that torch spells otherwise than their ATen schemas do."""

from collections.abc import Sequence
from typing import Any

from wick._core import Error, Tensor, default_generator, from_dlpack
from wick.ops import aten

__all__ = [
    "block_diag",
    "broadcast_tensors",
    "cartesian_prod",
    "cross_entropy",
    "einsum",
    "from_numpy",
    "get_rng_state",
    "is_complex",
    "is_floating_point",
    "is_tensor",
    "matrix_power",
    "meshgrid",
    "norm",
    "numel",
    "set_rng_state",
    "tensordot",
    "unique",
    "unique_consecutive",
]


def _listed(tensors: Sequence[Any]) -> list[Any]:
    return list(
        tensors[0] if len(tensors) == 1 and isinstance(tensors[0], list | tuple) else tensors
    )


def block_diag(*tensors: Any) -> Tensor:
    return aten.block_diag.default(_listed(tensors))


def broadcast_tensors(*tensors: Any) -> list[Tensor]:
    return aten.broadcast_tensors.default(_listed(tensors))


def cartesian_prod(*tensors: Any) -> Tensor:
    return aten.cartesian_prod.default(_listed(tensors))


def cross_entropy(
    input: Any,
    target: Any,
    weight: Any = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    reductions = "none", "mean", "sum"
    if reduction not in reductions:
        raise Error(
            f"cross_entropy: expected a reduction among {reductions}, but got {reduction!r:.80}"
        )
    return aten.cross_entropy_loss.default(
        input, target, weight, reductions.index(reduction), ignore_index, label_smoothing
    )


def einsum(equation: str, *operands: Any) -> Tensor:
    return aten.einsum.default(equation, _listed(operands))


def meshgrid(*tensors: Any, indexing: str = "ij") -> list[Tensor]:
    return aten.meshgrid.indexing(_listed(tensors), indexing=indexing)


def tensordot(a: Any, b: Any, dims: int | Sequence[Sequence[int]] = 2) -> Tensor:
    left, right = (range(-dims, 0), range(dims)) if isinstance(dims, int) else dims
    return aten.tensordot.default(a, b, list(left), list(right))


def matrix_power(input: Any, n: int) -> Tensor:
    return aten.linalg_matrix_power.default(input, n)


def norm(
    input: Any,
    p: float | str | None = "fro",
    dim: Any = None,
    keepdim: bool = False,
    dtype: Any = None,
) -> Tensor:
    if p == "nuc":
        return aten.linalg_matrix_norm.str_ord(input, "nuc", dim or (-2, -1), keepdim, dtype=dtype)
    order: Any = 2 if p in ("fro", None) else p
    return aten.linalg_vector_norm.default(input, order, dim, keepdim, dtype=dtype)


def _requested(results: Sequence[Tensor], inverse: bool, counts: bool) -> Any:
    wanted = [result for result, keep in zip(results, (True, inverse, counts), strict=True) if keep]
    return tuple(wanted) if inverse or counts else wanted[0]


def unique(
    input: Any,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    flags = sorted, return_inverse, return_counts
    results = aten._unique2(input, *flags) if dim is None else aten.unique_dim(input, dim, *flags)
    return _requested(results, return_inverse, return_counts)


def unique_consecutive(
    input: Any, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    results = aten.unique_consecutive.default(input, return_inverse, return_counts, dim)
    return _requested(results, return_inverse, return_counts)


def from_numpy(array: Any) -> Tensor:
    return from_dlpack(array)


def is_tensor(value: object) -> bool:
    return isinstance(value, Tensor)


def is_floating_point(input: Tensor) -> bool:
    return input.dtype.is_floating_point


def is_complex(input: Tensor) -> bool:
    return input.dtype.is_complex


def numel(input: Tensor) -> int:
    return input.numel()


def get_rng_state() -> tuple[int, int]:
    """The state of the default generator."""
    return default_generator.get_state()


def set_rng_state(state: tuple[int, int]) -> None:
    default_generator.set_state(state)


METHODS = is_complex, is_floating_point, matrix_power, norm, unique, unique_consecutive
