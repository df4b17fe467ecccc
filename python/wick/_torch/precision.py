"""The options `precision` and `keep_float32`, which reach only the weights that are constants."""

import re
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import torch
from torch.fx import GraphModule, Node

from wick import _core

_PRODUCTS = {torch.ops.aten.mm, torch.ops.aten.addmm, torch.ops.aten.convolution}


def _source_names(module: GraphModule) -> list[str]:
    """For each input of Dynamo's graph, the name that `named_parameters` would give it."""
    names = []
    for node in module.graph.find_nodes(op="placeholder"):
        source = getattr(node, "_dynamo_source", None)
        # As in L['self']._modules['head']._parameters['weight'].
        path = node.name if source is None else source.name
        path = re.sub(r"\._(?:modules|parameters|buffers)\['(.*?)'\]", r".\1", path)
        names.append(re.sub(r"^[LG]\['\w+'\]\.", "", path))
    return names


@dataclass(frozen=True)
class Reduction:
    """What becomes of one graph's weights. They go by the names of its inputs."""

    precision: str = "float32"
    kept: Collection[str] = ()
    # Those that may be reduced, each with its name in the module.
    others: Mapping[str, str] = field(default_factory=dict)

    def warn_of_changing(self, inputs: Iterable[Node]) -> None:
        if names := [self.others[node.name] for node in inputs if node.name in self.others]:
            warnings.warn(
                f"wick runs weights in float32 rather than {self.precision} while they keep "
                f"changing: {_some(names)}",
                stacklevel=1,
            )


class Precision:
    """What the caller asked for."""

    def __init__(self, name: Any, patterns: Any, strict: bool) -> None:
        self._name = "float32" if name is None else str(name)
        _core.check_precision(self._name)
        self._patterns = [patterns] if isinstance(patterns, str) else list(patterns)
        self._strict = strict

    def reduction(
        self, graph: GraphModule, weights: Collection[str], captured: GraphModule, trains: bool
    ) -> Reduction:
        """`weights` are among the inputs of `graph`, which was made from Dynamo's `captured`."""
        if self._name == "float32" or not _has_products(graph):
            return Reduction()
        if trains:
            return self._refuse("needs gradients; for inference, call it under torch.no_grad()")
        if not weights:
            return self._refuse("has no parameters or buffers that wick can take as constants")
        nodes = [x for x in graph.graph.find_nodes(op="placeholder") if x.name in weights]
        names = _source_names(captured)
        named = {node.name: names[node.meta["desc"].idx] for node in nodes}
        kept = {name for pattern in self._patterns for name in _matches(pattern, named)}
        matrices = {node.name for node in nodes if _is_float32_matrix(node.meta["val"])} - kept
        return Reduction(self._name, kept, {name: named[name] for name in matrices})

    def _refuse(self, reason: str) -> Reduction:
        text = f"wick cannot apply the precision {self._name} to a graph that {reason}"
        if self._strict:
            raise _core.UnsupportedError(text)
        warnings.warn(text, stacklevel=1)
        return Reduction()


def _has_products(module: GraphModule) -> bool:
    return any(
        getattr(node.target, "overloadpacket", None) in _PRODUCTS
        for part in module.modules()
        if isinstance(part, GraphModule)
        for node in part.graph.nodes
    )


def _is_float32_matrix(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.dtype == torch.float32 and value.ndim > 1


def _matches(pattern: str, named: Mapping[str, str]) -> list[str]:
    """To match nothing is no error, since the weight may lie beyond a graph break."""
    found = [key for key, name in named.items() if fnmatchcase(name, pattern)]
    if not found:
        warnings.warn(
            f"wick finds no weight to keep in float32 that matches '{pattern}' in a graph "
            f"with {_some(list(named.values()))}",
            stacklevel=1,
        )
    return found


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
