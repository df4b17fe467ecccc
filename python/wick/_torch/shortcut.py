"""Repeats a plain call of an inference graph without AOTAutograd's wrappers, or wick's own."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._functorch._aot_autograd.schemas import MutationType, OutputType, PlainTensorMeta
from torch.fx import GraphModule

from wick._torch.compiled import CompiledGraph

_NEW_TENSORS = OutputType.non_alias, OutputType.unsafe_view_alias


def needs_no_wrappers(graph: GraphModule, example_inputs: Sequence[Any]) -> bool:
    """Whether AOTAutograd would only pass Dynamo's arguments to the graph, and its results back."""
    facts = torch._guards.TracingContext.get().fw_metadata
    inputs = graph.graph.find_nodes(op="placeholder")
    return (
        len(inputs) == len(example_inputs) == len(facts.input_info)
        and len(graph.graph.output_node().args[0]) == len(facts.output_info)
        and not any(isinstance(x, list | tuple | dict) for x in example_inputs)
        and all(x.mutation_type is MutationType.NOT_MUTATED for x in facts.input_info)
        and all(x.output_type in _NEW_TENSORS for x in facts.output_info)
        and not any(x.dynamic_dims for x in facts.output_info)
        and all(
            isinstance(x, PlainTensorMeta)
            for x in (*facts.subclass_inp_meta, *facts.subclass_fw_graph_out_meta)
        )
        and not (facts.tokens or getattr(facts, "act_input_paths", None))
        and facts.grad_enabled_mutation is None
    )


def with_shortcut(graph: CompiledGraph, usual: Callable[..., Any]) -> Callable[..., Any]:
    """The usual way takes all that is out of the ordinary: a first call, a new weight, an error."""
    direct_calls, first = graph.direct_calls, graph.first_weight

    def call(*arguments: Any) -> Any:
        direct = direct_calls.get(None if first is None else id(arguments[first]))
        # The graph writes to nothing, so a call that failed can run again.
        results = None if direct is None else direct.call(arguments)
        if results is None:
            results = usual(*arguments)
            graph.note_direct_call(arguments)
        return results

    return call
