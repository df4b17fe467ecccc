"""Gradients of functions whose arguments and results are nested in any way."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from wick import _core
from wick._tree import Outline, flatten, unflatten


class _FlatFunction:
    """A function of one tree, as one of that tree's leaves."""

    def __init__(self, function: Callable[[Any], Any], primal: Any) -> None:
        self.function = function
        self.leaves: list[Any] = []
        self.outline = flatten(primal, self.leaves)
        self.result_outline: Outline = ()

    def __call__(self, leaves: list[Any]) -> list[Any]:
        results: list[Any] = []
        self.result_outline = flatten(self.function(self.like_primal(leaves)), results)
        return results

    def like_primal(self, leaves: list[Any]) -> Any:
        return unflatten(self.outline, iter(leaves))

    def like_result(self, leaves: list[Any]) -> Any:
        return unflatten(self.result_outline, iter(leaves))


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that returns `function`'s result and its gradient by the arguments at `argnums`.

    The result is a tensor of one element or, with `has_aux`, a pair of that and anything else.
    """
    positions = [argnums] if isinstance(argnums, int) else list(argnums)

    @functools.wraps(function, updated=())
    def both(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        if len({i % len(args) for i in positions if -len(args) <= i < len(args)}) != len(positions):
            raise _core.Error(
                f"grad: expected argnums among {len(args)} positional arguments, each once, "
                f"but got {argnums!r:.80}"
            )

        def of_chosen(chosen: tuple[Any, ...]) -> Any:
            given = list(args)
            for i, value in zip(positions, chosen, strict=True):
                given[i] = value
            result = function(*given, **kwargs)
            if has_aux and not (isinstance(result, tuple) and len(result) == 2):
                raise _core.Error(f"grad: with has_aux, expected a pair, but got {type(result)}")
            if not isinstance(objective := result[0] if has_aux else result, _core.Tensor):
                raise _core.Error(f"grad: expected a tensor as the result, got {type(objective)}")
            return result

        flat = _FlatFunction(of_chosen, tuple(args[i] for i in positions))
        results, leaves = _core.value_and_grad(flat, flat.leaves)
        gradients = flat.like_primal(leaves)
        return flat.like_result(results), gradients[0] if isinstance(argnums, int) else gradients

    return both


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """As `value_and_grad`, for the gradient alone or, with `has_aux`, the gradient and the rest."""
    both = value_and_grad(function, argnums, has_aux)

    @functools.wraps(function, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        result, gradients = both(*args, **kwargs)
        return (gradients, result[1]) if has_aux else gradients

    return gradient


def vjp(function: Callable[..., Any], *primals: Any) -> tuple[Any, Callable[[Any], Any]]:
    """`function(*primals)`, and a function from its gradient to the tuple of the primals'."""
    flat = _FlatFunction(lambda given: function(*given), primals)
    results, flat_pull_back = _core.vjp(flat, flat.leaves)
    result = flat.like_result(results)

    def pull_back(gradient: Any) -> Any:
        leaves: list[Any] = []
        flatten(_in_order_of(result, gradient), leaves)
        return flat.like_primal(flat_pull_back(leaves))

    return result, pull_back


def _in_order_of(model: Any, tree: Any) -> Any:
    """The tree with its dicts' keys in the model's order, so that their leaves pair up."""
    if isinstance(model, dict):
        if not isinstance(tree, dict) or tree.keys() != model.keys():
            raise _core.Error(f"vjp: expected a gradient with the keys {list(model)!r:.200}")
        return [_in_order_of(item, tree[key]) for key, item in model.items()]
    if isinstance(model, list | tuple) and isinstance(tree, list | tuple):
        return [*map(_in_order_of, model, tree), *tree[len(model) :]]
    return tree
