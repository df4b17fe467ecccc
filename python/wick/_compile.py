"""`wick.compile`, which brings any nesting of arguments and results to the library's flat lists."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, overload

from wick._core import Compilations, Error
from wick._tree import Outline, flatten, unflatten

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _FlatFunction:
    """The function on arguments of one outline."""

    def __init__(self, function: Callable[..., Any], dynamic: bool, outline: Outline) -> None:
        self.function, self.outline = function, outline
        self.compilations = Compilations(dynamic)
        self.result_outlines: list[Outline] = []

    def __call__(self, leaves: list[Any]) -> Any:
        number, results = self.compilations.call(leaves, self.trace)
        return unflatten(self.result_outlines[number], iter(results))

    def trace(self, leaves: list[Any]) -> list[Any]:
        args, kwargs = unflatten(self.outline, iter(leaves))
        results: list[Any] = []
        outline = flatten(self.function(*args, **kwargs), results)
        if outline not in self.result_outlines:
            self.result_outlines.append(outline)
        return [self.result_outlines.index(outline), results]


@overload
def compile(function: _Function, dynamic: bool = False) -> _Function: ...
@overload
def compile(*, dynamic: bool = False) -> Callable[[_Function], _Function]: ...
def compile(function: Callable[..., Any] | None = None, dynamic: bool = False) -> Any:
    """Compiles a function of wick's operators as a whole, so that they fuse.

    The function runs only to be traced. With `dynamic`, one trace serves all sizes and numbers
    that lead it to the same decisions.
    """
    if function is None:
        return functools.partial(compile, dynamic=dynamic)
    for_outline = functools.lru_cache(256)(functools.partial(_FlatFunction, function, dynamic))

    @functools.wraps(function, updated=())
    def compiled(*args: Any, **kwargs: Any) -> Any:
        leaves: list[Any] = []
        outline = flatten((args, kwargs), leaves)
        try:
            flat = for_outline(outline)
        except TypeError as error:
            raise Error(
                f"compile: expected tensors, containers or hashable values: {error}"
            ) from None
        return flat(leaves)

    return compiled
