"""Keeps `interpolate` whole in a traced graph.

While it traces, PyTorch replaces these operators with formulas in Python, which for some scale
factors read other pixels than its eager kernels do.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch._decomp.decompositions import upsample_compute_output_size
from torch._prims_common import suggest_memory_format

_NAMES = [
    *(f"upsample_nearest{rank}d" for rank in (1, 2, 3)),
    *(f"_upsample_nearest_exact{rank}d" for rank in (1, 2, 3)),
    *("upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d", "upsample_bicubic2d"),
]
_FORMULAS = torch.DispatchKey.Autograd, torch.DispatchKey.CompositeImplicitAutograd

Kernel = Callable[..., Any]


def _with_sizes(operator: Any) -> Kernel:
    """The `vec` overload in terms of the default one. ATen's own takes no symbolic sizes."""
    formula = operator.vec.py_kernels[torch.DispatchKey.Autograd]

    def resample(x: torch.Tensor, sizes: Any, *rest: Any) -> Any:
        *corners, factors = rest
        if corners and not x.is_floating_point():  # wick does not blend integers.
            return formula(x, sizes, *rest)
        sizes = upsample_compute_output_size(x.shape, sizes, factors)
        return operator.default(x, sizes, *corners, *(factors or ()))

    return resample


def _gradient_layout(gradient: torch.Tensor, _: Any, input_sizes: Any, *__: Any) -> Any:
    """Nor do most of ATen's meta kernels for the gradients."""
    order = suggest_memory_format(gradient) if gradient.dim() == 4 else torch.contiguous_format
    return torch.empty(input_sizes, dtype=gradient.dtype, device="meta", memory_format=order)


@contextlib.contextmanager
def _replaced(overload: Any, kernels: Mapping[Any, Kernel | None]) -> Iterator[None]:
    saved = overload.py_kernels
    overload.py_kernels = {key: each for key, each in {**saved, **kernels}.items() if each}
    overload._dispatch_cache.clear()
    try:
        yield
    finally:
        overload.py_kernels = saved
        overload._dispatch_cache.clear()


@contextlib.contextmanager
def whole_resamplings() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for name in _NAMES:
            operator = getattr(torch.ops.aten, name)
            backward = getattr(torch.ops.aten, f"{name}_backward").default
            with_sizes = dict.fromkeys(_FORMULAS, _with_sizes(operator))
            stack.enter_context(_replaced(operator.vec, with_sizes))
            stack.enter_context(_replaced(operator.default, dict.fromkeys(_FORMULAS)))
            stack.enter_context(_replaced(backward, {torch.DispatchKey.Meta: _gradient_layout}))
        yield
