"""How the arguments of a graph cross to wick, with no copy."""

from collections.abc import Callable, Mapping, Sequence
from operator import methodcaller
from typing import Any

import sympy
import torch
from torch._prims_common import is_non_overlapping_and_dense_or_false as is_dense
from torch.fx import Node
from torch.utils.dlpack import to_dlpack

from wick import _core
from wick._torch.nodes import Translation, named, order_of, storage_of, to_dtype


def seen_whole(nodes: Sequence[Node]) -> set[int | None]:
    """The storages of which an operator reads more than the elements of its argument."""
    return {storage_of(node.args[0]) for node in nodes if "as_strided" in str(node.target)}


def _crossing(x: torch.Tensor) -> Any:
    """A capsule is faster, but cannot say that a tensor is lazily conjugated or negated."""
    return x if x.is_conj() or x.is_neg() else to_dlpack(x)


def _from_first_to_last(x: torch.Tensor) -> torch.Tensor:
    last = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    return x.as_strided([last + 1 if x.numel() else 0], [1])


def _whole_storage(x: torch.Tensor) -> torch.Tensor:
    return x.as_strided([x.untyped_storage().nbytes() // x.itemsize], [1], 0)


class Inputs:
    """Declares a graph's inputs, in the layouts that one call's `arguments` have."""

    def __init__(
        self, translation: Translation, arguments: list[Any], constants: Mapping[int, _core.Tensor]
    ) -> None:
        self.translation, self.graph = translation, translation.graph
        # For each of the graph's inputs, a constant or its dtype, sizes and order.
        self.types: list[Any] = []
        # The constants' positions among those, by name.
        self.constants: dict[str, int] = {}
        self._sources: list[tuple[int, Callable[[Any], Any]]] = []
        self._symbols: dict[Any, str] = {}

        nodes = translation.module.graph.find_nodes(op="placeholder")
        used = [(i, node) for i, node in enumerate(nodes) if node.users]
        values = [node.meta.get("val") for _, node in used]
        sizes = [size for x in values for size in (x.shape if torch.is_tensor(x) else [x])]
        self._given = {size.node.expr for size in sizes if isinstance(size, torch.SymInt)}
        whole = seen_whole(translation.module.graph.nodes)
        for i, node in used:
            argument, value = arguments[i], node.meta.get("val")
            if i in constants:
                self.graph.add_input(node.name)
                self.constants[node.name] = len(self.types)
                self.types.append(constants[i])
            elif not torch.is_tensor(argument):
                self._add_number(node, i, argument)
            elif storage_of(node) in whole or not is_dense(argument):
                self._add_view(node, i, argument, storage_of(node) in whole)
            else:
                self._add_dense(node, i, argument, value)

    def __call__(self, arguments: list[Any]) -> list[Any]:
        return [convert(arguments[i]) for i, convert in self._sources]

    def plain_positions(self) -> list[int] | None:
        """The arguments that the model takes, if each is an integer or crosses as it is."""
        are_plain = all(convert in (int, to_dlpack) for _, convert in self._sources)
        return [i for i, _ in self._sources] if are_plain else None

    def _extent(self, size: Any, example: int, key: Any = None) -> tuple[str, int]:
        """A size that the others determine is given as its expression, which tells wick more."""
        if isinstance(size, int) and size == example:
            return str(size), example
        if isinstance(size, torch.SymInt):
            key = size.node.expr
            if key.is_polynomial() and key.free_symbols <= self._given:
                return sympy.srepr(key), example
        return self._symbols.setdefault(key, f"size{len(self._symbols)}"), example

    def _declare(self, name: str, i: int, convert: Callable[[Any], Any], *kind: Any) -> Any:
        self.graph.add_input(name)
        self.types.append(kind)
        self._sources.append((i, convert))
        return named(name)

    def _add_number(self, node: Node, i: int, number: Any) -> None:
        if number is None:
            self.translation.results[node] = None
        elif type(number) is int:
            extent = self._extent(node.meta.get("val"), number, node)
            self._declare(node.name, i, int, None, [extent], [])
        elif not isinstance(number, bool | float):
            raise _core.UnsupportedError(f"wick has no form for a {type(number).__name__}")
        else:
            dtype = torch.bool if isinstance(number, bool) else torch.float64
            boxed = self._declare(
                f"{node.name}.boxed",
                i,
                lambda x: to_dlpack(torch.tensor(x, dtype=dtype)),
                *(to_dtype(dtype), [], []),
            )
            self.graph.add_node("aten.item.default", [("self", boxed)], [named(node.name)])

    def _add_dense(self, node: Node, i: int, x: torch.Tensor, traced: torch.Tensor) -> None:
        sizes = [self._extent(traced.size(d), x.size(d), (node, d)) for d in range(x.ndim)]
        order = order_of(x) or list(range(x.ndim))
        convert = _crossing if x.is_conj() or x.is_neg() else to_dlpack
        if order_of(traced) in (order, None) or (x.is_contiguous() and traced.is_contiguous()):
            self._declare(node.name, i, convert, to_dtype(x.dtype), sizes, order)
            return
        # In a trace, the copy to the order that the graph's views rely on costs nothing.
        given = self._declare(f"{node.name}.given", i, convert, to_dtype(x.dtype), sizes, order)
        result = self.translation.name(node.name, traced)
        self.graph.add_node("aten.clone.default", [("self", given)], [result])

    def _add_view(self, node: Node, i: int, x: torch.Tensor, whole: bool) -> None:
        """It crosses as the memory that it lies in, and the numbers that describe it."""
        traced = node.meta["val"]
        is_static = all(isinstance(n, int) for n in (*traced.shape, *traced.stride()))

        def number(part: str, size: Any, of: Callable[[torch.Tensor], int]) -> Any:
            if isinstance(size, int) and (size == of(x) or is_static):
                return of(x)
            name = f"{node.name}.{part}"
            size = size if isinstance(size, torch.SymInt) and part.startswith("size") else None
            return self._declare(name, i, of, None, [self._extent(size, of(x), name)], [])

        flat = _whole_storage if whole else _from_first_to_last
        length = len(flat(x))
        name = f"{node.name}.memory"
        extent = self._extent(length if is_static and not whole else None, length, name)
        memory = self._declare(
            name, i, lambda t: _crossing(flat(t)), to_dtype(x.dtype), [extent], [0]
        )
        dims = range(x.ndim)
        inputs = {
            "self": memory,
            "size": [number(f"size{d}", traced.size(d), methodcaller("size", d)) for d in dims],
            "stride": [
                number(f"stride{d}", traced.stride(d), methodcaller("stride", d)) for d in dims
            ],
            "storage_offset": number("offset", None, torch.Tensor.storage_offset) if whole else 0,
        }
        self.graph.add_node("aten.as_strided.default", list(inputs.items()), [named(node.name)])
