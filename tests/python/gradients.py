"""Holds wick's gradient of single ATen calls to autograd's."""

from dataclasses import dataclass

import torch
from against_torch import copied, to_wick
from replay import Disagreement, on_pytorch, resolved
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

import wick


def needs_gradient(x):
    return torch.is_tensor(x) and x.requires_grad and x.layout == torch.strided


def is_inexact(x):
    return torch.is_tensor(x) and (x.is_floating_point() or x.is_complex())


@dataclass
class Call:
    operator: torch._ops.OpOverload
    leaves: list
    outline: object
    # The positions of the leaves to differentiate by.
    chosen: list

    def results(self, operator, leaves, inputs):
        given = list(leaves)
        for position, x in zip(self.chosen, inputs, strict=True):
            given[position] = x.clone() if self.operator._schema.is_mutable else x
        args, kwargs = tree_unflatten(given, self.outline)
        return tree_leaves(operator(*args, **kwargs))


class Calls(TorchDispatchMode):
    """Collects the calls that are not random, and have an argument that a gradient would reach."""

    def __init__(self):
        super().__init__()
        self.differentiable = []
        self.reached = {}

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        leaves, outline = tree_flatten((args, kwargs or {}))
        chosen = [i for i, x in enumerate(leaves) if needs_gradient(x) or id(x) in self.reached]
        with torch.inference_mode(False):
            is_dense = all(x.layout == torch.strided for x in leaves if torch.is_tensor(x))
            before = [copied(resolved(x)) for x in leaves] if is_dense else []
        random_state = torch.get_rng_state()
        result = on_pytorch(operator, args, kwargs or {})
        if chosen and is_dense and operator is not torch.ops.aten.detach.default:
            self.reached |= {id(x): x for x in tree_leaves(result) if is_inexact(x)}
            if torch.equal(random_state, torch.get_rng_state()):
                self.differentiable.append(Call(operator, before, outline, chosen))
        return result


def compare_gradients(call):
    """False if autograd has no gradient for the call."""
    leaves = [copied(x) for x in call.leaves]
    inputs = [leaves[i].clone().requires_grad_() for i in call.chosen]
    try:
        results = call.results(call.operator, leaves, inputs)
        kept = [i for i, y in enumerate(results) if needs_gradient(y)]
        seeds = [torch.randn_like(results[i]) for i in kept]
        wanted = torch.autograd.grad(
            [results[i] for i in kept], inputs, seeds, allow_unused=True, materialize_grads=True
        )
    except (RuntimeError, NotImplementedError):
        return False

    name, overload = call.operator.overloadpacket.__name__, call.operator._overloadname
    try:
        operator = getattr(getattr(getattr(wick.ops, call.operator.namespace), name), overload)
        mine = [to_wick(x) for x in call.leaves]

        def function(*given):
            results = call.results(operator, mine, given)
            return [results[i] for i in kept]

        _, pull_back = wick.vjp(function, *(to_wick(x.detach()) for x in inputs))
        for got, want in zip(pull_back([to_wick(x) for x in seeds]), wanted, strict=True):
            want = resolved(want.to_dense())
            # Where a function has no slope, autograd's NaN is no better an answer than any other.
            got = torch.where(want.isnan(), want, torch.from_dlpack(got))
            torch.testing.assert_close(got, want, equal_nan=True)
    except (AssertionError, wick.Error) as error:
        raise Disagreement(f"{call.operator}: {error}") from error
    return True
