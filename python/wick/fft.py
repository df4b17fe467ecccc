"""The operators of `torch.fft`. The build writes this module's stub from the registry."""

from wick._core.fft import *  # noqa: F403
