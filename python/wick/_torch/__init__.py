"""The back end of `torch.compile`, which PyTorch finds through the package's entry point."""

import wick._torch.version  # noqa: F401

# isort: split
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import core_aten_decompositions
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import GraphModule

from wick import _core, ops
from wick._torch.compiled import CompiledGraph, GraphWeights
from wick._torch.fallback import Fallback
from wick._torch.outputs import save_images_channels_last
from wick._torch.precision import Precision
from wick._torch.resampling import whole_resamplings
from wick._torch.shape_rules import register_shape_rules
from wick._torch.shortcut import needs_no_wrappers, with_shortcut

_ATTENTION_BACKWARD = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward.default

register_shape_rules()


@whole_resamplings()
def backend(
    module: GraphModule, example_inputs: list[Any], options: Any = None, mode: str | None = None
) -> Callable[..., Any]:
    """Inductor's modes make no difference here."""
    options = dict(options or {})
    strict = bool(options.pop("strict", False))
    precision = Precision(options.pop("precision", None), options.pop("keep_float32", ()), strict)
    if options:
        raise _core.Error(
            "torch.compile: expected the option 'strict', 'precision' or 'keep_float32', "
            f"but got {list(options)}"
        )
    fallback = Fallback(strict)
    plain: CompiledGraph | None = None

    def weights_of(graph: GraphModule, trains: bool) -> GraphWeights:
        weights = _weights(graph, trains)
        return GraphWeights(weights, precision.reduction(graph, weights, module, trains))

    def compile_graph(graph: GraphModule, _: Any, *, has_weights: bool, trains: bool) -> Any:
        nonlocal plain
        with unset_fake_temporarily():  # A graph's own constants are real.
            call = fallback.compile(
                graph, weights_of(graph, trains) if has_weights else GraphWeights({})
            )
        if not trains and needs_no_wrappers(graph, example_inputs):
            plain = fallback.whole.get(graph)
        boxed = functools.partial(call)
        boxed._boxed_call = True  # type: ignore[attr-defined]
        return boxed

    compiler: Callable[..., Callable[..., Any]] = aot_autograd(
        inference_compiler=functools.partial(compile_graph, has_weights=True, trains=False),
        fw_compiler=functools.partial(compile_graph, has_weights=True, trains=True),
        bw_compiler=functools.partial(compile_graph, has_weights=False, trains=True),
        partition_fn=_partition,
        decompositions=_decompositions(),
        keep_inference_input_mutations=True,
    )
    usual = fallback.attempt(lambda: compiler(module, example_inputs), module.forward)
    return usual if plain is None else with_shortcut(plain, usual)


def _weights(graph: GraphModule, trains: bool) -> dict[str, bool]:
    """The inputs that are parameters or buffers, and whether each is likely to change."""
    inputs = graph.graph.find_nodes(op="placeholder")
    facts = torch._guards.TracingContext.get().fw_metadata
    if len(facts.input_info) != len(inputs):  # Tensor subclasses or effects have moved them.
        return {}
    return {
        inputs[i].name: trains and facts.input_info[i].requires_grad
        for i in facts.static_input_indices
    }


def _partition(
    joint: GraphModule, inputs: Any, *, num_fwd_outputs: int, **options: Any
) -> tuple[GraphModule, GraphModule]:
    # wick's gradient of attention reads neither result of the forward call, so none is saved.
    for node in joint.graph.find_nodes(op="call_function", target=_ATTENTION_BACKWARD):
        node.args = (*node.args[:4], node.args[0], node.args[0], *node.args[6:])
    joint.graph.eliminate_dead_code()
    forward, backward = min_cut_rematerialization_partition(
        joint, inputs, num_fwd_outputs=num_fwd_outputs, **options
    )
    save_images_channels_last(forward, num_fwd_outputs)
    return forward, backward


@functools.cache
def _decompositions() -> dict[Any, Callable[..., Any]]:
    """Only of what wick lacks: its own definitions keep more for the compiler to use."""
    known = set(ops.names())
    return {op: rule for op, rule in core_aten_decompositions().items() if str(op) not in known}
