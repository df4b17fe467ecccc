"""Puts examples/cluster/service.py under load from wrk, on wick and on ONNX Runtime."""

import multiprocessing
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import uvicorn

import wick

sys.path.append(str(Path(__file__).parents[1] / "examples/cluster"))
from embedder import Embedder
from service import create_app

CLIENTS = 1, 8, 64
ROUNDS = 3
# About 34 tokens on average.
REQUESTS = """
request = function()
  local text = string.rep("candle ", 2 + math.floor(-30 * math.log(1 - math.random())))
  local body = '{"text": "' .. text .. '"}'
  return wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
end
done = function(summary, latency)
  assert(summary.errors.status + summary.errors.timeout == 0)
  print("figures", 1e6 * summary.requests / summary.duration, latency:percentile(99) / 1e3)
end
"""


def serve(engine: str, archive: Path, compiled: str, listener: socket.socket) -> None:
    embed = Embedder(compiled)
    if engine == "ONNX Runtime":
        from callers import onnx_engine

        embed.model = onnx_engine(archive)
    uvicorn.Server(uvicorn.Config(create_app(embed), log_level="warning")).run([listener])


def load_test(url: str, script: Path, clients: int) -> list[float]:
    time.sleep(1)  # The requests of the turn before are answered.
    line = ["wrk", "-t1", f"-c{clients}", "-d3s", "--timeout=10s", "-s", script, url]
    shown = subprocess.check_output(line, text=True)
    return [float(each) for each in re.findall(r"figures(.*)", shown)[0].split()]


def main(archive: Path, folder: Path) -> None:
    compiled, script = str(folder / "model.wick"), folder / "requests.lua"
    wick.compile_archive(archive, compiled, cpus="native")
    script.write_text(REQUESTS)
    urls = {}
    for engine in ("ONNX Runtime", "wick"):
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        multiprocessing.get_context("spawn").Process(
            target=serve, args=(engine, archive, compiled, listener), daemon=True
        ).start()
        urls[engine] = f"http://127.0.0.1:{listener.getsockname()[1]}/embed"
        httpx.post(urls[engine], json={"text": ""}, timeout=300, trust_env=False).raise_for_status()
    for clients in CLIENTS:
        rounds = [
            {engine: load_test(url, script, clients) for engine, url in urls.items()}
            for _ in range(ROUNDS)
        ]
        for engine in urls:
            rate, tail = (statistics.median(each[engine][i] for each in rounds) for i in (0, 1))
            print(f"{clients:2} clients  {engine:13}{rate:6.0f} a second, p99 {tail:4.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
