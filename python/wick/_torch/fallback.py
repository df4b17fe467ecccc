"""Leaves to PyTorch the nodes that wick cannot run, or else the whole graph, and says so."""

import operator
import re
import warnings
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch._dynamo.exc import RestartAnalysis, SkipFrame
from torch.fx import GraphModule, Node
from torch.fx.passes.split_module import split_module
from torch.utils._pytree import tree_leaves

from wick import _core
from wick._torch.compiled import CompiledGraph, GraphWeights, NotCompiledError
from wick._torch.devices import device_of
from wick._torch.nodes import Translation, target_name, written_storages

Call = Callable[[list[Any]], Any]

_WHOLE = "this graph"


def _described(node: Node) -> str:
    """With the operator that a wrapper such as `auto_functionalized` stands for."""
    wrapped = [each for each in node.args if isinstance(each, torch._ops.OperatorBase)]
    return target_name(wrapped[0] if wrapped else node.target)


def _reason(error: BaseException) -> str:
    text = str(error).partition("\n")[0]
    return text if isinstance(error, _core.Error) else f"{type(error).__name__}: {text}"


def _objection(module: GraphModule, node: Node) -> str | None:
    """Empty if the node's own operator is missing."""
    translation = Translation(module)
    try:
        translation.add([node])
    except Exception as error:
        return _reason(error)
    results = filter(torch.is_tensor, tree_leaves(node.meta.get("val")))
    if (
        other := next((x.device for x in results if x.device != device_of(module)), None)
    ) is not None:
        return f"its result is on {other}, and the graph on {device_of(module)}"
    try:
        translation.graph.check_supported()
    except _core.UnsupportedError as error:
        missing = re.findall(r"^ +(.+) \(\d+ uses?\)$", str(error), re.MULTILINE)
        return "" if _described(node) in missing else f"it needs {', '.join(missing)}"
    return None


def _culprit(module: GraphModule, error: BaseException) -> tuple[Node | None, str]:
    """The node at fault, if the error names one, and the reason."""
    found = re.match(r"node (\w+)\S*: (.*)", _reason(error))
    name, reason = found.groups() if found else (None, _reason(error))
    # A view fails only in the node that reads it, whose error then names the view's operator.
    view = None
    for node in module.graph.nodes:
        if getattr(node.target, "is_view", False) and target_name(node.target) in reason:
            view = node
        if node.name == name and node.op == "call_function":
            return view or node, reason
    return view, reason


def _in_pytorch(module: GraphModule) -> Call:
    return lambda arguments: module(*arguments)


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
        # The graphs that were given to wick whole.
        self.whole: dict[GraphModule, CompiledGraph] = {}

    def attempt(
        self, make: Callable[[], Callable[..., Any]], otherwise: Callable[..., Any]
    ) -> Callable[..., Any]:
        """What `make` gives, or if that fails, the way to run the same graph in PyTorch."""
        try:
            return make()
        except (Warning, RestartAnalysis, SkipFrame):  # The user's and Dynamo's own signals.
            raise
        except Exception as error:
            if self._strict:
                raise
            self._announce(_WHOLE, _reason(error))
            return otherwise

    def compile(self, module: GraphModule, weights: GraphWeights) -> Call:
        return self.attempt(lambda: self._compile(module, weights), _in_pytorch(module))

    def _compile(self, module: GraphModule, weights: GraphWeights) -> Call:
        objections = {
            node: objection
            for node in module.graph.nodes
            if node.op == "call_function"
            and node.target is not operator.getitem
            and (objection := _objection(module, node)) is not None
        }
        for node, objection in objections.items():
            self._announce(_described(node), objection)
        if objections:
            return self._split(module, weights, objections)
        return self._until_it_fails(module, weights)

    def _until_it_fails(self, module: GraphModule, weights: GraphWeights) -> Call:
        """wick compiles at the first call, and again at some later ones."""
        whole = self.whole[module] = CompiledGraph(module, weights)
        current: Call = whole
        may_repeat = not self._strict and not written_storages(module)

        def call(arguments: list[Any]) -> Any:
            nonlocal current
            if current is not whole:
                return current(arguments)
            try:
                return whole(arguments)
            except NotCompiledError as refusal:
                error, has_run = refusal.reason, False
            except _core.Error as fault:
                if not may_repeat:
                    raise
                error, has_run = fault, True
            current, result = self._recover(module, weights, arguments, error, has_run)
            whole.discard_programs()
            return result

        return call

    def _recover(
        self,
        module: GraphModule,
        weights: GraphWeights,
        arguments: list[Any],
        error: Exception,
        has_run: bool,
    ) -> tuple[Call, Any]:
        """Another way to run the graph, and its result. If that fails too, the call was wrong."""
        node, reason = _culprit(module, error)
        name = _WHOLE if node is None else _described(node)
        if self._strict:
            is_lacking = isinstance(error, _core.UnsupportedError)
            raise _forbidden(name, reason) if is_lacking else error
        other = _in_pytorch(module)
        if node is not None:
            other = self.attempt(lambda: self._split(module, weights, {node}), other)
        try:
            result = other(arguments)
        except Exception:
            if has_run:
                raise error from None
            raise
        self._announce(name, reason)
        return other, result

    def _announce(self, name: str, reason: str) -> None:
        if self._strict:
            raise _forbidden(name, reason)
        text = _complaint(name, reason)
        if (key := text if name == _WHOLE else name) not in self._announced:
            self._announced.add(key)
            warnings.warn(f"{text}, and leaves it to PyTorch", stacklevel=1)

    def _split(self, module: GraphModule, weights: GraphWeights, refused: Collection[Node]) -> Call:
        """Runs of nodes take turns: those with even numbers are wick's."""
        runs: dict[Node, int] = {}
        number = 0
        for node in module.graph.nodes:
            if node.target is operator.getitem and node.args[0] in runs:
                runs[node] = runs[node.args[0]]
            elif node.op == "call_function":
                number += number % 2 != (node in refused)
                runs[node] = number
        split = split_module(module, module, lambda x: runs.get(x, 0), keep_original_order=True)
        for name, part in list(split.named_children()):
            if name.startswith("submod_") and int(name.removeprefix("submod_")) % 2 == 0:
                setattr(split, name, _Part(self.compile(part, weights)))
        return _in_pytorch(split)


def _complaint(name: str, reason: str) -> str:
    return f"wick cannot run {name}" + (f" ({reason})" if reason else "")


def _forbidden(name: str, reason: str) -> Exception:
    return _core.UnsupportedError(
        f"{_complaint(name, reason)}, and strict forbids leaving it to PyTorch"
    )
