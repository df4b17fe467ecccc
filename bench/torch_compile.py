"""Times torch.compile with wick and with Inductor: inference, training, and the first result."""

import argparse
import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import timing
import torch
import workloads
from compare import MOST_ERROR
from engines import Call

TRAINED = ["dp-cifar10", "minilm-8x128"]


def compiled(module: torch.nn.Module, backend: str, trains: bool) -> Callable[..., Any]:
    if backend == "eager":
        return module
    options = {"wick": {"strict": True}, "inductor": {"freezing": not trains}}.get(backend)
    return torch.compile(module, backend=backend, fullgraph=True, dynamic=False, options=options)


def inference(name: str, backend: str) -> Call:
    module, inputs = workloads.build(name)
    model = torch.no_grad()(compiled(module, backend, trains=False))
    return lambda: model(*inputs)


def training(name: str, backend: str) -> Call:
    """A step of gradient descent. Its result is the gradients."""
    module, inputs = workloads.build(name)
    weights = torch.randn_like(module(*inputs))
    parameters = list(module.requires_grad_().parameters())
    model = compiled(module, backend, trains=True)
    optimizer = torch.optim.SGD(parameters, lr=1e-6)

    def step() -> list[torch.Tensor]:
        optimizer.zero_grad()
        (model(*inputs) * weights).mean().backward()
        optimizer.step()
        return [each.grad for each in parameters]

    return step


def compare(name: str, make: Callable[[str, str], Call], backends: list[str]) -> None:
    torch._dynamo.reset()
    calls = {backend: make(name, backend) for backend in ["eager", *backends]}
    results = {
        backend: torch.cat([x.flatten() for x in torch.utils._pytree.tree_leaves(call())])
        for backend, call in calls.items()
    }
    error = (results["wick"] - results["eager"]).norm() / results["eager"].norm()
    # A ReLU whose input rounds across 0 moves the gradients by up to 1%, in eager too.
    if not error < (0.02 if make is training else MOST_ERROR):
        raise ValueError(f"{name}: relative error {error:.1e}")
    times = timing.milliseconds(calls, rounds=5)
    lead = min(ms for backend, ms in times.items() if backend != "wick") / times["wick"]
    cells = " | ".join(f"{ms:.3g}" for ms in times.values())
    print(f"| {name} | {cells} | {lead:.2f} |", flush=True)


def overhead(name: str) -> None:
    """Microseconds for a call, beside those of a back end that only returns a stored result."""

    def precomputed(graph: torch.fx.GraphModule, inputs: list[Any]) -> Callable[..., Any]:
        results = graph(*inputs)
        return lambda *_: results

    module, inputs = workloads.build(name)
    models = {
        "eager": module,
        "Dynamo alone": torch.compile(module, backend=precomputed, fullgraph=True, dynamic=False),
        "wick": compiled(module, "wick", trains=False),
    }
    with torch.no_grad():
        calls = {key: functools.partial(model, *inputs) for key, model in models.items()}
        times = timing.milliseconds(calls, rounds=9, burst_seconds=0.1, settle_seconds=0)
    print(f"{name}: " + ", ".join(f"{key} {1e3 * ms:.1f} us" for key, ms in times.items()))


def first_result(name: str, backend: str) -> float:
    """Seconds in a new process with empty caches."""
    with tempfile.TemporaryDirectory() as folder:
        caches = {
            "TORCHINDUCTOR_CACHE_DIR": f"{folder}/inductor",
            "WICK_CACHE_DIR": f"{folder}/wick",
        }
        # Inductor keeps its precompiled headers under TMPDIR.
        settings = os.environ | caches | {"TMPDIR": folder}
        command = [sys.executable, __file__, "once", name, "--backends", backend]
        return json.loads(subprocess.check_output(command, env=settings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["inference", "training", "overhead", "first", "once"])
    parser.add_argument("names", nargs="*", metavar="workload")
    parser.add_argument("--backends", nargs="+", default=["inductor", "wick"])
    args = parser.parse_args()
    timing.keep_freed_memory()
    torch._dynamo.config.recompile_limit = 64
    usual = {"training": TRAINED, "overhead": ["policy-mlp"]}.get(args.what, workloads.MODELS)
    for name in args.names or usual:
        if args.what == "once":
            call, start = inference(name, args.backends[0]), time.perf_counter()
            call()
            print(time.perf_counter() - start)
        elif args.what == "overhead":
            overhead(name)
        elif args.what == "first":
            # aot_eager traces as the other two do, and then compiles nothing.
            tracing, theirs, ours = (
                first_result(name, b) for b in ("aot_eager", "inductor", "wick")
            )
            print(f"| {name} | {tracing:.1f} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.1f} |")
        else:
            compare(name, training if args.what == "training" else inference, args.backends)


if __name__ == "__main__":
    main()
