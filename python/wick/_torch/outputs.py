"""How the results of a graph cross to PyTorch, with no copy and with their aliasing."""

import collections
import operator
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_flatten, tree_unflatten

from wick import _core, ops
from wick._torch.nodes import Translation, named, storage_of

_CHANNELS_LAST = "wick_channels_last"


def save_images_channels_last(forward: GraphModule, first_saved: int) -> None:
    """Lets what only the backward graph reads stay in the layout that convolutions work in."""
    images: set[Node] = set()
    for node in forward.graph.nodes:
        sources = [each for each in node.all_input_nodes if each in images]
        value = node.meta.get("val")
        first = value[0] if isinstance(value, tuple | list) and value else value
        if not isinstance(first, torch.Tensor) or first.ndim != 4:
            continue
        is_view = node.target is not operator.getitem and getattr(node.target, "is_view", False)
        if node.target is torch.ops.aten.convolution.default or (sources and not is_view):
            images.add(node)
    results = forward.graph.output_node().args[0]
    uses = collections.Counter(map(storage_of, results))
    for node in results[first_saved:]:
        if node in images and uses[storage_of(node)] == 1:
            node.meta[_CHANNELS_LAST] = True


def _to_torch(x: Any) -> Any:
    return torch._C._from_dlpack(_core.to_capsule(x)) if isinstance(x, _core.Tensor) else x


def _as_view_of(x: torch.Tensor, base: torch.Tensor) -> torch.Tensor:
    start = base.const_data_ptr() - base.storage_offset() * base.itemsize
    offset = x.const_data_ptr() - start
    if x.dtype != base.dtype or not 0 <= offset < base.untyped_storage().nbytes():
        return x
    return base.as_strided(x.shape, x.stride(), offset // x.itemsize)


def _is_lazy(x: _core.Tensor) -> bool:
    return bool(ops.aten.is_conj.default(x) or ops.aten.is_neg.default(x))


def _sharing_memory(views: list[_core.Tensor]) -> list[torch.Tensor]:
    """DLPack alone would give each a storage of its own, that starts at its first element."""
    first = views[0]
    if not all(
        x.is_alias_of(first) and x.dtype == first.dtype and x.numel() and not _is_lazy(x)
        for x in views
    ):
        return list(map(_to_torch, views))
    end = max(
        x.storage_offset() + sum(map(operator.mul, x.shape, x.stride())) - sum(x.stride())
        for x in views
    )
    base = _to_torch(ops.aten.as_strided.default(first, [end + 1], [1], 0))
    storage = base.untyped_storage()
    return [base.new_empty(0).set_(storage, x.storage_offset(), x.shape, x.stride()) for x in views]


class Outputs:
    """Declares a graph's outputs: each node among its results once, unless that is an input."""

    def __init__(self, translation: Translation) -> None:
        graph = translation.module.graph
        inputs = graph.find_nodes(op="placeholder")
        leaves, self._outline = tree_flatten(graph.output_node().args[0])
        self._is_flat = all(child.is_leaf() for child in self._outline.children())
        self._is_flat &= not self._outline.is_leaf()
        nodes = [x for x in leaves if isinstance(x, Node) and x.op != "placeholder"]
        nodes = list(dict.fromkeys(nodes))
        translation.graph.set_outputs([self._operand(translation, node) for node in nodes])

        self._literals = [x for x in leaves if not isinstance(x, Node)]
        place = {node: i for i, node in enumerate([*nodes, *inputs])}
        literal_places = iter(range(len(place), len(place) + len(leaves)))
        self._places = [place[x] if isinstance(x, Node) else next(literal_places) for x in leaves]

        input_of = {storage_of(node): i for i, node in enumerate(inputs)}
        by_storage = collections.defaultdict(list)
        for i, node in enumerate(nodes):
            if (storage := storage_of(node)) is not None:
                by_storage[storage].append(i)
        self._of_inputs = [
            (i, input_of[key])
            for key, group in by_storage.items()
            if key in input_of
            for i in group
        ]
        self._groups = [
            group
            for key, group in by_storage.items()
            if key not in input_of and (len(group) > 1 or self._has_offset(nodes[group[0]]))
        ]
        is_in_order = self._is_flat and self._places == list(range(len(nodes)))
        # Whether the graph's results are just the model's, each in memory of its own.
        self.are_plain = is_in_order and not (self._groups or self._of_inputs)

    @staticmethod
    def _has_offset(node: Node) -> bool:
        offset = node.meta["val"].storage_offset()
        return not isinstance(offset, int) or offset != 0

    @staticmethod
    def _operand(translation: Translation, node: Node) -> Any:
        operand = translation.operand(node)
        if not node.meta.get(_CHANNELS_LAST):
            return operand
        saved = named(f"{node.name}.saved")
        inputs = [("self", operand), ("memory_format", "channels_last")]
        translation.graph.add_node("aten.clone.default", inputs, [saved])
        return saved

    def __call__(self, results: tuple[Any, ...], arguments: list[Any]) -> Any:
        values = list(results)
        for group in self._groups:
            for i, x in zip(group, _sharing_memory([results[i] for i in group]), strict=True):
                values[i] = x
        values = list(map(_to_torch, values))
        for i, base in self._of_inputs:
            values[i] = _as_view_of(values[i], arguments[base])
        values += arguments
        values += self._literals
        leaves = [values[i] for i in self._places]
        return leaves if self._is_flat else tree_unflatten(leaves, self._outline)
