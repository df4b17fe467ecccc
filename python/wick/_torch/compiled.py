"""An FX graph that wick runs whole. It is compiled at its first call, which shows the layouts."""

import threading
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import GraphModule, Node

from wick import _core
from wick._torch.devices import device_of, on_default_stream
from wick._torch.inputs import Inputs, seen_whole
from wick._torch.marks import is_marked
from wick._torch.nodes import Translation, arguments_by_name, storage_of, written_storages
from wick._torch.outputs import Outputs
from wick._torch.precision import Reduction
from wick._torch.weights import Weights, address

_threads = _core.OpenMP(torch._C.__file__)
_torch_functions = _core.TorchFunctions(
    _threads, torch.get_num_threads, is_marked, address, torch._C._to_dlpack, torch._C._from_dlpack
)

# After so many sets of weights have come and gone, they are taken for ordinary inputs.
_MOST_LOST = 16


class NotCompiledError(Exception):
    """A call failed before any of the graph had run."""

    def __init__(self, reason: Exception) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class GraphWeights:
    """The inputs that are parameters or buffers, by name."""

    likely_to_change: Mapping[str, bool]
    reduction: Reduction = field(default_factory=Reduction)


def _draws_random_numbers(module: GraphModule) -> bool:
    return any(
        torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        # Attention has the tag whether or not it drops anything.
        and ("attention" not in str(node.target) or dict(arguments_by_name(node)).get("dropout_p"))
        for part in module.modules()
        if isinstance(part, GraphModule)
        for node in part.graph.nodes
    )


def _worth_packing(module: GraphModule, weights: Mapping[str, bool]) -> dict[int, bool]:
    excluded = seen_whole(module.graph.nodes) | written_storages(module)

    def qualifies(node: Node) -> bool:
        value = node.meta.get("val")
        return (
            isinstance(value, torch.Tensor)
            and value.is_cpu
            and all(isinstance(size, int) for size in value.shape)
            and storage_of(node) not in excluded
            and any(user.target is not torch.ops.aten.embedding.default for user in node.users)
        )

    inputs = enumerate(module.graph.find_nodes(op="placeholder"))
    return {i: weights[node.name] for i, node in inputs if node.name in weights and qualifies(node)}


def _sizes_of(arguments: list[Any]) -> list[Any]:
    return [x.shape if torch.is_tensor(x) else x for x in arguments]


class _Program:
    """The graph, compiled over some constants."""

    def __init__(
        self,
        module: GraphModule,
        arguments: list[Any],
        constants: Mapping[int, _core.Tensor],
        reduction: Reduction,
    ) -> None:
        translation = Translation(module)
        self.inputs = Inputs(translation, arguments, constants)
        translation.add(module.graph.nodes)
        self.outputs = Outputs(translation)
        self.generator = _core.Generator(0)
        self.is_random = _draws_random_numbers(module)
        kept = [i for name, i in self.inputs.constants.items() if name in reduction.kept]
        device = device_of(module)
        self.model = _core.compile_graph(
            translation.graph,
            self.inputs.types,
            self.generator,
            str(device),
            reduction.precision,
            kept,
        )
        is_plain = self.outputs.are_plain and not self.is_random and device.type == "cpu"
        self._plain_inputs = self.inputs.plain_positions() if is_plain else None

    def direct(self, weights: Weights) -> _core.DirectCall | None:
        if self._plain_inputs is None or (addresses := weights.settled_addresses()) is None:
            return None
        return _core.DirectCall(
            _torch_functions, self.model, self._plain_inputs, addresses, weights.markings
        )

    def __call__(self, arguments: list[Any]) -> Any:
        if self.is_random:
            self.generator.manual_seed(int(torch.randint(2**63 - 1, ())))
        return self.outputs(self.model(*self.inputs(arguments)), arguments)


class CompiledGraph:
    def __init__(self, module: GraphModule, weights: GraphWeights) -> None:
        self._module = module
        self._gpu = device_of(module) if device_of(module).type != "cpu" else None
        self._weights = _worth_packing(module, weights.likely_to_change)
        self._reduction = weights.reduction
        # One graph serves all the instances of a class, each with its own weights.
        self._instances: dict[tuple[int, ...], tuple[Weights, _Program | None]] = {}
        self._lost = 0
        self._good_sizes: list[Any] = []
        self._plain: _Program | None = None
        self._lock = threading.Lock()
        # By the identity of the argument at `first_weight`, or under None if there is none.
        self.direct_calls: dict[int | None, _core.DirectCall] = {}
        self.first_weight = next(iter(self._weights), None)

    def __call__(self, arguments: list[Any]) -> Any:
        if self._gpu is not None:
            with on_default_stream(self._gpu):
                return self._run(arguments)
        return _threads.run(torch.get_num_threads(), self._run, arguments)

    def note_direct_call(self, arguments: Sequence[Any]) -> None:
        """After a call with these arguments, prepares any shorter way to repeat it."""
        key = self._key_of(arguments)
        with self._lock:
            weights, program = self._instances.get(key, (Weights({}), None if key else self._plain))
            self.direct_calls.pop(key[0] if key else None, None)
            if program is not None and (direct := program.direct(weights)) is not None:
                self.direct_calls[key[0] if key else None] = direct

    def discard_programs(self) -> None:
        with self._lock:
            self._instances, self._plain = {}, None
            self.direct_calls.clear()

    def _key_of(self, arguments: Sequence[Any]) -> tuple[int, ...]:
        return tuple(map(id, map(arguments.__getitem__, self._weights)))

    def _run(self, arguments: list[Any]) -> Any:
        try:
            with self._lock:
                program = self._with_constants(arguments) or self._plain
                if program is None:
                    program = self._plain = self._program_over(arguments, {})
        except Warning:  # The user's filter made it an error.
            raise
        except Exception as error:
            raise NotCompiledError(error) from None
        try:
            return program(arguments)
        except _core.Error as error:
            if isinstance(error, _core.UnsupportedError) or not self._compiles_for(arguments):
                raise NotCompiledError(error) from None
            raise

    def _program_over(
        self, arguments: list[Any], constants: Mapping[int, _core.Tensor]
    ) -> _Program:
        inputs = self._module.graph.find_nodes(op="placeholder")
        self._reduction.warn_of_changing(inputs[i] for i in self._weights if i not in constants)
        return self._compile(arguments, constants)

    def _compile(self, arguments: list[Any], constants: Mapping[int, _core.Tensor]) -> _Program:
        program = _Program(self._module, arguments, constants, self._reduction)
        self._good_sizes = _sizes_of(arguments)
        return program

    def _compiles_for(self, arguments: list[Any]) -> bool:
        """A call at new sizes may compile again, and its error does not say if it got past that."""
        try:
            if _sizes_of(arguments) != self._good_sizes:
                self._compile(arguments, {})
        except _core.Error:
            return False
        return True

    def _with_constants(self, arguments: list[Any]) -> _Program | None:
        key = self._key_of(arguments)
        if key not in self._instances:
            if not key or self._lost > _MOST_LOST:
                return None
            self._instances[key] = Weights(self._weights), None
            for i in self._weights:
                weakref.finalize(arguments[i], _forget, weakref.ref(self), key)
        weights, program = self._instances[key]
        if weights.update(arguments) or (program is None and weights.constants):
            self._instances[key] = weights, None  # In case compiling fails.
            constants = weights.constants
            program = self._program_over(arguments, constants) if constants else None
            self._instances[key] = weights, program
        return program


def _forget(reference: "weakref.ref[CompiledGraph]", key: tuple[int, ...]) -> None:
    if (graph := reference()) is not None and key in graph._instances:
        del graph._instances[key]
        graph.direct_calls.pop(key[0], None)
        graph._lost += 1
