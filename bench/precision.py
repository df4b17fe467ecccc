"""Prints the time, memory and error of trained models at each precision."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics

import timing
import torch
from matplotlib.cbook import get_sample_data
from PIL import Image
from transformers import AutoModel, AutoTokenizer, ConvNextImageProcessorPil

import wick

PRECISIONS = ["float32", "bfloat16", "int8", "int4"]
GROWTH = """import sys, wick
def resident():
    return 4096 * int(open("/proc/self/statm").read().split()[1])
before = resident()
model = wick.load(sys.argv[1], precision=sys.argv[2])
model(*model.sample_inputs()[0])
print(resident() - before)"""


class FirstOutput(torch.nn.Module):
    def __init__(self, checkpoint: str) -> None:
        super().__init__()
        self.net = AutoModel.from_pretrained(checkpoint)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.net(x)[0]


def prose(checkpoint: str, batch: int, length: int) -> torch.Tensor:
    text = " ".join(topics["execmodel"].split())
    ids = AutoTokenizer.from_pretrained(checkpoint)(text, verbose=False).input_ids
    return torch.tensor(ids[: batch * length]).view(batch, length)


def portrait(checkpoint: str) -> torch.Tensor:
    image = Image.open(get_sample_data("grace_hopper.jpg")).convert("RGB")
    prepare = ConvNextImageProcessorPil.from_pretrained(checkpoint)
    return prepare(image, return_tensors="pt").pixel_values


MODELS = {
    "sentence-transformers/all-MiniLM-L6-v2": partial(prose, batch=8, length=128),
    "google-bert/bert-base-uncased": partial(prose, batch=1, length=128),
    "microsoft/resnet-50": portrait,
}


@torch.no_grad()
def report(checkpoint: str, path: Path) -> None:
    module, x = FirstOutput(checkpoint).eval(), MODELS[checkpoint](checkpoint)
    torch.export.save(torch.export.export(module, (x,)), path)
    calls = {name: partial(wick.load(path, precision=name), x) for name in PRECISIONS}
    exact = module(x)
    for name, time in timing.alternating(calls).items():
        grown = int(subprocess.check_output([sys.executable, "-c", GROWTH, path, name]))
        error = (torch.from_dlpack(calls[name]()) - exact).norm() / exact.norm()
        print(f"{checkpoint:40}{name:10}{time:7.1f} ms {grown / 1e6:5.0f} MB {error:7.2%}")


def main() -> None:
    for checkpoint in MODELS:
        with tempfile.TemporaryDirectory() as folder:
            report(checkpoint, Path(folder) / "model.pt2")


if __name__ == "__main__":
    main()
