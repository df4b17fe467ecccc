"""The check of the layers' include order."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_layers.py"


@pytest.mark.parametrize(
    ("file", "include", "complaint"),
    [
        ("tensor/a.cpp", '"wick/ir/graph.h"', ""),
        ("sym/a.h", '"wick/ir/graph.h"', "later layer"),
        ("sym/a.h", '"../ir/graph.h"', "later layer"),
        ("backends/cpu/llvm/a.cpp", "<llvm/IR/Module.h>", ""),
        ("backends/cpu/a.cpp", "<llvm/IR/Module.h>", "only backends/cpu/llvm"),
        ("../../include/wick/tensor/a.h", '"wick/ir/graph.h"', "not public"),
        ("platform/a.cpp", "<sys/mman.h>", ""),
        ("runtime/a.cpp", "<unistd.h>", "only platform"),
        ("misc/a.cpp", "<vector>", "one of the layers"),
    ],
)
def test_includes_follow_the_layers(tmp_path, file, include, complaint):
    for name, text in {"ir/graph.h": "", file: f"#include {include}\n"}.items():
        path = tmp_path / "src/wick" / name
        path.parent.mkdir(parents=True)
        path.write_text(text)
    run = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True)
    assert run.returncode == bool(complaint)
    assert complaint in run.stderr
