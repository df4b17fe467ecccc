"""Files that no exporter wrote: each is refused, or is harmless."""

import json
import re
import struct
import zipfile

import pytest
import torch
from exporting import (
    GRAPH,
    edit_json,
    export,
    program,
    python,
    read_entries,
    refused,
    write_entries,
)

import wick
from wick._records import make_record

SAMPLES = "data/sample_inputs/model.pt"
M = wick.tensor([[1.0, 2.0], [3.0, 4.0]])


@pytest.fixture(scope="module")
def entries(tmp_path_factory):
    module = program(lambda self, x: x.as_strided((2,), (1,), 1).sin().view(2) + x.sum())
    path = tmp_path_factory.mktemp("hostile") / "model.pt2"
    return read_entries(
        export(path, module, torch.ones(6), dynamic_shapes=[{0: torch.export.Dim.AUTO}])
    )


@pytest.fixture
def archive(entries, tmp_path):
    return write_entries(tmp_path / "model.pt2", entries)


def graph_of(document):
    return document["graph_module"]["graph"]


def with_argument(archive, operator, name, value):
    def change(document):
        node = next(node for node in graph_of(document)["nodes"] if operator in node["target"])
        next(each for each in node["inputs"] if each["name"] == name)["arg"] = value

    return edit_json(archive, GRAPH, change)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("size", {"as_ints": [-1]}),
        ("stride", {"as_ints": [5]}),
        ("stride", {"as_ints": [-2]}),
        ("stride", {"as_ints": [2**63 - 1]}),
        ("stride", {"as_ints": []}),
        ("storage_offset", {"as_int": -1}),
        ("storage_offset", {"as_int": 5}),
        ("storage_offset", {"as_int": 2**63 - 1}),
    ],
)
def test_a_view_must_lie_inside_its_storage(archive, name, value):
    with refused("as_strided"):
        wick.load(with_argument(archive, "as_strided", name, value))(torch.ones(6))


@pytest.mark.parametrize(
    ("sizes", "message"),
    [([1] * 64 + [2], "at most 64 dimensions"), ([1] * 100_001, "at most 100000 items")],
    ids=["rank", "list"],
)
def test_long_lists_are_refused(archive, sizes, message):
    with refused(message):
        wick.load(with_argument(archive, "view", "size", {"as_ints": sizes}))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("diagonal", (M, -(2**63)), "64 bits"),
        ("diag_embed", (M, -(2**63)), "to fit in 32 bits"),
        ("triu_indices", (2, 1, -(2**63)), "64 bits"),
        ("pixel_shuffle", (M[None], 2**62), "to fit in 32 bits"),
        ("histogramdd", (M, [2**63 - 1, 5]), "to fit in 32 bits"),
        (
            "_native_multi_head_attention",
            (*[M[None]] * 3, 2**62, 1, M, M, M, M),
            "to fit in 32 bits",
        ),
        ("gru", (M[None], M[None], [M], False, 2**30, 0.0, False, False, False), "layers"),
        ("combinations", (M[0], 2**30), "from 0 to 64"),
        ("random", (M.to(wick.complex128),), "complex128"),
        ("_log_softmax_backward_data", (M[0, 0], M, 1, wick.float32), "grad_output"),
        ("unbind", (M[0, 0].expand(2**40),), "at most 100000 parts"),
        ("split", (M[0, 0].expand(2**40), 1), "at most 100000 parts"),
        ("tensor_split", (M, 2**30), "at most 100000 parts"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_operator_refuses_extreme_arguments(name, arguments, message):
    with refused(message):
        wick.compile(lambda: getattr(wick.ops.aten, name)(*arguments))()


def test_too_many_nodes_are_refused(archive):
    with refused("at most 250000 nodes"):
        wick.load(edit_json(archive, GRAPH, lambda it: graph_of(it).update(nodes=[0] * 250_001)))


def test_too_much_json_is_refused(archive, entries):
    text = "[" + "0," * 32_000_000 + "0]"
    with refused("more than 32000000 values"):
        wick.load(write_entries(archive, entries | {GRAPH: text}))


@pytest.mark.parametrize(
    ("guard", "message"),
    [
        ("n + " * 20_000 + "n", "at most 65536 characters"),
        ("(n + n//2 + n//3 + n//5 + n//7) ** 60", "at most 10000 nodes"),
        ("((n ** 60) ** 60) ** 60", "at most 10000 nodes"),
        ("n" + " // 2 * n" * 2000, "nests more than 1000 deep"),
        ("(" * 1000 + "n", "nests more than 200 deep"),
    ],
    ids=["long", "wide", "high", "nested", "deep"],
)
def test_large_expressions_are_refused(archive, guard, message):
    guards = [re.sub(r"\bn\b", "L['x'].size()[0]", guard) + " > 0"]
    with refused(message):
        wick.load(edit_json(archive, GRAPH, lambda it: it.update(guards_code=guards)))


def test_a_size_that_doubles_at_each_node_is_refused():
    def halve_and_mix(n):
        for divisor in range(2, 100):
            n = n // divisor + n % (divisor + 100)
        return wick.zeros(n)

    with refused("at most 10000 nodes"):
        wick.compile(halve_and_mix, dynamic=True)(5)


@pytest.mark.parametrize(
    ("pickle", "message"),
    [
        (b"(" * 8_000_001, "more than 8000000 opcodes"),
        (
            b"(X" + struct.pack("<I", 10**5) + bytes(10**5) + b"q\0" + b"h\0" * 10**5 + b"t.",
            "at most",
        ),
    ],
    ids=["long", "repetitive"],
)
def test_large_pickles_are_refused(archive, entries, tmp_path, pickle, message):
    samples = write_entries(tmp_path / "samples", {"data.pkl": pickle}).read_bytes()
    with refused(message):
        wick.load(write_entries(archive, entries | {SAMPLES: samples})).sample_inputs()


def test_zip_entries_may_not_share_their_bytes(archive):
    with zipfile.ZipFile(archive, "a") as file:
        file.writestr("large", bytes(100_000))
        file.filelist += file.filelist[-1:] * 3
    with refused("its entries hold more bytes than it has"):
        wick.load(archive)


def test_tensors_may_not_share_their_bytes(tmp_path):
    tensor = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
    header = json.dumps({"a": tensor, "b": tensor}).encode()
    (tmp_path / "file").write_bytes(struct.pack("<Q", len(header)) + header + bytes(8))
    with refused("its tensors overlap"):
        wick.load_safetensors(tmp_path / "file")


@pytest.mark.parametrize("device", [each for each in wick.devices() if each != "meta"])
def test_no_name_from_a_file_reaches_a_kernel(archive, entries, device):
    text = re.sub(r"\bs\d+\b", "marked", entries[GRAPH].decode()).replace('"sin"', '"marked*/;"')
    assert "Symbol('marked'" in text
    script = """
    import os, sys, wick
    os.dup2(1, 2)
    print(wick.load(sys.argv[1], sys.argv[2])(wick.zeros(9)).tolist())
    """
    path = write_entries(archive, entries | {GRAPH: text})
    shown = python(script, path, device, WICK_DEBUG="kernels,llvm,source,plan", WICK_CACHE_MB=0)
    assert "launch" in shown
    assert "marked" not in shown
    assert "[0.0, 0.0]" in shown


LONG = "é" * 500_000


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("torch.ops.aten.sin.default", LONG),
        ('"name": "self"', f'"name": "{LONG}"'),
        ('{"as_int": 1}', f'{{"as_string": "{LONG}"}}'),
        ('"as_tensor"', f'"{LONG}"'),
        ('"user_input"', f'"{LONG}_mutation"'),
        ('"user_output"', f'"{LONG}_mutation"'),
        ("Symbol(", LONG[:30_000] + "("),
    ],
    ids=["target", "keyword", "string", "tag", "input", "output", "size"],
)
def test_a_message_does_not_repeat_a_large_part_of_an_archive(archive, entries, old, new):
    graph = entries[GRAPH].decode().replace(old, new)
    with pytest.raises(wick.Error) as raised:
        wick.load(write_entries(archive, entries | {GRAPH: graph}))
    assert len(str(raised.value)) < 1000


@pytest.mark.parametrize(
    "header",
    [
        {LONG: {"dtype": LONG}},
        {"x": {"dtype": "F32", "shape": [], "data_offsets": [0] * 100_000}},
    ],
    ids=["names", "offsets"],
)
def test_a_message_does_not_repeat_a_large_part_of_a_tensor_file(tmp_path, header):
    text = json.dumps(header).encode()
    (tmp_path / "file").write_bytes(struct.pack("<Q", len(text)) + text)
    with pytest.raises(wick.Error) as raised:
        wick.load_safetensors(tmp_path / "file")
    assert len(str(raised.value)) < 1000


def test_a_class_name_from_a_file_is_only_a_name():
    record = make_record("os.class", ("x); exit(", "def"), (1, 2))
    assert repr(record) == "Result(_0=1, _1=2)"
