"""`wick check`, the command's JSON, and its progress bar."""

import contextlib
import json
import os
import pty
import subprocess
import sys

import pytest
import torch
from exporting import DIGITS, GRAPH, command, edit_json, export, program
from torch import nn
from torch.export.pt2_archive._package import package_pt2

ODD = 'a\x1b[2J\n"\u202e\x9b\\'


def test_check_passes_what_runs(tmp_path):
    assert command("check", DIGITS).stdout == "model: loads, and runs on its sample inputs\n"
    command("compile", DIGITS, "-o", tmp_path / "digits.wick", "--cpu", "native", "--threads", 2)
    assert "and runs" in command("check", tmp_path / "digits.wick").stdout


def test_check_lists_every_kind_of_obstacle_at_once(tmp_path):
    def forward(self, x):
        y = self.first(x).sin().softmax(1).cos().cumsum(1)
        y = torch.cond(y.sum() > 0, lambda y: y.log_softmax(1), lambda y: y + 1, (y,))
        return self.second(y).cumsum(1)

    def spoil(document):
        def visit(graph):
            for node in graph["nodes"]:
                if node["target"].endswith(("sin.default", "cos.default")):
                    node["target"] = node["target"].replace("aten", "other")
                for argument in node["inputs"]:
                    if argument["name"] == "dim" and "as_int" in argument["arg"]:
                        argument["arg"]["as_int"] = 7
                    if "as_graph" in argument["arg"]:
                        visit(argument["arg"]["as_graph"]["graph"])

        visit(document["graph_module"]["graph"])

    module = program(forward, first=nn.Linear(3, 3), second=nn.Linear(3, 3))
    path = edit_json(export(tmp_path / "a.pt2", module, torch.ones(2, 3)), GRAPH, spoil)
    edit_json(
        path,
        "data/weights/model_weights_config.json",
        lambda table: [table["config"].pop(name) for name in ("first.bias", "second.weight")],
    )
    done = command("check", path, status=1)
    lines = done.stdout.splitlines()
    wanted = [
        "weight 'first.bias': is missing",
        "weight 'second.weight': is missing",
        "wick lacks other.sin.default (1 use)",
        "wick lacks other.cos.default (1 use)",
        "node softmax: ",
        "node log_softmax: ",
        "node cumsum and 1 more: ",
    ]
    assert [each for each in wanted if not any(each in line for line in lines)] == []
    assert len(lines) == len(wanted)
    assert "7 things stop it from running" in done.stderr


def test_check_calls_each_program(tmp_path):
    module, x = program(lambda self, x, i: x[i]), torch.ones(3)
    programs = {
        name: torch.export.export(module, (x, torch.tensor([i])))
        for name, i in [("good", 2), ("bad", 3)]
    }
    package_pt2(str(tmp_path / "a.pt2"), exported_programs=programs)
    bad, good = sorted(command("check", tmp_path / "a.pt2", status=1).stdout.splitlines())
    assert "a call on the sample inputs" in bad
    assert "out of range" in bad
    assert good.startswith("good: loads")
    command("check", tmp_path / "a.pt2", "--program", "good")


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    module = program(lambda self, x: {ODD: self.net(x)}, net=nn.Linear(256, 256))
    sizes = ({0: torch.export.Dim("n", max=99)},)
    path = tmp_path_factory.mktemp("odd") / "model.pt2"
    return export(path, module, torch.randn(8, 256), dynamic_shapes=sizes)


def json_of(*words):
    text = command(*words, "--json").stdout
    assert text.isascii()
    assert text.replace("\n", "").isprintable()
    return json.loads(text)


def test_inspect_as_json(odd):
    facts = json_of("inspect", odd)
    ((size, bounds),) = facts["ranges"].items()
    assert bounds == {"min": 0, "max": 99}
    assert facts["inputs"] == [{"name": "x", "dtype": "float32", "shape": [size, 256]}]
    assert facts["outputs"][0]["name"] == ODD
    assert facts["parameters"] == {"values": 257 * 256, "bytes": 4 * 257 * 256}

    command("compile", odd, "-o", odd.with_suffix(".wick"), "--cpu", "native", "--threads", 2)
    stored = json_of("inspect", odd.with_suffix(".wick"))
    assert stored["programs"]["model"]["outputs"] == facts["outputs"]
    assert stored["compiled"]["cpus"][0]["used_here"]


def test_a_name_cannot_begin_a_line(odd):
    shown = command("run", odd).stdout
    assert shown.startswith('a\\x1b[2J\\x0a"')
    assert shown[:-1].isprintable()


def test_bench_as_json(odd):
    facts = json_of("bench", odd, "--seconds", 0, "--profile", "--precision", "int8")
    assert facts["shapes"] == {"x": [8, 256]}
    assert facts["seconds"]["fastest"] <= facts["seconds"]["median"] <= facts["seconds"]["slowest"]
    assert facts["calls"] == 3
    assert sum(row["steps"] for row in facts["profile"]) >= 1
    assert 0 < facts["errors"][ODD] < 0.05
    assert facts["causes"][0]["weights"] == ["net.weight"]


def test_a_bar_shows_only_on_a_terminal_and_is_erased():
    words = "bench", DIGITS, "--seconds", "1.6"
    assert command(*words).stderr == ""
    ours, theirs = pty.openpty()
    line, shown = [sys.executable, "-m", "wick", *words], b""
    with subprocess.Popen(line, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        with contextlib.suppress(OSError):  # That is how the end of a terminal shows.
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    assert b"] timing" in shown
    left = [line.rpartition(b"\r\x1b[K")[2].split()[:1] for line in shown.split(b"\r\n")]
    assert left[:3] == [[b"load"], [b"first"], [b"median"]]
    assert left[-1] == []
