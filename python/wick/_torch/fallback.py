"""Leaves to PyTorch the nodes that wick cannot run, and says so."""

import operator
import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.passes.split_module import split_module

from wick import _core
from wick._torch.compiled import CompiledGraph
from wick._torch.nodes import Translation, target_name

Call = Callable[[list[Any]], Any]


def _objection(module: GraphModule, node: Node) -> str | None:
    translation = Translation(module)
    try:
        translation.add([node])
        translation.graph.check_supported()
    except _core.UnsupportedError as error:
        return "" if str(error).startswith("the model needs") else str(error)
    return None


def _described(node: Node) -> str:
    """With the operator that a wrapper such as `auto_functionalized` stands for."""
    wrapped = [each for each in node.args if isinstance(each, torch._ops.OpOverload)]
    return target_name(wrapped[0] if wrapped else node.target)


class _Part(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, call: Call) -> None:
        super().__init__()
        self.call = call

    def forward(self, *arguments: Any) -> Any:
        return self.call(list(arguments))


class Fallback:
    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self._announced: set[str] = set()

    def compile(self, module: GraphModule, weights: Mapping[str, bool]) -> Call:
        calls = [node for node in module.graph.nodes if node.op == "call_function"]
        objections = {
            node: objection
            for node in calls
            if node.target is not operator.getitem
            and (objection := _objection(module, node)) is not None
        }
        if objections:
            return self._split(module, weights, objections)
        whole = CompiledGraph(module, weights)
        current: Call = whole

        def call(arguments: list[Any]) -> Any:
            nonlocal current
            try:
                return current(arguments)
            except _core.UnsupportedError as error:
                # An operator may lack only some case, which its trace finds before anything runs.
                found = re.match(r"node (\w+)[.\d]*: (.*)", str(error), re.DOTALL)
                refused = {node: found[2] for node in calls if found and node.name == found[1]}
                if current is not whole or not refused:
                    raise
            current = self._split(module, weights, refused)
            return current(arguments)

        return call

    def _announce(self, node: Node, objection: str) -> None:
        name = _described(node)
        text = f"wick cannot run {name}" + (f" ({objection})" if objection else "")
        if self._strict:
            raise _core.UnsupportedError(f"{text}, and strict forbids leaving it to PyTorch")
        if name not in self._announced:
            self._announced.add(name)
            warnings.warn(f"{text}, and leaves it to PyTorch", stacklevel=1)

    def _split(
        self, module: GraphModule, weights: Mapping[str, bool], objections: Mapping[Node, str]
    ) -> Call:
        """Runs of nodes take turns: those with even numbers are wick's."""
        for node, objection in objections.items():
            self._announce(node, objection)
        runs: dict[Node, int] = {}
        number = 0
        for node in module.graph.nodes:
            if node.target is operator.getitem and node.args[0] in runs:
                runs[node] = runs[node.args[0]]
            elif node.op == "call_function":
                number += number % 2 != (node in objections)
                runs[node] = number
        split = split_module(module, module, lambda x: runs.get(x, 0), keep_original_order=True)
        for name, part in list(split.named_children()):
            if name.startswith("submod_") and int(name.removeprefix("submod_")) % 2 == 0:
                setattr(split, name, _Part(self.compile(part, weights)))
        return lambda arguments: split(*arguments)
