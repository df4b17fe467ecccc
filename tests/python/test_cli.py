"""The `wick` command."""

import json
import os
import re
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from exporting import assert_same, command, export, program, read_entries, write_entries
from torch import nn

import wick


def forward(self, x, ids):
    return {"scaled": x * self.scale, "extra": (ids + 1, None, x.shape[0])}


NET = program(forward, scale=nn.Parameter(torch.tensor([0.5, 2.0]), requires_grad=False))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("command") / "model.pt2"
    dims = ({0: torch.export.Dim("n")}, None)
    return export(path, NET, torch.ones(2, 2), torch.arange(20), dynamic_shapes=dims)


@pytest.fixture
def files(tmp_path):
    np.save(tmp_path / "x.npy", np.array([[3, 4]], np.float32))
    np.save(tmp_path / "ids.npy", np.zeros(20, np.int64))
    return tmp_path / "x.npy", tmp_path / "ids.npy"


def test_run_uses_the_samples_and_shows_each_output(model):
    assert command("run", model, "--threads", 1, "--device", "cpu").stdout.splitlines() == [
        "scaled: float32[2, 2] = [0.5, 2, 0.5, 2]",
        "extra.0: int64[20] = [1, 2, 3, 4, ..., 17, 18, 19, 20]",
        "extra.2: int64[] = 2",
    ]


def test_inputs_go_by_name_or_in_order(model, files, tmp_path):
    x, ids = files
    want = {
        "scaled": torch.tensor([[1.5, 8.0]]),
        "extra.0": torch.ones(20, dtype=torch.int64),
        "extra.2": torch.tensor(1),
    }
    for index, inputs in enumerate([(f"ids={ids}", f"x={x}"), (x, ids)]):
        output = tmp_path / f"{index}.safetensors"
        command("run", model, *inputs, "-o", output)
        assert_same(safetensors.torch.load_file(output), want)


def test_numpys_usual_dtypes_are_converted_with_a_note(model, files):
    x, ids = files
    np.save(x, np.array([[3.0, 4.0]]))
    np.save(ids, np.zeros(20, np.int32))
    done = command("run", model, x, ids)
    assert "[1.5, 8]" in done.stdout
    assert done.stderr.splitlines() == [
        "wick: input 'x': converted from float64 to float32",
        "wick: input 'ids': converted from int32 to int64",
    ]


def test_failures_say_why_and_exit_with_1(model, files, tmp_path):
    x, ids = files
    for words, message in [
        ((tmp_path / "absent.pt2",), "absent.pt2: cannot open the file: No such file"),
        ((tmp_path,), "cannot read the file: Is a directory"),
        ((model, x), "input 'ids' is missing; the model takes x: float32["),
        ((model, f"y={x}"), "unexpected input 'y'"),
        ((model, x, f"x={x}"), "input 'x' is given twice"),
        ((model, ids, x), "input 'x': expected float32["),
        ((model, "-o", tmp_path / "absent/out.safetensors"), "cannot create the file"),
    ]:
        assert message in command("run", *words, status=1).stderr


def test_a_failed_write_leaves_things_as_they_were(model, tmp_path):
    (tmp_path / "out.npy").write_text("kept")
    (tmp_path / "folder").mkdir()
    assert "3 outputs" in command("run", model, "-o", tmp_path / "out.npy", status=1).stderr
    assert "Is a directory" in command("run", model, "-o", tmp_path / "folder", status=1).stderr
    assert (tmp_path / "out.npy").read_text() == "kept"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder", "out.npy"]


@pytest.mark.parametrize(
    "words",
    [
        "",
        "fly",
        "run",
        "run m.pt2 --threads 0",
        "run m.pt2 --device abacus",
        "inspect m.pt2 --graph --kernels",
    ],
)
def test_wrong_usage_exits_with_2(words):
    done = command(*words.split(), status=2)
    assert (done.stdout, "--help" in done.stderr) == ("", True)


def test_help_and_version():
    assert all(name in command("--help").stdout for name in ("run", "inspect", "bench", "ops"))
    assert re.fullmatch(r"wick \d+\.\d+\.\d+\n", command("--version").stdout)


def test_names_from_a_file_stay_text(tmp_path):
    module = program(lambda self, x: {'"\x1b[2J': x + 1})
    path, output = export(tmp_path / "model.pt2", module, torch.ones(())), tmp_path / "out"
    assert command("run", path, "-o", output).stdout == '"\\x1b[2J: float32[] = 2\n'
    assert list(safetensors.torch.load_file(output)) == ['"\x1b[2J']


def test_only_printable_characters_reach_the_terminal(tmp_path):
    module = program(lambda self, x: {"é名\x9b2J\u202e\r": x + 1})
    shown = command("run", export(tmp_path / "model.pt2", module, torch.ones(()))).stdout
    assert shown == "é名\\xc2\\x9b2J\\xe2\\x80\\xae\\x0d: float32[] = 2\n"


def test_paths_may_have_spaces_and_accents(model, files, tmp_path):
    folder = tmp_path / "mes modèles (copie)"
    folder.mkdir()
    archive, x, ids = (shutil.copy(each, folder / f"é {each.name}") for each in (model, *files))
    command("run", archive, f"x={x}", f"ids={ids}", "-o", folder / "résultat 1.safetensors")
    assert safetensors.torch.load_file(folder / "résultat 1.safetensors")["scaled"].sum() == 9.5


def test_inspect(model):
    assert re.sub(r"s\d+", "n", command("inspect", model).stdout).splitlines() == [
        "inputs",
        "  x: float32[n, 2]",
        "  ids: int64[20]",
        "ranges",
        "  n: at least 0",
        "outputs",
        "  scaled: float32[n, 2]",
        "  extra.0: int64[20]",
        "  extra.2: int64[]",
        "parameters",
        "  2 values, 8 B",
    ]
    graph, kernels = (command("inspect", model, flag).stdout for flag in ("--graph", "--kernels"))
    assert ("mul" in graph, "mul" in kernels, graph == kernels) == (True, True, False)


def test_inspect_shows_the_kernels_of_any_processor(model):
    def listing(*words, **options):
        return command("inspect", model, "--kernels", "--cpu", *words, **options)

    texts = {name: listing(name).stdout for name in ("avx2", "avx512", "neon", "neoverse-v1")}
    assert [text.split()[1].split("-")[0] for text in texts.values()] == 2 * ["x86_64"] + 2 * [
        "aarch64"
    ]
    assert len({text.split("\n", 1)[1] for text in texts.values()}) == 3
    assert "64 threads" in listing("avx2", "--threads", "64").stdout.splitlines()[0]
    assert 'but got "abacus"' in listing("abacus", status=1).stderr


def tied(self, x, ids, count):
    return self.table(ids).sum() + x.sum() * count if x.shape[1] % 2 == 0 else x


@pytest.fixture(scope="module")
def tied_model(tmp_path_factory):
    path, dynamic = tmp_path_factory.mktemp("tied") / "model.pt2", torch.export.Dim.DYNAMIC
    n = torch.export.Dim("n", min=3, max=517)
    dims = ({0: n, 1: dynamic}, {0: 2 * n + 1}, dynamic)
    module = program(tied, table=nn.Embedding(2, 2))
    return export(path, module, torch.ones(3, 4), torch.arange(7) % 2, 5, dynamic_shapes=dims)


def test_inspect_shows_what_the_sizes_must_keep_to(tied_model):
    lines = re.sub(r"s\d+", "n", command("inspect", tied_model).stdout).splitlines()
    assert lines[4:9] == [
        "ranges",
        "  n: 3 to 517",
        "  n: at least 0",
        "  n (count): any",
        "conditions",
    ]
    assert "  (L['x'].size()[1] % 2) == 0" in lines


@pytest.mark.parametrize(
    ("shapes", "inputs"),
    [
        (["x=100x6"], ["x: float32[100, 6]", "ids: int64[201]"]),
        (["ids=9", "count=-2"], ["x: float32[4, 4]", "ids: int64[9]"]),
    ],
)
def test_bench_takes_shapes(tied_model, tmp_path, shapes, inputs):
    entries = read_entries(tied_model)
    del entries["data/sample_inputs/model.pt"]
    words = [word for shape in shapes for word in ("--shape", shape)]
    for path in (tied_model, write_entries(tmp_path / "without-samples.pt2", entries)):
        report = command("bench", *words, path, "--seconds", 0).stdout
        assert re.findall(r"^input +(.*)", report, re.MULTILINE) == [*inputs, "count: int64[]"]


def test_bench_refuses_bad_shapes(tied_model):
    for shape, message in [
        ("x=600,4", "dimension 0 must be at most 517"),
        ("x=5", "--shape x=5: expected 2 sizes, but got 1"),
        ("x=5x", "expected NAME=SIZES"),
        ("x=5x-2", "expected no negative size"),
        ("y=5", "no such input; the model takes x: float32["),
    ]:
        assert message in command("bench", tied_model, "--shape", shape, status=1).stderr


@pytest.mark.parametrize("reason", ["another user (1234) owns it", "other users may write to it"])
def test_a_cache_that_is_ignored_says_so_once(model, tmp_path, monkeypatch, reason):
    monkeypatch.setenv("WICK_CACHE_DIR", str(tmp_path))
    assert command("run", model).stderr == ""
    if "owns" not in reason:
        (tmp_path / "kernels").chmod(0o777)
    elif os.geteuid() == 0:
        os.chown(tmp_path / "kernels", 1234, -1)
    else:
        pytest.skip("only root can give a folder away")
    (note,) = command("run", model).stderr.splitlines()
    assert note.startswith(f"wick: ignoring the cache {tmp_path}/kernels, since {reason};")


def test_another_extension_gets_safetensors_and_a_note(model, tmp_path):
    done = command("run", model, "-o", tmp_path / "out.bin")
    assert done.stderr.endswith("out.bin: written in the .safetensors format\n")
    assert "scaled" in safetensors.torch.load_file(tmp_path / "out.bin")


def test_bench(model, tmp_path):
    trace = tmp_path / "trace.json"
    report = command("bench", model, "--seconds", 0, "--profile", "--trace", trace).stdout
    assert re.search(r"^median +[\d.]+ (us|ms|s)$", report, re.MULTILINE)
    assert re.search(r"^calls +3$", report, re.MULTILINE)
    assert re.search(r"^peaks +[\d.]+ GFLOP/s, [\d.]+ GB/s$", report, re.MULTILINE)
    assert re.search(r"% .*%  .*mul", report)
    events = json.loads(trace.read_text())["traceEvents"]
    assert any("mul" in event["name"] and event["dur"] > 0 for event in events)


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    """It writes to its input and its state, and the third of its 36 layers matters most."""

    def forward(self, x):
        x.add_(self.calls.add_(1))
        y = sum(gain * layer(x) for gain, layer in zip(gains, self.layers, strict=True))
        return {"y": y, "masked": x.masked_fill(x > 1, -torch.inf), "count": (x > 1).sum()}

    gains = [1, 1, 30, *[1] * 32, 10]
    stack = nn.ModuleList(nn.Linear(64, 64) for _ in gains)
    module = program(forward, layers=stack, calls=nn.Buffer(torch.zeros(8, 64)))
    return export(tmp_path_factory.mktemp("layers") / "model.pt2", module, torch.randn(8, 64))


def test_run_and_inspect_take_a_precision(layers):
    for words in ("run", layers), ("inspect", layers, "--kernels"):
        exact = command(*words).stdout
        assert command(*words, "--precision", "int8").stdout != exact
        assert command(*words, "--precision", "int8", "--keep-float32", "*").stdout == exact
    assert (
        '"int8" or "int4", but got "8"' in command("run", layers, "--precision", 8, status=2).stderr
    )
    done = command("run", "--keep-float32", "layers.7", layers, status=1)
    assert "such as 'layers.7.weight'" in done.stderr


def bench_errors(path, *words):
    """In percent: by output, and by weight."""
    report = command("bench", path, "--seconds", 0, "--precision", "int8", *words).stdout
    outputs = re.findall(r"^error +(\S+): (\S+)%$", report, re.MULTILINE)
    weights = re.findall(r"^ *(\S+)%  (.*)$", report.partition("weight reduced")[2], re.MULTILINE)
    return {name: float(e) for name, e in outputs}, {name: float(e) for e, name in weights}


def test_bench_shows_the_error_of_a_precision(layers):
    exact, got = (wick.load(layers, precision=name) for name in (None, "int8"))
    exact, got = (torch.from_dlpack(m(*m.sample_inputs()[0])["y"]) for m in (exact, got))
    error = 100 * float((got - exact).norm() / exact.norm())
    assert 0 < error < 3
    assert bench_errors(layers) == ({"y": pytest.approx(error, 0.01), "masked": 0}, {})
    assert bench_errors(layers, "--keep-float32", "*", "--profile") == ({"y": 0, "masked": 0}, {})


def test_bench_lists_the_weights_that_cause_the_error(layers):
    _, weights = bench_errors(layers, "--profile", "--keep-float32", "layers.0.*")
    assert list(weights)[:2] == ["layers.2.weight", "layers.35.weight"]
    assert list(weights.values()) == sorted(weights.values(), reverse=True)
    assert not any("layers.0." in name or "calls" in name for name in weights)
    assert any(re.fullmatch(r"2 together, from \S+ to \S+", name) for name in weights)


def test_ops():
    names = command("ops").stdout.split()
    assert "aten.add.Tensor" in names
    assert command("ops", "relu").stdout.split() == [name for name in names if "relu" in name]
    assert "no operator has 'abacus'" in command("ops", "abacus", status=1).stderr
