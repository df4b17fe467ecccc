"""Where a graph runs."""

import contextlib
from collections.abc import Iterator

import torch
from torch.fx import GraphModule
from torch.utils._pytree import tree_leaves

_DEVICE = "wick_device"


def device_of(module: GraphModule) -> torch.device:
    """That of its first tensor on a GPU, if it has one."""
    if _DEVICE not in module.__dict__:
        values = tree_leaves([node.meta.get("val") for node in module.graph.nodes])
        gpus = (x.device for x in values if torch.is_tensor(x) and x.is_cuda)
        setattr(module, _DEVICE, next(gpus, torch.device("cpu")))
    return getattr(module, _DEVICE)


@contextlib.contextmanager
def on_default_stream(device: torch.device) -> Iterator[None]:
    """wick launches there, so a caller's other stream takes turns with it."""
    callers, default = torch.cuda.current_stream(device), torch.cuda.default_stream(device)
    if callers != default:
        default.wait_stream(callers)
    try:
        yield
    finally:
        if callers != default:
            callers.wait_stream(default)
