import os
import tempfile

import pytest


def pytest_configure(config):
    """Keeps the tests' kernels out of the user's cache, and the user's out of the tests."""
    cache = tempfile.TemporaryDirectory(prefix="wick-cache-")
    config.add_cleanup(cache.cleanup)
    os.environ["WICK_CACHE_DIR"] = cache.name


@pytest.fixture(autouse=True)
def _seeded():
    import torch

    torch.manual_seed(0)
