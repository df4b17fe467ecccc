"""Times exported programs that use `torch.vmap`, left undecomposed, beside eager PyTorch."""

import io
from collections.abc import Callable

import timing
import torch
from torch import Tensor, nn, randn

import wick

Case = tuple[Callable[..., Tensor], tuple[Tensor, ...]]


class Mapped(nn.Module):
    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *batches: Tensor) -> Tensor:
        return torch.vmap(self.function)(*batches)


class LeftProduct(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.matrix = nn.Parameter(randn(size, size))

    def forward(self, x: Tensor) -> Tensor:
        return self.matrix @ x[:, None]


def cases() -> dict[str, Case]:
    layers = nn.Linear(64, 128), nn.Tanh(), nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 10)
    return {
        "perceptron": (nn.Sequential(*layers), (randn(1024, 64),)),
        "matrix times vector": (LeftProduct(256), (randn(512, 256),)),
        "matrix products": (torch.matmul, (randn(256, 16, 32), randn(256, 32, 16))),
        "dot": (torch.dot, (randn(4096, 64), randn(4096, 64))),
        "loss of each sample": (
            lambda x, y: -(x.log_softmax(0) * y.softmax(0)).sum(),
            (randn(4096, 32), randn(4096, 32)),
        ),
        "convolution": (nn.Sequential(nn.Conv2d(8, 16, 3), nn.ReLU()), (randn(128, 8, 12, 12),)),
    }


def compare(name: str, module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
    archive = io.BytesIO()
    torch.export.save(torch.export.export(module, inputs), archive)
    model, shared = wick.load(archive.getvalue()), [wick.from_dlpack(x) for x in inputs]
    calls = {"PyTorch": lambda: module(*inputs), "wick": lambda: model(*shared)}
    got = torch.from_dlpack(calls["wick"]())
    torch.testing.assert_close(got, calls["PyTorch"](), rtol=1e-4, atol=1e-4)
    times = timing.milliseconds(calls, rounds=3, burst_seconds=0.1, settle_seconds=0.05)
    lead = times["PyTorch"] / times["wick"]
    print(f"vmap, {name}: PyTorch {times['PyTorch']:.3g} ms, lead {lead:.2f}")


def main() -> None:
    timing.keep_freed_memory()
    torch.set_num_threads(wick.get_num_threads())
    torch.set_grad_enabled(False)
    for name, (function, inputs) in cases().items():
        compare(name, Mapped(function), inputs)


if __name__ == "__main__":
    main()
