"""The wheel of `make wheel`, in new environments that have nothing of the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from exporting import DIGITS, ROOT

pytestmark = pytest.mark.wheel

JOB = """
import os, pickle, sys
import numpy as np
import wick

model = wick.load("digits.pt2")
images = model.sample_inputs()[0][0].numpy()
frozen = np.frombuffer(images.tobytes(), np.float32).reshape(images.shape)
wick.compile_archive("digits.pt2", "digits.wick")
for each in model, pickle.loads(pickle.dumps(model)), wick.load_compiled("digits.wick"):
    for x in images, frozen, images.astype(np.float64), images[::-1].copy()[::-1]:
        assert np.argmax(each(x), 1).tolist() == [3, 1, 4, 9, 5]

t = wick.tensor([[1.0, 2.0], [3.0, 4.0]])
assert np.asarray(t[1:, ::2] * 2).tolist() == np.array(t[1:, :1] + 3).tolist() == [[6]]
assert np.from_dlpack(t > 2).tolist() == [[False, False], [True, True]]
assert wick.from_numpy(np.array([True, False])).sum().item() == 1
assert pickle.loads(pickle.dumps(t)).tolist() == t.tolist()
t.numpy()[0] = 0
assert wick.grad(lambda x: (x * x).sum())(t).tolist() == [[0, 0], [6, 8]]
wick.define_operator("job::fail(Tensor x) -> Tensor", lambda x: 1 / 0)
for call, kind in [(wick.Tensor.item, wick.Error), (wick.ops.job.fail, ZeroDivisionError)]:
    try:
        call(t)
        sys.exit("no error")
    except kind:
        pass
print(os.confstr("CS_GNU_LIBC_VERSION"), np.__version__)
"""
TYPED = """
import wick
x: wick.Tensor = wick.softmax(wick.ones(2).relu(), 0)
wick.linalg.det(x, 1, 2)
"""


@pytest.fixture
def run(tmp_path):
    alone = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*words, check=True):
        return subprocess.run(
            words, cwd=tmp_path, env=alone, text=True, stdout=subprocess.PIPE, check=check
        ).stdout

    return run


@pytest.fixture
def wheel():
    (path,) = ROOT.glob("dist/*-cp312-abi3-manylinux_2_28_x86_64.whl")
    return path


def test_it_could_be_published(run, wheel):
    shown = run(Path(os.environ["WICK_MANYLINUX"]) / "bin/auditwheel", "show", wheel)
    assert any(f'tag: "manylinux_2_{n}_' in " ".join(shown.split()) for n in range(17, 29))
    assert wheel.stat().st_size <= 20_000_000


@pytest.mark.parametrize(("python", "numpy"), [("3.12", "1.26"), ("3.14", "2")])
def test_it_runs(run, wheel, tmp_path, python, numpy):
    prefix = tmp_path / "environment"
    run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", f"python={python}", "pip")
    run(prefix / "bin/pip", "install", "--quiet", wheel, f"numpy=={numpy}.*", "mypy")
    shutil.copy(DIGITS, tmp_path)
    assert "float32[5, 10]" in run(prefix / "bin/wick", "run", "digits.pt2")
    assert f" {numpy}." in run(prefix / "bin/python", "-c", JOB)

    (old,) = Path(os.environ["WICK_MANYLINUX"]).glob("*/sysroot/lib64")
    loader = old / "ld-linux-x86-64.so.2", "--library-path", f"{old}:{old.parents[2]}/lib"
    assert run(*loader, prefix / "bin/python", "-c", JOB).startswith("glibc 2.28 ")

    complaints = run(prefix / "bin/mypy", "--strict", "-c", TYPED, check=False).splitlines()
    assert {line.split(":")[1] for line in complaints if ": error" in line} == {"4"}
