"""Refuses a PyTorch that is too old, before anything trips over what it lacks."""

import torch
from torch.torch_version import TorchVersion

from wick import _core

_OLDEST = "2.13"

# A build from source or a nightly one, such as 2.13.0a0, counts as its release.
if TorchVersion(".".join(torch.__version__.split(".")[:2])) < _OLDEST or not hasattr(
    torch.Tensor, "const_data_ptr"
):
    raise _core.UnsupportedError(
        f"torch.compile: PyTorch {torch.__version__} is too old for wick's back end, which needs "
        f"{_OLDEST} or later. Upgrade it, or export the model and use wick.load"
    )
