"""`wick.load`: where an archive comes from, and whose threads the model runs on."""

import mmap
import os
import pickle

import numpy as np
import pytest
import torch
from exporting import DIGITS, export
from torch import nn

import wick


def result_of(model):
    args, kwargs = model.sample_inputs()
    return model(*args, **kwargs).numpy()


def thread_count():
    return len(os.listdir("/proc/self/task"))


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_give_what_the_file_gives(kind):
    model = wick.load(kind(DIGITS.read_bytes()))
    np.testing.assert_array_equal(result_of(model), result_of(wick.load(DIGITS)))


def test_the_bytes_may_go_once_they_are_loaded():
    archive = bytearray(DIGITS.read_bytes())
    model = wick.load(archive)
    archive[:] = bytes(len(archive))
    with DIGITS.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        other = wick.load(mapped)
    np.testing.assert_array_equal(result_of(model), result_of(other))


def test_a_path_may_be_bytes():
    assert result_of(wick.load(os.fsencode(DIGITS))).shape == (5, 10)


def test_what_is_no_archive_is_refused():
    with pytest.raises(RuntimeError, match="zip"):
        wick.load(DIGITS.read_bytes()[:1000])
    with pytest.raises(TypeError, match="an archive's bytes or an ExportedProgram, but got int"):
        wick.load(3)
    with pytest.raises(RuntimeError, match="expected 1 to 1024 threads, but got 0"):
        wick.load(DIGITS, threads=0)


def test_a_model_has_its_own_threads_while_it_lives(tmp_path):
    path = export(tmp_path / "model.pt2", nn.Linear(512, 512), torch.randn(512, 512))
    expected = result_of(wick.load(path))
    shared, before = wick.get_num_threads(), thread_count()
    for threads in (1, 5):
        model = wick.load(path, threads=threads)
        copy = pickle.loads(pickle.dumps(model))
        for each in (model, model.session(), copy):
            np.testing.assert_array_equal(result_of(each), expected)
        assert thread_count() - before == 2 * (threads - 1)
        assert wick.get_num_threads() == shared
        del model, copy, each
