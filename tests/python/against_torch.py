"""Tables of ATen calls, each made on wick and on PyTorch."""

import functools
import math
from dataclasses import dataclass

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map

import wick

INF, NAN = math.inf, math.nan

_generator = torch.Generator().manual_seed(0)


def randn(*sizes, dtype=torch.float32):
    return torch.randn(sizes, generator=_generator).to(dtype)


def crandn(*sizes):
    return torch.view_as_complex(randn(*sizes, 2))


def randint(low, high, *sizes, dtype=torch.int64):
    return torch.randint(low, high, sizes, generator=_generator, dtype=dtype)


def flags(*sizes):
    return randn(*sizes) > 0


def channels_last(*sizes):
    return randn(sizes[0], *sizes[2:], sizes[1]).movedim(-1, 1)


@dataclass
class Call:
    name: str
    args: tuple
    kwargs: dict

    def make(self, aten, convert):
        """Returns the results, and the arguments as the call left them."""
        name, _, overload = self.name.partition(".")
        args, kwargs = tree_map(convert, (self.args, self.kwargs))
        results = getattr(getattr(aten, name), overload or "default")(*args, **kwargs)
        return tree_leaves(results), tree_leaves((args, kwargs))


def call(name, /, *args, **kwargs):
    return Call(name, args, kwargs)


def each(*calls):
    """Runs a test once for each call."""
    return pytest.mark.parametrize("call", calls, ids=lambda call: call.name)


def copied(value):
    """A tensor in a storage of its own, with the same strides and offset."""
    if not isinstance(value, torch.Tensor):
        return value
    storage = value.untyped_storage().clone()
    layout = value.storage_offset(), value.shape, value.stride()
    return torch.empty(0, dtype=value.dtype).set_(storage, *layout)


def to_wick(value, device="cpu", storages=None):
    """Tensors that are converted with one dict of `storages` keep sharing their memory."""
    if isinstance(value, torch.Tensor):
        storages = {} if storages is None else storages
        key = value.untyped_storage()._cdata, value.dtype
        if key not in storages:
            # Moving the whole storage keeps the strides of a tensor with gaps.
            storage = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage().clone())
            storages[key] = wick.from_dlpack(storage).to(device)
        view = list(value.shape), list(value.stride()), value.storage_offset()
        return storages[key].as_strided(*view)
    if isinstance(value, torch.device):
        return device
    if isinstance(value, torch.dtype | torch.memory_format | torch.layout):
        name = str(value).removeprefix("torch.")
        return getattr(wick, name) if isinstance(value, torch.dtype) else name
    return value


def layout(tensor):
    """The sizes, and the strides that matter."""
    sizes = tuple(tensor.shape)
    pairs = zip(sizes, tensor.stride(), strict=True)
    return sizes, [stride for size, stride in pairs if size > 1 and all(sizes)]


def assert_values_agree(call, device="cpu"):
    """Values, dtypes and writes are PyTorch's. Returns what `make` gave on wick and on PyTorch."""
    wanted, their_args = call.make(torch.ops.aten, copied)
    got, my_args = call.make(wick.ops.aten, functools.partial(to_wick, device=device))
    for mine, theirs in zip(got + my_args, wanted + their_args, strict=True):
        if isinstance(theirs, torch.Tensor):
            torch.testing.assert_close(torch.from_dlpack(mine.to("cpu")), theirs, equal_nan=True)
    return got, my_args, wanted, their_args


def assert_agrees(call):
    """Strides and aliasing are PyTorch's too, and meta has the same layout."""
    got, my_args, wanted, their_args = assert_values_agree(call)
    for mine, theirs in zip(got, wanted, strict=True):
        if not isinstance(theirs, torch.Tensor):
            assert mine == theirs
            return
        assert layout(mine) == layout(theirs)
        for my_arg, their_arg in zip(my_args, their_args, strict=True):
            if isinstance(their_arg, torch.Tensor):
                assert mine.is_alias_of(my_arg) == torch._C._is_alias_of(theirs, their_arg)
    shapes, _ = call.make(wick.ops.aten, functools.partial(to_wick, device="meta"))
    assert [(t.dtype, layout(t)) for t in shapes] == [(t.dtype, layout(t)) for t in got]


def assert_refused(call):
    """PyTorch refuses the call, and so does wick, naming the operator."""
    with pytest.raises((RuntimeError, IndexError, TypeError, ValueError)):
        call.make(torch.ops.aten, copied)
    with pytest.raises(wick.Error, match=call.name.partition(".")[0].rstrip("_")) as refusal:
        call.make(wick.ops.aten, to_wick)
    assert not isinstance(refusal.value, wick.UnsupportedError)
