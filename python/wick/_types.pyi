"""Names for what the stubs' parameters accept."""

from typing import Any, Protocol, TypeAlias

from wick._core import dtype

class Array(Protocol):
    """A wick tensor, a NumPy array, a torch tensor or the like."""

    def __dlpack__(self) -> Any: ...

class ExportedProgram(Protocol):
    """What `torch.export.export` returns."""

    @property
    def graph_signature(self) -> Any: ...

DType: TypeAlias = dtype
Number: TypeAlias = bool | int | float | complex
Operand: TypeAlias = Array | Number
