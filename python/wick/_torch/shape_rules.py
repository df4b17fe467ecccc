"""The sizes of results that PyTorch cannot tell, for want of which it would break the graph."""

from typing import Any

import torch


def _ctc_loss(log_probs: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
    steps, batch = log_probs.shape[:2]
    states = torch.library.get_ctx().new_dynamic_size(min=1)
    # Dynamo sees only the loss, and would miss this size among its results.
    states.node.shape_env.ignorable_fresh_unbacked_symbols.append(states.node.expr)
    return log_probs.new_empty(batch), log_probs.new_empty(batch, steps, states)


def _ctc_loss_backward(_: Any, log_probs: Any, *__: Any, **___: Any) -> Any:
    return log_probs.new_empty(log_probs.shape)


_RULES = {
    "aten::_ctc_loss.Tensor": _ctc_loss,
    "aten::_ctc_loss_backward.Tensor": _ctc_loss_backward,
}


def register_shape_rules() -> None:
    for name, rule in _RULES.items():
        if not torch._C._dispatch_has_kernel_for_dispatch_key(name, "Meta"):
            torch.library.register_fake(name, rule)
