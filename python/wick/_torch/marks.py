"""A mark on a storage that PyTorch clears, at no cost, when anything asks to write to it.

It is PyTorch's mark for copy-on-write, with no second owner.
"""

import functools

import torch

from wick import _core

is_marked = torch._C._is_cow_tensor


def mark(x: torch.Tensor) -> bool:
    """False for memory that is written to from elsewhere, as NumPy's or another process's is."""
    if not x.untyped_storage().resizable() or x.is_shared() or not _marks_are_harmless():
        return False
    try:
        _set_mark(x)
    except RuntimeError:
        return False
    return True


def _set_mark(x: torch.Tensor) -> None:
    x.data_ptr()  # Asks to write, which clears what a resize has left of an earlier mark.
    torch._lazy_clone(x)
    _core.replace_write_hook(x.untyped_storage()._cdata)


@functools.cache
def _marks_are_harmless() -> bool:
    """That rests on PyTorch's internals, so it is tried on a tensor of wick's own."""
    _core.find_write_hook(torch._C.__file__)
    x = torch.zeros(1, device="cpu")
    try:
        _set_mark(x)
        x.resize_(1024).zero_()
    except RuntimeError:
        return False
    return True
