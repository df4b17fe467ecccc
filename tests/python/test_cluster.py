"""examples/cluster on this machine, against one process. `make cluster` compiles the model."""

import contextlib
import os
import re
import runpy
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from exporting import ROOT

pytestmark = pytest.mark.cluster

EXAMPLES = ROOT / "examples/cluster"
MODEL = str(ROOT / "build/exported/cluster/model.wick")
ROWS = 3000


@pytest.fixture(scope="module")
def texts():
    random, words = np.random.default_rng(0), (ROOT / "README.md").read_text().split()
    return [" ".join(random.choice(words, int(n))) for n in random.exponential(12, ROWS)]


@pytest.fixture(scope="module")
def expected(texts):
    """Each text alone, so with no padding."""
    embed = runpy.run_path(EXAMPLES / "embedder.py")["Embedder"](MODEL)
    return np.concatenate([embed([text]) for text in texts])


def test_one_process_agrees_with_pytorch(texts, expected):
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(runpy.run_path(EXAMPLES / "export.py")["CHECKPOINT"])
    np.testing.assert_allclose(expected[:50], encoder.encode(texts[:50]), atol=1e-5)


def workers_of(job):
    """The processes under it that have the model, and how much of that is their own memory."""
    import psutil

    found = {}
    for process in psutil.Process(job.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error, OSError):
            if MODEL in Path(f"/proc/{process.pid}/maps").read_text():
                found[process] = sum(m.anonymous for m in process.memory_maps() if m.path == MODEL)
    return found


@pytest.mark.parametrize("kill", [False, True])
@pytest.mark.parametrize("engine", ["ray", "dask"])
def test_batch_inference(tmp_path, texts, expected, engine, kill):
    import pandas as pd

    source, destination = tmp_path / "texts", tmp_path / "vectors"
    source.mkdir()
    table = pd.DataFrame({"row": range(ROWS), "text": texts})
    for first in range(0, ROWS, 150):
        table[first : first + 150].to_parquet(source / f"{first}.parquet", index=False)

    example = sys.executable, EXAMPLES / f"with_{engine}.py", MODEL, source, destination
    line = ["timeout", "120", *example]
    seen = {}
    with subprocess.Popen(line, env=os.environ | {"RAY_USAGE_STATS_ENABLED": "0"}) as job:
        to_kill = int(kill)
        while job.poll() is None:
            seen |= workers_of(job)
            if to_kill and len(seen) == 2 and any(destination.glob("*.parquet")):
                assert len(list(destination.glob("*.parquet"))) < 10
                next(iter(seen)).kill()
                to_kill = 0
            time.sleep(0.5)
    assert job.returncode == 0
    assert not to_kill
    assert len(seen) in ((2, 3) if kill else (2,))
    assert set(seen.values()) == {0}
    rows = pd.read_parquet(destination).sort_values("row")
    assert rows.row.tolist() == list(range(ROWS))
    np.testing.assert_allclose(np.stack(rows.vector), expected, atol=1e-5)


def test_the_service_batches_texts_of_unequal_lengths(texts, expected):
    import httpx

    line = [sys.executable, EXAMPLES / "service.py", MODEL, "--port", "0"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(
                found[0] for said in server.stderr if (found := re.search(r"http://\S+", said))
            )
            with (
                httpx.Client(base_url=url, trust_env=False) as client,
                ThreadPoolExecutor(16) as pool,
            ):

                def post(text):
                    return client.post("/embed", json={"text": text})

                answers = [answer.json() for answer in pool.map(post, texts[:400])]
                assert post("wick " * 9999).status_code == 422
        finally:
            server.terminate()
    assert max(answer["batch"] for answer in answers) > 4
    np.testing.assert_allclose([each["vector"] for each in answers], expected[:400], atol=1e-5)
