"""The operators of `torch.special`. The build writes this module's stub from the registry."""

from wick._core.special import *  # noqa: F403
