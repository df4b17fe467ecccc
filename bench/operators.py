"""Times exported programs of gathers, scatters, loops and odd convolutions beside eager PyTorch."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import timing
import torch
import torch.nn.functional as F
from compare import check
from engines import THREADS, Engines
from torch import Tensor, nn
from workloads import Program, Workload


def layer(module: nn.Module, *inputs: Tensor) -> Workload:
    return Program(lambda m, *given: m(*given), module), inputs


def ragged_bags(mode: str) -> Workload:
    lengths = torch.randint(1, 32, (4096,))
    ids = torch.randint(100_000, (int(lengths.sum()),))
    return layer(nn.EmbeddingBag(100_000, 64, mode=mode), ids, lengths.cumsum(0) - lengths)


def experts() -> Workload:
    """512 tokens, each of which goes to 2 of 8 gated perceptrons."""

    def mix(router: nn.Module, ups: nn.ModuleList, downs: nn.ModuleList, x: Tensor) -> Tensor:
        weights, chosen = router(x).softmax(-1).topk(2)
        total = torch.zeros_like(x)
        for number, (up, down) in enumerate(zip(ups, downs, strict=True)):
            tokens, slots = torch.where(chosen == number)
            gate, value = up(x[tokens]).chunk(2, -1)
            total.index_add_(0, tokens, down(F.silu(gate) * value) * weights[tokens, slots, None])
        return total

    ups = nn.ModuleList(nn.Linear(256, 1024, bias=False) for _ in range(8))
    downs = nn.ModuleList(nn.Linear(512, 256, bias=False) for _ in range(8))
    return Program(mix, nn.Linear(256, 8), ups, downs), (torch.randn(512, 256),)


def gathered_experts() -> Workload:
    """Likewise, with the weights gathered for each token and multiplied as a batch."""

    def mix(router: nn.Module, up: nn.Embedding, down: nn.Embedding, x: Tensor) -> Tensor:
        weights, chosen = router(x).softmax(-1).topk(2)
        ids, rows = chosen.flatten(), x.repeat_interleave(2, 0)[..., None]
        gate, value = (up.weight.view(8, 256, 128)[ids] @ rows).chunk(2, 1)
        results = down.weight.view(8, 128, 128)[ids] @ (F.silu(gate) * value)
        return (results.view(-1, 2, 128) * weights[..., None]).sum(1)

    tables = nn.Embedding(8 * 256, 128), nn.Embedding(8 * 128, 128)
    return Program(mix, nn.Linear(128, 8), *tables), (torch.randn(512, 128),)


def messages() -> Workload:
    """A graph network's step: each node sums its neighbours."""
    edges = torch.randint(10_000, (2, 100_000))
    step = Program(lambda x, e: torch.zeros_like(x).index_add_(0, e[1], x[e[0]]))
    return step, (torch.randn(10_000, 64), edges)


def grouped(channels: int, groups: int, side: int) -> Workload:
    conv = nn.Conv2d(channels, channels, 3, padding=1, groups=groups)
    return layer(conv, torch.randn(1, channels, side, side))


def recurrent(module: nn.Module, *sizes: int) -> Workload:
    return Program(lambda m, x: m(x)[0], module), (torch.randn(sizes),)


PROGRAMS: dict[str, Callable[[], Workload]] = {
    "bags-of-8": lambda: layer(nn.EmbeddingBag(200_000, 32), torch.randint(200_000, (13_000, 8))),
    "ragged-bags-sum": lambda: ragged_bags("sum"),
    "ragged-bags-max": lambda: ragged_bags("max"),
    "experts": experts,
    "gathered-experts": gathered_experts,
    "messages": messages,
    "groups-of-4": lambda: grouped(128, 32, 56),
    "groups-of-8": lambda: grouped(256, 32, 28),
    "groups-of-24": lambda: grouped(192, 8, 28),
    "transposed": lambda: layer(nn.ConvTranspose2d(64, 32, 3, 2, 1, 1), torch.randn(1, 64, 64, 64)),
    "volume": lambda: layer(nn.Conv3d(32, 32, 3, padding=1), torch.randn(1, 32, 16, 32, 32)),
    "lstm": lambda: recurrent(nn.LSTM(128, 128), 200, 16, 128),
    "gru": lambda: recurrent(nn.GRU(32, 64), 500, 1, 32),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="program", help=f"of {', '.join(PROGRAMS)}")
    names = parser.parse_args().names
    timing.keep_freed_memory()
    torch.set_grad_enabled(False)
    torch.set_num_threads(THREADS)
    for name in names or PROGRAMS:
        torch.manual_seed(0)
        module, inputs = PROGRAMS[name]()
        with tempfile.TemporaryDirectory() as folder:
            engines = Engines((module.eval().requires_grad_(False), inputs), Path(folder))
            calls = {"PyTorch": engines.eager(), "wick": engines.wick()}
            check(name, torch.from_dlpack(calls["wick"]()), calls["PyTorch"]())
            times = timing.milliseconds(calls, rounds=3, burst_seconds=0.1, settle_seconds=0.05)
        theirs, mine = times.values()
        print(f"{name}: PyTorch {theirs:.3g} ms, wick {mine:.3g} ms, lead {theirs / mine:.2f}")


if __name__ == "__main__":
    main()
