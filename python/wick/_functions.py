"""The operators under torch's names. The build writes this module's stub from the registry."""

from wick._core.functions import *  # noqa: F403
