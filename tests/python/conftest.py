import copy
import itertools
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


@pytest.fixture
def load(tmp_path):
    """Exports a copy of a module, and loads the archive."""
    from exporting import export

    import wick

    paths = (tmp_path / f"model{number}.pt2" for number in itertools.count())

    def export_and_load(module, *args, **options):
        module, args = copy.deepcopy((module, args))
        return wick.load(export(next(paths), module, *args, **options))

    return export_and_load
