"""Serves a text encoder requests of mixed lengths from several threads, beside ONNX Runtime."""

import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import archives
import numpy as np
import onnxruntime
import torch
from engines import THREADS

import wick

Request = tuple[np.ndarray, ...]
Engine = Callable[..., Any]

CALLERS = 1, 2, 8
REQUESTS = 200
ROUNDS = 5


def onnx_engine(archive: Path) -> Engine:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.onnx"
        torch.onnx.export(torch.export.load(archive), (), path, verbose=False)
        session = onnxruntime.InferenceSession(path, options)
    names = [slot.name for slot in session.get_inputs()]
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]


def serve(engine: Engine, requests: list[Request], callers: int) -> tuple[float, float]:
    """Requests a second, and the 99th percentile of their milliseconds."""

    def latency(request: Request) -> float:
        start = time.perf_counter()
        engine(*request)
        return time.perf_counter() - start

    time.sleep(0.3)  # The other engine's workers stop spinning.
    start = time.perf_counter()
    with ThreadPoolExecutor(callers) as pool:
        latencies = list(pool.map(latency, requests))
    return len(requests) / (time.perf_counter() - start), float(np.percentile(latencies, 99)) * 1e3


def main() -> None:
    (archive,) = archives.paths_of(["minilm-1x16.dynamic"])
    model, peer = wick.load(archive), onnx_engine(archive)
    random = np.random.default_rng(0)
    lengths = np.minimum(4 + random.exponential(30, REQUESTS).astype(int), 256)
    requests = [(random.integers(1000, 20000, (1, n)), np.ones((1, n), int)) for n in lengths]
    for request in requests[:10]:
        np.testing.assert_allclose(model(*request).numpy(), peer(*request), atol=1e-3)

    engines: dict[str, Engine] = {"ONNX Runtime": peer, "wick": model}
    for callers in CALLERS:
        rounds = [
            {name: serve(engine, requests, callers) for name, engine in engines.items()}
            for _ in range(ROUNDS)
        ]
        for name in engines:
            rate, tail = (statistics.median(each[name][i] for each in rounds) for i in (0, 1))
            print(f"{callers} callers  {name:13}{rate:6.0f} a second, p99 {tail:4.0f} ms")


if __name__ == "__main__":
    main()
