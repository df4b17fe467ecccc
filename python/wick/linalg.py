"""The operators of `torch.linalg`. The build writes this module's stub from the registry."""

from wick._core.linalg import *  # noqa: F403
