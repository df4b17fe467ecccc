"""Exports small programs, and edits the archives."""

import json
import os
import re
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.utils import _pytree as pytree

import wick

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "examples/digits/digits.pt2"
GRAPH = "models/model.json"

both_forms = pytest.mark.parametrize("decompose", [False, True], ids=["plain", "decomposed"])


def program(forward, **members):
    """A module with this `forward(self, ...)` and these attributes."""
    module = type("Program", (nn.Module,), {"forward": forward})()
    for name, value in members.items():
        setattr(module, name, value)
    return module.eval()


def export(path, module, *args, kwargs=None, decompose=False, **options):
    exported = torch.export.export(module, args, kwargs, **options)
    torch.export.save(exported.run_decompositions() if decompose else exported, path)
    return path


def assert_same(got, want, **tolerances):
    got = pytree.tree_map_only(wick.Tensor, torch.from_dlpack, got)
    torch.testing.assert_close(got, want, equal_nan=True, **tolerances)


def refused(message):
    return pytest.raises(wick.Error, match=re.escape(message))


def command(*words, status=0):
    """Runs `wick`, and checks its exit status."""
    line = [sys.executable, "-m", "wick", *map(str, words)]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def python(script, *words, **settings):
    """Runs a script in a process of its own, with these environment variables too."""
    line = [sys.executable, "-c", textwrap.dedent(script), *map(str, words)]
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    done = subprocess.run(line, capture_output=True, text=True, env=environment, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def read_entries(path):
    """By name, without the folder that holds them all."""
    with zipfile.ZipFile(path) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def write_entries(path, entries, folder="archive/", compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in entries.items():
            archive.writestr(folder + name, data)
    return path


def edit_json(path, entry, change):
    """Rewrites the archive after `change(document)`."""
    entries = read_entries(path)
    document = json.loads(entries[entry])
    change(document)
    return write_entries(path, entries | {entry: json.dumps(document)})
