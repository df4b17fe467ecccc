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
    """The processes under it that have the model: how much of that is their own, and their time."""
    import psutil

    found = {}
    for process in psutil.Process(job.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error, OSError):
            if MODEL in Path(f"/proc/{process.pid}/maps").read_text():
                own = sum(each.anonymous for each in process.memory_maps() if each.path == MODEL)
                found[process] = own, process.cpu_times().user
    return found


@pytest.mark.parametrize("kill", [False, True])
@pytest.mark.parametrize("engine", ["ray", "dask"])
def test_batch_inference(tmp_path, texts, expected, engine, kill):
    import pandas as pd

    source, destination = tmp_path / "texts", tmp_path / "vectors"
    source.mkdir()
    table = pd.DataFrame({"row": range(ROWS), "text": texts})
    for start in range(0, ROWS, 150):
        table[start : start + 150].to_parquet(source / f"{start}.parquet", index=False)

    example = sys.executable, EXAMPLES / f"with_{engine}.py", MODEL, source, destination
    line = ["timeout", "120", *example]
    first, latest, at_kill = {}, {}, None

    def seconds_of_work():
        return {each: latest[each][1] - first[each][1] for each in latest}

    with subprocess.Popen(line, env=os.environ | {"RAY_USAGE_STATS_ENABLED": "0"}) as job:
        while job.poll() is None:
            latest |= workers_of(job)
            first = latest | first
            busy = [each for each, seconds in seconds_of_work().items() if seconds > 1]
            if kill and busy and at_kill is None:
                busy[0].kill()
                at_kill = sum(seconds_of_work().values())
            time.sleep(0.3)
    assert job.returncode == 0
    assert not kill or sum(seconds_of_work().values()) > at_kill + 1  # It was in mid-run.
    assert len(latest) in ((2, 3) if kill else (2,))
    assert {own for own, _ in latest.values()} == {0}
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
