"""An FX graph as the graph that an archive would hold, for the one importer to play."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch._prims_common import is_non_overlapping_and_dense_or_false as is_dense
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_unflatten

from wick import _core

named = _core.GraphOperand.named

# The one primitive that PyTorch leaves in a graph of ATen operators.
_CONVERT = torch.ops.prims.convert_element_type.default


def to_dtype(dtype: torch.dtype) -> _core.dtype:
    try:
        return _core.dtype[str(dtype).removeprefix("torch.")]
    except KeyError:
        raise _core.UnsupportedError(f"wick has no {dtype}") from None


def example_of(size: Any) -> int | None:
    """None for a size that comes from data."""
    hint: int | None = size.node.hint if isinstance(size, torch.SymInt) else size
    return hint


def order_of(tensor: torch.Tensor) -> list[int] | None:
    """The dimensions from the outermost in memory, if the strides tell."""
    strides = [example_of(stride) or 0 for stride in tensor.stride()]
    if not all(strides):
        return None
    # Of two dimensions with one stride, the inner has size 1.
    return sorted(range(tensor.ndim), key=lambda d: (-strides[d], example_of(tensor.size(d)) == 1))


def storage_of(node: Any) -> int | None:
    """Equal for nodes whose tensors share memory."""
    value = node.meta.get("val") if isinstance(node, Node) else None
    return value.untyped_storage()._cdata if isinstance(value, torch.Tensor) else None


def written_storages(module: GraphModule) -> set[int | None]:
    return {
        storage_of(node.args[0])
        for node in module.graph.nodes
        if isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable
    }


def target_name(target: Any) -> str:
    if target is _CONVERT:
        return "aten._to_copy.default"
    if isinstance(target, torch._ops.OpOverload):
        return str(target)
    if isinstance(target, torch._ops.HigherOrderOperator):
        return f"higher_order.{target.name()}"
    return f"{getattr(target, '__module__', '')}.{getattr(target, '__name__', target)}"


def arguments_by_name(node: Node) -> list[tuple[str, Any]]:
    """Only an ATen operator's positional arguments have names."""
    if node.target is _CONVERT:
        return list(zip(["self", "dtype"], node.args, strict=True))
    if target_name(node.target) == "higher_order.flex_attention":
        # As in eager, the mask's function decides, and its list of blocks is not read.
        *operands, blocks, scale, _, for_scores, for_mask = node.args
        arguments = *operands, blocks[-1], scale, for_scores, for_mask
        return [("", each) for each in arguments]
    is_aten = isinstance(node.target, torch._ops.OpOverload)
    names = [each.name for each in node.target._schema.arguments] if is_aten else []
    return [*zip(names or [""] * len(node.args), node.args, strict=False), *node.kwargs.items()]


def _wraps_control_flow(node: Node) -> bool:
    return node.target is torch.ops.higher_order.auto_functionalized_v2 and isinstance(
        node.args[0], torch._ops.HigherOrderOperator
    )


def check_value(value: Any) -> None:
    if isinstance(value, torch.Tensor):
        to_dtype(value.dtype)
        if value.device.type not in ("cpu", "cuda") or value.layout != torch.strided:
            raise _core.UnsupportedError(f"wick has no {value.layout} tensors on {value.device}")


class Translation:
    """Raises `UnsupportedError` at a value that wick has no form for."""

    def __init__(self, module: GraphModule) -> None:
        self.module = module
        self.graph = _core.Graph()
        self.results: dict[Node, Any] = {}

    def add(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if node.op != "call_function":
                continue
            if node.target is operator.getitem and node.args[0] in self.results:
                self.results[node] = self.results[node.args[0]][node.args[1]]
                continue
            if _wraps_control_flow(node):
                _add_on_copies(self, node)
                continue
            inputs = [(name, self.operand(value)) for name, value in arguments_by_name(node)]
            result = self.results[node] = self.name(node.name, node.meta.get("val"))
            outputs = [] if result is None else [result]
            self.graph.add_node(target_name(node.target), inputs, outputs)

    def attribute(self, node: Node) -> Any:
        return operator.attrgetter(node.target)(self.module)

    def name(self, name: str, value: Any) -> Any:
        """An operand for each leaf of a result, with the layout that later views rely on."""
        if isinstance(value, list | tuple):
            return [self.name(f"{name}.{i}", item) for i, item in enumerate(value)]
        check_value(value)
        if isinstance(value, torch.Tensor):
            self.graph.record(name, to_dtype(value.dtype), order_of(value))
        return None if value is None else named(name)

    def operand(self, value: Any) -> Any:
        if isinstance(value, Node):
            if value.op == "get_attr":
                return self.operand(self.attribute(value))
            check_value(value.meta.get("val"))
            return self.results.get(value, named(value.name))
        if isinstance(value, list | tuple):
            return [self.operand(item) for item in value]
        if isinstance(value, dict):
            return self.operand(list(value.items()))
        if isinstance(value, GraphModule):
            return _core.GraphOperand.graph(_subgraph(value))
        if isinstance(value, torch._ops.OpOverload):
            return _core.GraphOperand.target(str(value))
        if isinstance(value, torch.dtype):
            return to_dtype(value)
        if isinstance(value, torch.device | torch.layout | torch.memory_format):
            return str(value).removeprefix("torch.")
        if value is None or isinstance(value, int | float | complex | str | torch.Tensor):
            check_value(value)
            return value
        raise _core.UnsupportedError(f"wick has no form for a {type(value).__name__}")


def _add_on_copies(translation: Translation, node: Node) -> None:
    """A branch or a loop that writes. It is to work on copies, which follow its own results."""
    given: Mapping[str, Any] = node.kwargs
    results = translation.results[node] = translation.name(node.name, node.meta["val"])
    own_count = len(results) - len(given["_all_bases"])
    copies = results[own_count:]
    for i, (base, copy) in enumerate(zip(given["_all_bases"], copies, strict=True)):
        _add_copy(translation, base, copy, f"{node.name}.base{i}")
    schema = tree_unflatten([], translation.attribute(given["_op_schema"])).schema
    positional = [
        translation.operand(given[each.name])
        if each.name in given
        else _add_view(translation, node, each.name, copies)
        for each in schema.arguments
    ]
    if schema.tree_spec is not None:
        positional, _ = tree_unflatten(positional, schema.tree_spec)
    inputs = [("", list(x) if isinstance(x, tuple) else x) for x in positional]
    translation.graph.add_node(target_name(node.args[0]), inputs, results[:own_count])


def _add_copy(translation: Translation, base: Node, copy: Any, name: str) -> None:
    """With the base's strides and offset, in whose terms views of it may be spelt."""
    x, add_node = base.meta["val"], translation.graph.add_node
    if is_dense(x) and example_of(x.storage_offset()) == 0:
        add_node("aten.clone.default", [("self", translation.operand(base))], [copy])
        return
    size, stride, offset = list(x.shape), list(x.stride()), x.storage_offset()
    if not all(isinstance(n, int) for n in (*size, *stride, offset)):
        raise _core.UnsupportedError("it writes to part of a tensor whose layout is dynamic")
    length = offset + 1 + sum(max(n - 1, 0) * step for n, step in zip(size, stride, strict=True))
    memory, place = named(f"{name}.memory"), named(f"{name}.place")
    add_node("aten.zeros.default", [("size", [length]), ("dtype", to_dtype(x.dtype))], [memory])
    layout = [("size", size), ("stride", stride), ("storage_offset", offset)]
    add_node("aten.as_strided.default", [("self", memory), *layout], [place])
    add_node("aten.copy_.default", [("self", place), ("src", translation.operand(base))], [copy])


def _add_view(translation: Translation, node: Node, parameter: str, copies: list[Any]) -> Any:
    """The node's keywords spell a written argument as a view of one of its bases."""
    prefix = f"_{parameter}_"
    facts: dict[str, Any] = {
        key.removeprefix(prefix).removeprefix("slice_"): translation.operand(value)
        for key, value in node.kwargs.items()
        if key.startswith(prefix)
    }
    copy = copies[facts.pop("base_index")]
    if facts.keys() <= {"alias"}:
        return copy
    target = "aten.slice.Tensor" if "dim" in facts else "aten.as_strided.default"
    view = named(f"{node.name}.{parameter}")
    translation.graph.add_node(target, [("self", copy), *facts.items()], [view])
    return view


def _subgraph(module: GraphModule) -> _core.Graph:
    translation = Translation(module)
    written = written_storages(module)
    for node in module.graph.find_nodes(op="placeholder"):
        translation.graph.add_input(node.name)
        if storage_of(node) not in written:  # A copy in the recorded layout would lose the write.
            translation.name(node.name, node.meta.get("val"))
    translation.add(module.graph.nodes)
    translation.graph.set_outputs(translation.operand(module.graph.output_node().args))
    return translation.graph
