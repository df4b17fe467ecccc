"""The Python package: tensors, DLPack, the operators' bindings and the stubs."""

import gc
import operator
import os
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
from exporting import assert_same

import wick

aten = wick.ops.aten
DTYPES = list(wick.dtype.__members__)


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("name", DTYPES)
def test_dlpack_shares_memory_both_ways(name):
    source = torch.arange(24).view(4, 6).to(getattr(torch, name))[1:, ::2].t()
    tensor = wick.from_dlpack(source)
    assert (tensor.dtype, tensor.shape, tensor.stride()) == (getattr(wick, name), (3, 3), (2, 6))
    assert tensor.tolist() == source.tolist()
    back = torch.from_dlpack(tensor)
    assert (back.dtype, back.stride()) == (source.dtype, source.stride())
    assert back.data_ptr() == source.data_ptr()


@pytest.mark.parametrize("name", [name for name in DTYPES if name != "bfloat16"])
def test_numpy_shares_memory_both_ways(name):
    source = np.arange(6).astype(name).reshape(2, 3).T
    tensor = wick.from_dlpack(source)
    for back in (tensor.numpy(), np.from_dlpack(tensor), np.asarray(tensor)):
        assert back.dtype == source.dtype
        assert np.shares_memory(back, source)
        assert back.tolist() == source.tolist()


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_dlpack_takes_scalars_and_empty_tensors(shape):
    source = torch.ones(shape)
    assert_same(wick.from_dlpack(source), source)


def test_memory_lives_as_long_as_its_last_user():
    source = np.arange(4.0)
    alive = weakref.ref(source)
    back = wick.from_dlpack(source)[1:].numpy()
    del source
    gc.collect()
    assert alive() is not None
    assert back.tolist() == [1, 2, 3]
    del back
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    "source",
    [
        np.arange(4.0)[::-1],
        np.frombuffer(np.arange(4.0).tobytes()),
        np.frombuffer(bytearray(1) + np.arange(4.0).tobytes(), offset=1),
    ],
    ids=["reversed", "read-only", "misaligned"],
)
def test_memory_that_cannot_be_shared_is_copied(source):
    tensor = wick.from_dlpack(source)
    assert tensor.tolist() == source.tolist()
    assert not np.shares_memory(tensor.numpy(), source)


def test_dlpack_copies_when_asked():
    tensor = wick.from_dlpack(np.arange(3.0))
    copy = np.from_dlpack(tensor, copy=True)
    assert copy.tolist() == [0, 1, 2]
    assert not np.shares_memory(copy, tensor.numpy())


def test_torch_tensors_with_lazy_state_keep_their_values():
    weight = torch.randn(3, requires_grad=True)
    assert torch.from_dlpack(wick.from_dlpack(weight)).data_ptr() == weight.data_ptr()
    conjugate = torch.tensor([1 + 2j]).conj()
    assert wick.from_dlpack(conjugate).tolist() == [1 - 2j]
    assert wick.from_dlpack(conjugate.imag).tolist() == [-2]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([1, 2], "expected a tensor or an array, got list"),
        (np.array(["a"]), "cannot use this .*ndarray"),
        (torch.ones(2).to_sparse(), "cannot use this .*Tensor"),
        (torch.ones(2).to(torch.float8_e5m2), "no dtype"),
    ],
    ids=["list", "strings", "sparse", "float8"],
)
def test_from_dlpack_says_what_it_cannot_take(source, message):
    with pytest.raises(wick.Error, match=message):
        wick.from_dlpack(source)


def test_numpy_refuses_bfloat16():
    with pytest.raises(wick.Error, match="NumPy has no bfloat16"):
        wick.zeros(2, dtype=wick.bfloat16).numpy()


def test_a_meta_tensor_has_metadata_only():
    tensor = wick.ones(2, 1).to("meta")[0] + 1
    assert (tensor.device, tensor.shape) == ("meta", (1,))
    for read in (wick.Tensor.item, wick.Tensor.tolist, wick.Tensor.numpy, bool):
        with pytest.raises(wick.DataDependentError):
            read(tensor)


def test_to_copies_only_when_something_changes():
    tensor = wick.from_dlpack(torch.tensor([1.5, -2.5]))
    assert tensor.to("cpu", wick.float32).is_alias_of(tensor)
    assert not tensor.to(wick.float32, copy=True).is_alias_of(tensor)
    assert tensor.to(wick.int8).tolist() == [1, -2]
    like = tensor.to(tensor.to(device="meta", dtype=wick.int32))
    assert (like.device, like.dtype) == ("meta", wick.int32)
    with pytest.raises(wick.Error, match="tpu"):
        tensor.to("tpu")


def test_one_element_converts_to_a_number():
    assert wick.from_dlpack(np.array([2**64 - 1], np.uint64)).item() == 2**64 - 1
    assert wick.from_dlpack(np.array(True)).item() is True
    assert float(wick.full([1, 1], 2.5)) == 2.5
    assert "abc"[wick.full([], 1)] == "b"
    with pytest.raises(wick.Error, match=r"one element, got float32\[2\]"):
        bool(wick.ones(2))


index = np.s_
VIEWS = [index[2:], index[-1], index[1, ::2], index[..., 1], index[None, :, None], index[5:1]]
LOOKUPS = [index[[2, 0]], index[:, [1, 1], [0, 4]], index[1, ..., [3]]]


@pytest.mark.parametrize("index", VIEWS + LOOKUPS, ids=str)
def test_indexing_is_torchs(index):
    source = torch.randn(3, 4, 5)
    tensor = wick.from_dlpack(source.clone())
    assert_same(tensor[index], source[index])
    assert tensor[index].is_alias_of(tensor) == (index in VIEWS)
    for value in (7, torch.ones(source[index].shape[-1:])):
        tensor[index] = source[index] = value
        assert_same(tensor, source)


@pytest.mark.parametrize("index", [3, (0, 0, 0), (..., ...), 0.5, index[::-1]], ids=str)
def test_a_bad_index_is_refused(index):
    with pytest.raises(wick.Error):
        wick.ones(3, 2)[index]


def test_a_mask_chooses_what_is_assigned():
    tensor = wick.arange(6).view(2, 3)
    tensor[tensor % 2 == 1] = -1
    tensor[:, [True, False, False]] = 9
    assert tensor.tolist() == [[9, -1, 2], [9, 4, -1]]


def test_iteration_gives_the_rows():
    assert [row.tolist() for row in wick.arange(4).view(2, 2)] == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    "name",
    [
        *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"),
        *("and_", "or_", "xor", "lshift", "rshift"),
        *("eq", "ne", "lt", "le", "gt", "ge"),
    ],
)
def test_binary_signs_are_torchs(name):
    sign = getattr(operator, name)
    a, b = torch.tensor([1, 2, 5]), torch.tensor([3, 2, 1])
    mine = wick.from_dlpack(a)
    assert_same(sign(mine, wick.from_dlpack(b)), sign(a, b))
    assert_same(sign(b.numpy(), mine), sign(b, a))
    assert_same(sign(mine, 2), sign(a, 2))
    assert_same(sign(2, mine), sign(2, a))


def test_other_signs_are_torchs():
    source = torch.randn(3, 3)
    tensor = wick.from_dlpack(source.clone())
    assert_same(abs(-tensor @ tensor), abs(-source @ source))
    assert_same(~(tensor > 0), ~(source > 0))
    row = tensor[0]
    row += np.float32(1)
    assert_same(tensor[0], source[0] + 1)


def test_signs_leave_other_types_to_python():
    tensor = wick.ones(2)
    assert operator.eq(tensor, None) is False
    assert {tensor: 1}[tensor] == 1
    with pytest.raises(TypeError):
        tensor + "1"


@pytest.mark.parametrize(
    "call",
    [
        lambda lib, x: lib.softmax(x, -1),
        lambda lib, x: x.softmax(dim=0),
        lambda lib, x: x.sum(),
        lambda lib, x: x.sum(1, keepdim=True),
        lambda lib, x: x.sum((0, 1), dtype=lib.float64),
        lambda lib, x: x.view(3, 2),
        lambda lib, x: x.view(-1),
        lambda lib, x: x.reshape((3, -1)).permute(1, 0),
        lambda lib, x: x.add(2, alpha=3),
        lambda lib, x: x.where(x > 0, -x),
        lambda lib, x: x.max(1).indices,
        lambda lib, x: x.split(2, 1)[1],
        lambda lib, x: lib.cat([x, x], dim=1),
        lambda lib, x: lib.zeros(2, 3, dtype=lib.int32, device="cpu"),
    ],
)
def test_functions_and_methods_choose_torchs_overload(call):
    source = torch.randn(2, 3)
    assert_same(call(wick, wick.from_dlpack(source)), call(torch, source))


def test_a_call_that_fits_no_overload_lists_them():
    with pytest.raises(wick.Error, match=r"(?s)softmax: got \(float32\[2\], .*softmax.int\("):
        wick.ones(2).softmax("last")
    with pytest.raises(wick.Error, match="fits in int64"):
        wick.ones(2) + 2**70


def test_an_overload_follows_its_schema():
    x = torch.randn(2, 3, 2, 2)
    assert_same(aten.add.Tensor(x, x.numpy(), alpha=2), x + 2 * x)
    assert_same(aten.add(x, 1), x + 1)
    assert aten.clone.default(x, memory_format="channels_last").stride() == (12, 1, 6, 3)
    with pytest.raises(wick.Error, match=r"add.*beta"):
        aten.add.Tensor(x, x, beta=2)
    assert not hasattr(aten.add, "no_such_overload")


def test_every_listed_name_can_be_looked_up():
    names = wick.ops.names()
    assert "aten.add.Tensor" in names
    assert [operator.attrgetter(name)(wick.ops).name for name in names] == sorted(names)


def test_generators_repeat_and_are_independent():
    def draw(generator=None):
        return wick.empty(8).exponential_(generator=generator).tolist()

    wick.manual_seed(3)
    generator = wick.Generator(3)
    first = draw(generator)
    assert draw(generator) != first
    assert draw() == first
    generator.manual_seed(3)
    assert draw(generator) == first


def test_stats_count_launches_and_bytes():
    tensor, before = wick.ones(1000), wick.stats()
    tensor.exp()
    after = wick.stats()
    assert after["launches"] == before["launches"] + 1
    assert after["bytes_allocated"] >= before["bytes_allocated"] + 4000
    assert after["kernels_built"] > 0


def test_the_thread_count_can_be_set():
    before = wick.get_num_threads()
    wick.set_num_threads(before + 1)
    assert wick.get_num_threads() == before + 1
    wick.set_num_threads(before)
    with pytest.raises(wick.Error):
        wick.set_num_threads(0)


def test_importing_loads_neither_torch_nor_numpy():
    run = python("-c", "import sys, wick; print({'torch', 'numpy'} & set(sys.modules))")
    assert (run.stdout, run.stderr) == ("set()\n", "")


def test_stubs_type_a_users_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(Path(wick.__file__).parents[1]))
    lines = [
        "import wick",
        "x: wick.Tensor = wick.zeros(2, 3, dtype=wick.float32).view(3, 2).softmax(-1)[1:] + 2",
        "y: wick.Tensor = wick.ops.aten.add.Tensor(x, x, alpha=2)",
        "wick.softmax(x, 'last')",
    ]
    run = python("-m", "mypy", "--strict", "--cache-dir", os.devnull, "-c", "\n".join(lines))
    faults = [line for line in run.stdout.splitlines() if ": error:" in line]
    assert [fault.split(":")[1] for fault in faults] == ["4"], run.stdout
