"""Reading archives and tensor files, and writing tensor files."""

import contextlib
import ctypes
import io
import json
import math
import os
import random
import struct
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch
from exporting import (
    GRAPH,
    assert_same,
    command,
    edit_json,
    export,
    program,
    read_entries,
    refused,
    write_entries,
)
from torch import nn

import wick

WEIGHTS = "data/weights/model_weights_config.json"
SAMPLES = "data/sample_inputs/model.pt"


def saved(value):
    stream = io.BytesIO()
    torch.save(value, stream)
    return stream.getvalue()


@pytest.fixture
def net():
    """Has a parameter, a view of it, a buffer, a constant, and a number that JSON lacks."""

    def forward(self, x):
        y = (x @ self.weight + self.column) * self.scale + self.shift
        return y.masked_fill(x > 1, -math.inf)

    weight = nn.Parameter(torch.randn(3, 3), requires_grad=False)
    column, scale = nn.Buffer(weight[:, 1]), nn.Buffer(torch.tensor([1, 2, 3]))
    return program(forward, weight=weight, column=column, scale=scale, shift=torch.randn(3))


X = torch.tensor([[0.5, 2.0, -1.0], [0.0, 1.0, -3.0]])


@pytest.fixture
def archive(net, tmp_path):
    return export(tmp_path / "model.pt2", net, X)


def assert_runs(path, net):
    model = wick.load(path)
    assert_same(model.sample_inputs(), ((X,), {}))
    assert_same(model(X), net(X))


# Archives


def test_the_current_layout(archive, net):
    assert_runs(archive, net)


def test_the_layout_with_pickled_weights(archive, net):
    assert_runs(with_pickled_weights(archive, net), net)


def test_the_flat_layout_with_bare_infinity(archive, net):
    entries = read_entries(archive)
    graph = entries[GRAPH].replace(b'"-Infinity"', b"-Infinity")
    assert graph != entries[GRAPH]
    flat = {
        "serialized_exported_program.json": graph,
        "serialized_state_dict.pt": saved(net.state_dict(keep_vars=True)),
        "serialized_constants.pt": saved({"shift": net.shift}),
        "serialized_example_inputs.pt": entries[SAMPLES],
    }
    assert_runs(write_entries(archive, flat, folder=""), net)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_an_archive_that_was_zipped_again_and_renamed(archive, net, compression):
    path = archive.with_name("modèle final.zip")
    assert_runs(write_entries(path, read_entries(archive), "a/b c/", compression), net)


def test_an_archive_that_windows_or_macos_zipped_again(archive, net):
    entries = {f"model/{name}": data for name, data in read_entries(archive).items()}
    backslashed = {name.replace("/", "\\"): data for name, data in entries.items()}
    assert_runs(write_entries(archive, backslashed, folder=""), net)
    forks = {"__MACOSX/{}/._{}".format(*name.rsplit("/", 1)): "fork" for name in entries}
    assert_runs(write_entries(archive, entries | forks, folder=""), net)


def test_entries_with_64_bit_sizes_and_offsets(archive, net, monkeypatch):
    entries = read_entries(archive)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 2)
    assert_runs(write_entries(archive, entries), net)


def test_a_newer_schema_is_refused_only_for_what_matters(archive, net):
    def add_fields(document):
        document["schema_version"] = {"major": 9, "minor": 0}
        document["graph_module"]["graph"]["nodes"][0]["novelty"] = [1]

    def add_argument(document):
        document["graph_module"]["graph"]["nodes"][0]["inputs"][0]["arg"] = {"as_novelty": 1}

    assert_runs(edit_json(archive, GRAPH, add_fields), net)
    with pytest.raises(wick.UnsupportedError, match="as_novelty"):
        wick.load(edit_json(archive, GRAPH, add_argument))


def test_large_weights_are_mapped_and_the_file_is_never_written(tmp_path):
    table = nn.Buffer(torch.arange(1 << 19, dtype=torch.float32))
    path = export(tmp_path / "model.pt2", program(lambda self, x: self.table, table=table), X)
    before = path.read_bytes()
    returned = torch.from_dlpack(wick.load(path)(X))
    with open("/proc/self/maps") as maps:
        assert str(path) in maps.read()
    assert_same(returned, table)
    returned.zero_()
    assert path.read_bytes() == before


def test_sample_inputs_keep_their_dtypes_views_and_values(tmp_path):
    base = torch.arange(12.0).view(3, 4)
    dtypes = [torch.bool, torch.int8, torch.uint16, torch.bfloat16, torch.complex64]
    args = ([torch.ones(2).to(dtype) for dtype in dtypes], base[1:].t(), torch.empty(0, 2))
    kwargs = {"plain": {"big": -(2**40), "real": 0.1, 3: None, "flag": True}}
    module = program(lambda self, typed, view, empty, plain: view + 1)
    model = wick.load(export(tmp_path / "model.pt2", module, *args, kwargs=kwargs))
    torch.from_dlpack(model.sample_inputs()[0][1]).zero_()
    assert_same(model.sample_inputs(), (args, kwargs))


class Special(torch.Tensor):
    pass


def test_a_tensor_subclass_is_refused(archive):
    samples = saved(((X.as_subclass(Special),), {}))
    write_entries(archive, read_entries(archive) | {SAMPLES: samples})
    with pytest.raises(wick.UnsupportedError, match=r"subclass \w+\.Special"):
        wick.load(archive).sample_inputs()


def test_a_pickle_is_never_run(archive, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    entries = read_entries(archive)
    del entries[WEIGHTS]
    entries["data/weights/model.pt"] = saved({"weight": MakesAFolder()})
    with pytest.raises(wick.Error, match="weight 'weight': expected a tensor"):
        wick.load(write_entries(archive, entries))
    assert not (tmp_path / "made").exists()


def test_a_pickle_that_holds_itself_is_refused(archive):
    endless = []
    endless.append(endless)
    write_entries(archive, read_entries(archive) | {SAMPLES: saved(((endless,), {}))})
    with pytest.raises(wick.Error, match=r"sample inputs: .* nested"):
        wick.load(archive).sample_inputs()


@pytest.mark.parametrize(
    ("field", "numbers", "message"),
    [
        ("sizes", [3, 4], "needs 40 bytes of data, but the file holds 36"),
        ("sizes", [3, -3], "negative"),
        ("sizes", [2**40, 2**40], "overflow"),
        ("strides", [2**62, 2**62], "overflow"),
        ("strides", [-1, 3], "negative"),
        ("strides", [1], "2 sizes but 1 strides"),
    ],
)
def test_a_weight_must_lie_inside_its_storage(archive, field, numbers, message):
    def change(table):
        table["config"]["weight"]["tensor_meta"][field] = [{"as_int": n} for n in numbers]

    with pytest.raises(wick.Error, match=f"model.pt2: weight 'weight': .*{message}"):
        wick.load(edit_json(archive, WEIGHTS, change))


def test_weights_without_values_are_refused(tmp_path):
    path = export(tmp_path / "model.pt2", nn.Linear(3, 2, device="meta"), X.to("meta"))
    with pytest.raises(wick.Error, match=r"weight 'weight': .*meta or fake"):
        wick.load(path)


def test_a_truncated_archive_is_refused(archive):
    whole = archive.read_bytes()
    for size in random.Random(0).sample(range(4, len(whole) - 1), 50):
        archive.write_bytes(whole[:size])
        with pytest.raises(wick.Error, match=r"model\.pt2: "):
            wick.load(archive)


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "not valid JSON"), ("[" * 10_000, "nests"), ("{}", "'graph_module' is missing")],
    ids=["unfinished", "deep", "empty"],
)
def test_a_bad_graph_is_refused(archive, text, message):
    with pytest.raises(wick.Error, match=f"model.json: .*{message}"):
        wick.load(write_entries(archive, read_entries(archive) | {GRAPH: text}))


def write_torchscript(path):
    torch.jit.save(torch.jit.trace(nn.Linear(3, 2), X), path)


def write_aotinductor(path):
    write_entries(path, {"archive_format": "pt2", "data/aotinductor/model/model.so": ""})


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize(
    ("write", "kind"),
    [
        (write_torchscript, "TorchScript"),
        (write_aotinductor, "AOTInductor"),
        (lambda path: torch.save(nn.Linear(3, 2).state_dict(), path), "state dict"),
        (lambda path: torch.save({}, path, _use_new_zipfile_serialization=False), "state dict"),
        (lambda path: safetensors.torch.save_file({"x": X}, path), ".safetensors"),
        (lambda path: path.write_text("hello"), "not a zip"),
        (lambda path: path.touch(), "empty"),
    ],
)
def test_other_files_are_recognised(tmp_path, write, kind):
    write(tmp_path / "model.pt2")
    with pytest.raises(wick.Error, match=rf"(?s)got .*{kind}.*torch\.export\.save\(program"):
        wick.load(tmp_path / "model.pt2")


@pytest.mark.parametrize("version", [{"major": 7, "minor": 3}, 2])
def test_an_archive_that_is_too_old_is_named_so(archive, version):
    with pytest.raises(wick.UnsupportedError, match=r"too old.* 2\.6 on, but got [72]\."):
        wick.load(edit_json(archive, GRAPH, lambda it: it.update(schema_version=version)))


# Checksums


def damage(path, part):
    """Flips one bit in the middle of these bytes of the file."""
    data = bytearray(path.read_bytes())
    data[data.index(part) + len(part) // 2] ^= 1
    path.write_bytes(data)


@contextlib.contextmanager
def without_checksums():
    torch.serialization.set_crc32_options(False)
    try:
        yield
    finally:
        torch.serialization.set_crc32_options(True)


def with_pickled_weights(archive, net):
    entries = read_entries(archive)
    entries = {name: entries[name] for name in ("archive_format", GRAPH, SAMPLES)}
    entries["data/weights/model.pt"] = saved(net.state_dict(keep_vars=True))
    entries["data/constants/model.pt"] = saved({"shift": net.shift})
    return write_entries(archive, entries)


@pytest.mark.parametrize("pickled", [False, True], ids=["raw", "pickled"])
@pytest.mark.parametrize("name", ["weight", "scale", "shift"])
def test_a_damaged_weight_is_named(archive, net, name, pickled):
    if pickled:
        with_pickled_weights(archive, net)
    damage(archive, getattr(net, name).numpy().tobytes())
    with pytest.raises(wick.Error, match=f"weight '{name}': .* is damaged: expected the checksum"):
        wick.load(archive)


@pytest.mark.parametrize("row", [0, 350, 700])
def test_every_part_of_a_large_weight_is_checked(tmp_path, row):
    layer = nn.Linear(1001, 701, bias=False)
    path = export(tmp_path / "model.pt2", layer, torch.ones(1, 1001))
    wick.load(path)
    damage(path, layer.weight[row].detach().numpy().tobytes())
    with refused("weight 'weight'"):
        wick.load(path)


@pytest.mark.parametrize(
    ("part", "entry"), [(b"aten.mul.Tensor", GRAPH), (X.numpy().tobytes(), SAMPLES)]
)
def test_the_other_entries_are_checked_too(archive, part, entry):
    damage(archive, part)
    with refused(f"{entry}: is damaged"):
        wick.load(archive)


def test_what_torch_saved_without_checksums_is_held_to_the_outer_one(archive, net):
    with without_checksums():
        with_pickled_weights(export(archive, net, X), net)
    assert_runs(archive, net)
    damage(archive, net.weight.numpy().tobytes())
    with refused("data/weights/model.pt: is damaged"):
        wick.load(archive)


def test_a_damaged_array_is_named(archive, tmp_path):
    np.savez(tmp_path / "in.npz", x=X.numpy())
    damage(tmp_path / "in.npz", X.numpy().tobytes())
    assert (
        "in.npz: x.npy: is damaged" in command("run", archive, tmp_path / "in.npz", status=1).stderr
    )


# Tensor files


def export_identity(folder, tensors):
    """The inputs and the outputs are both named by their keys."""
    module = program(lambda self, **named: named)
    return export(folder / "identity.pt2", module, kwargs=tensors)


def test_npy_files_in_every_form(tmp_path):
    matrix = np.arange(6).reshape(2, 3)
    names = ["bool", "uint8", "uint64", "int16", "float16", "float64", "complex64"]
    arrays = {name: matrix.astype(name) for name in names} | {
        "fortran": np.asfortranarray(np.arange(24.0).reshape(2, 3, 4)),
        "big_endian": matrix.astype(">i4"),
        "big_complex": (matrix + 2j).astype(">c8"),
        "scalar": np.array(2.5),
        "empty": np.zeros((0, 3)),
    }
    for index, (name, array) in enumerate(arrays.items()):
        with open(tmp_path / f"{name}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version=(1 + index % 3, 0))
    want = {
        name: torch.from_numpy(array.astype(array.dtype.newbyteorder("="), order="C"))
        for name, array in arrays.items()
    }
    inputs = [f"{name}={tmp_path / name}.npy" for name in arrays]
    command("run", export_identity(tmp_path, want), *inputs, "-o", tmp_path / "out.safetensors")
    assert_same(safetensors.torch.load_file(tmp_path / "out.safetensors"), want)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_in_and_npy_out(tmp_path, save):
    path = export(tmp_path / "model.pt2", program(lambda self, a, b: (a - b).t()), X, X + 1)
    save(tmp_path / "in.npz", b=X.numpy(), a=3 * X.numpy())
    command("run", path, tmp_path / "in.npz", "-o", tmp_path / "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), 2 * X.numpy().T, strict=True)


def test_npz_out_holds_every_output_under_its_name(tmp_path):
    tensors = {
        "a": X.t(),
        "b/é": X.to(torch.complex64),
        "__metadata__": X[:0] > 0,
        "d": X[0, 0].half(),
    }
    module = program(lambda self, x: {name: t.clone() for name, t in tensors.items()})
    command("run", export(tmp_path / "model.pt2", module, X), "-o", tmp_path / "out.NPZ")
    with np.load(tmp_path / "out.NPZ") as arrays:
        assert arrays.zip.testzip() is None
        assert_same({name: torch.from_numpy(array) for name, array in arrays.items()}, tensors)


def test_a_large_npz_that_wick_wrote_reads_back(tmp_path):
    tensors = {"a": torch.randn(300_001), "b": torch.arange(5)}
    path = export_identity(tmp_path, tensors)
    command("run", path, "-o", tmp_path / "first.npz")
    command("run", path, tmp_path / "first.npz", "-o", tmp_path / "second.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "second.npz")["a"], tensors["a"].numpy())


def test_unnamed_arrays_go_in_order(tmp_path):
    module = program(lambda self, parts, scale: torch.stack(parts) * scale)
    path = export(tmp_path / "model.pt2", module, [torch.ones(()) for _ in range(12)], X[0, 0])
    np.savez(tmp_path / "in.npz", *np.arange(12, dtype="f4"), scale=np.float32(2))
    command("run", path, tmp_path / "in.npz", "-o", tmp_path / "out.npy")
    assert np.load(tmp_path / "out.npy").tolist() == list(range(0, 24, 2))


def test_inputs_may_have_the_names_of_unnamed_arrays(tmp_path):
    path = export(tmp_path / "model.pt2", program(lambda self, arr_1, arr_0: arr_1 / arr_0), X, -X)
    np.savez(tmp_path / "in.npz", np.full((2, 3), 2, "f4"), np.ones((2, 3), "f4"))
    assert "[0.5, 0.5," in command("run", path, tmp_path / "in.npz").stdout


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_what_follows_an_npy_array_is_left_unread(archive, net, tmp_path, dtype):
    (tmp_path / "x.npy").write_bytes(npy_bytes(X.numpy().astype(dtype)) + npy_bytes(np.arange(3)))
    command("run", archive, tmp_path / "x.npy", "-o", tmp_path / "out.npy")
    assert_same(torch.from_numpy(np.load(tmp_path / "out.npy")), net(X))


def test_safetensors_keeps_its_own_key_for_itself(tmp_path):
    with refused("cannot hold a tensor named '__metadata__'"):
        wick.save_safetensors({"__metadata__": X}, tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o440, 0o750], ids=oct)
def test_a_file_that_is_replaced_hands_on_its_mode_and_owner(tmp_path, mode):
    path = tmp_path / "out"
    path.touch()
    path.chmod(mode)
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    before = path.stat()
    wick.save_safetensors({"x": X}, path)
    assert list(wick.load_safetensors(path)) == ["x"]
    for field in ("st_mode", "st_uid", "st_gid"):
        assert getattr(path.stat(), field) == getattr(before, field)


def test_links_are_written_through_even_to_a_new_file(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "first").symlink_to("folder/second")
    (tmp_path / "folder/second").symlink_to("file")
    wick.save_safetensors({"x": X}, tmp_path / "first")
    (tmp_path / "folder/file").chmod(0o640)
    wick.save_safetensors({"y": X}, tmp_path / "first")
    assert list(wick.load_safetensors(tmp_path / "folder/file")) == ["y"]
    assert (tmp_path / "folder/file").lstat().st_mode == 0o100640


@pytest.mark.parametrize(
    ("device_type", "is_host"), [(3, True), (11, True), (13, True), (10, False)]
)
def test_dlpack_memory_that_the_processor_can_address(device_type, is_host):
    capsule = X.numpy().__dlpack__()
    address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    ctypes.c_int.from_address(address_in(capsule, b"dltensor") + 8).value = device_type
    with contextlib.nullcontext() if is_host else refused("expected an array in CPU memory"):
        assert_same(wick.from_dlpack(capsule), X)


def test_safetensors_in_and_out(tmp_path):
    dtypes = [torch.int8, torch.bfloat16, torch.float32, torch.int64, torch.bool]
    tensors = {f"t{index}": X[0].to(dtype, copy=True) for index, dtype in enumerate(dtypes)}
    safetensors.torch.save_file(tensors, tmp_path / "in.safetensors", metadata={"by": "a test"})
    path = export_identity(tmp_path, {name: torch.zeros_like(t) for name, t in tensors.items()})
    command("run", path, tmp_path / "in.safetensors", "-o", tmp_path / "out.safetensors")
    assert_same(safetensors.torch.load_file(tmp_path / "out.safetensors"), tensors)


def npy_bytes(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def safetensors_bytes(shape, offsets):
    header = json.dumps({"x": {"dtype": "F32", "shape": shape, "data_offsets": offsets}}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(24)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (npy_bytes(X.numpy())[:-1], "float32[2, 3] needs 24 bytes of data, but the file holds 23"),
        (npy_bytes(X.numpy())[:30], "is cut short"),
        (npy_bytes(np.array(["a"])), "expected an array of numbers, but got the dtype '<U1'"),
        (safetensors_bytes([2, 3], [8, 32]), "x: the offsets [8, 32] do not lie in"),
        (safetensors_bytes([2**62, 8], [0, 0]), "x: the sizes or strides overflow"),
        (b"1, 2, 3", "expected a .npy, .npz or .safetensors file"),
    ],
    ids=["short", "header", "strings", "offsets", "overflow", "text"],
)
def test_a_bad_tensor_file_is_refused(archive, tmp_path, data, message):
    (tmp_path / "input").write_bytes(data)
    assert f"input: {message}" in command("run", archive, tmp_path / "input", status=1).stderr
