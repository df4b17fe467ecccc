"""Runs the samples in the README and in docs/, and checks that the pages' links lead somewhere."""

import os
import re
import subprocess

import numpy as np
import pytest
import torch
from exporting import ROOT, command, export, program, python
from test_cli import NET
from torch import nn

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

# What the samples take for granted.
GIVEN = """
import multiprocessing, threading, numpy as np, torch, wick
from torch import nn

class Net(nn.Linear):
    def forward(self, x):
        return super().forward(x)

model, example, x = Net(4, 3), torch.ones(2, 4), np.ones((2, 4), np.float32)
"""
ENCODER = """
import collections
Output = collections.namedtuple("Output", "last_hidden_state")
torch.utils._pytree._register_namedtuple(Output, serialized_type_name="Output")

class Encoder(nn.Embedding):
    def forward(self, input_ids, attention_mask):
        return Output(super().forward(input_ids) * attention_mask[..., None])

encoder, ids, mask = Encoder(9, 4), torch.ones(2, 5).long(), torch.ones(2, 5).long()
"""
BEFORE = {
    "models.md": ENCODER
    + """
class Decoder(nn.Module):
    def forward(self, x):
        return self.seen.add_(x) + 0

decoder, prompt, token = Decoder(), torch.ones(2), torch.ones(2)
decoder.seen = nn.Buffer(torch.zeros(2))
torch.export.save(torch.export.export(decoder, (token,)), "decoder.pt2")
""",
    "python.md": ENCODER
    + """
inputs = {"input_ids": ids, "attention_mask": mask}
torch.export.save(torch.export.export(encoder, (), inputs), "model.pt2")
""",
    "nested.md": "a, b, c, weight = (wick.randn(n, 512) for n in (3, 9, 1, 512))",
    "serving.md": "batches = [x, x]",
    "torch-compile.md": """
import os
os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT="0", RANK="0", WORLD_SIZE="1")
os.environ.update(GLOO_SOCKET_IFNAME="lo")
""",
}
# Where a sample only defines something, this calls it.
AFTER = {
    "compiled.md": "assert scores.shape == (2, 3)",
    "README.md": "assert scores.shape == (2, 3)",
    "models.md": """
assert wick.ops.mylib.scale(wick.ones(2), 3.0).tolist() == [1.5, 1.5]
assert wick.ops.mylib.positive(wick.tensor([-1.0, 2.0])).tolist() == [2]
""",
    "python.md": "assert swiglu(wick.zeros(2), wick.ones(2)).tolist() == [0, 0]",
    "gradients.md": """
batch = wick.from_dlpack(x), wick.tensor([0, 0])
first, weights = step(model.parameters(), *batch)
assert step(weights, *batch)[0] < first
""",
    "torch-compile.md": "assert model(example).shape == (2, 3)",
    "serving.md": "assert [each.shape for each in results] == [(2, 3)] * 2",
}


def samples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGES[page].read_text(), re.M | re.S)


def pages_with(language):
    return [page for page in PAGES if samples(page, language)]


@pytest.fixture(autouse=True)
def _beside_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export("model.pt2", program(lambda self, x: self.net(x), net=nn.Linear(4, 3)), torch.ones(2, 4))
    np.save("input.npy", np.ones((2, 4), np.float32))


@pytest.mark.parametrize("page", pages_with("python"))
def test_python(page):
    parts = [GIVEN, BEFORE.get(page, ""), *samples(page, "python"), AFTER.get(page, "")]
    assert python("\n".join([*parts, "print('ran')"])).endswith("ran\n")


def test_c(build_and_run):
    for sample in (sample for page in PAGES for sample in samples(page, "c")):
        assert np.isfinite(float(build_and_run(sample, "c")))


def test_cpp(build_and_run):
    """They share one program, since each would take seconds to compile."""
    bodies = []
    for sample in (sample for page in PAGES for sample in samples(page, "cpp")):
        body = re.sub(r"^#include.*", "", sample, flags=re.M)
        bodies.append("{" + body.replace("int main() ", "") + "}")
    text = f"""
    #include <wick/wick.h>
    #include <iostream>
    namespace wick {{ void samples() {{ {"".join(bodies)} }} }}
    int main() {{ wick::samples(); }}
    """
    assert "tensor([[" in build_and_run(text, "cpp")


@pytest.fixture
def shell(installed, tmp_path):
    """Runs a script where wick is installed, beside the examples and a program in C."""
    (package,) = installed.glob("**/wick.pc")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "app.c").write_text(samples("c.md", "c")[0])
    environment = os.environ | {
        "PATH": f"{installed}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(package.parent),
        "LD_LIBRARY_PATH": str(package.parents[1]),
        "CMAKE_PREFIX_PATH": str(installed),
    }
    return lambda script: subprocess.run(["sh", "-ec", script], env=environment, check=True)


@pytest.mark.parametrize("page", pages_with("sh"))
def test_shell(shell, page):
    for sample in samples(page, "sh"):
        for line in sample.splitlines():
            shell(line)


@pytest.mark.parametrize("page", pages_with("cmake"))
def test_cmake(shell, tmp_path, page):
    start = "cmake_minimum_required(VERSION 3.25)\nproject(app C CXX)\nadd_executable(app app.c)\n"
    (tmp_path / "CMakeLists.txt").write_text(start + "".join(samples(page, "cmake")))
    shell("cmake -B build -G Ninja && cmake --build build && build/app")


@pytest.mark.parametrize("page", PAGES)
def test_each_block_is_run_or_marked_as_a_fragment(page):
    is_run = {"python", "c", "cpp", "sh", "cmake"} | (
        {"console"} if page == "command.md" else set()
    )
    kinds = re.findall(r"^ *```(.*)", PAGES[page].read_text(), re.M)[::2]
    assert [kind for kind in kinds if kind not in is_run and not kind.endswith(" fragment")] == []


def test_the_commands_transcripts():
    sizes = ({0: torch.export.Dim("n")}, None)
    export("model.pt2", NET, torch.ones(2, 2), torch.arange(20), dynamic_shapes=sizes)
    transcripts = re.findall(
        r"^\$ wick (.*?)\n(.*?)^```", PAGES["command.md"].read_text(), re.M | re.S
    )
    assert transcripts
    for line, shown in transcripts:
        assert command(*line.split()).stdout == shown


def test_the_stated_bounds_are_the_codes():
    coded = re.findall(r" = ([\d']+);", (ROOT / "src/wick/base/limits.h").read_text())
    stated = re.findall(r"\| ([\d,]+) \|$", PAGES["limits.md"].read_text(), re.M)
    assert sorted(each.replace("'", ",") for each in coded) == sorted(stated)


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)# ]*)#?([^) ]*)\)", PAGES[page].read_text()):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
