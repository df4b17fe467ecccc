"""The same Python statement on wick and on PyTorch gives the same."""

import copy
import pickle

import numpy as np
import pytest
import torch
from against_torch import INF, NAN, crandn, flags, randint, randn

import wick

X = randn(4, 5, 6)
SUBSCRIPTS = {
    "rows": torch.tensor([3, 0, -1]),
    "mask": flags(4, 5),
    "one": torch.tensor(2),
    "np": np,
}


def on_both(run):
    """`run` gets the names that a statement may use."""
    mine = run({"m": wick, "x": wick.from_dlpack(X.clone()), **SUBSCRIPTS})
    theirs = run({"m": torch, "x": X.clone(), **SUBSCRIPTS})
    leaves = torch.utils._pytree.tree_leaves
    got = [torch.from_dlpack(each) if wick.is_tensor(each) else each for each in leaves(mine)]
    torch.testing.assert_close(got, leaves(theirs), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "expression",
    [
        "x[0].T, x.mT, x.double().float().long().bool(), +x, x.nbytes, x.element_size()",
        "m.fft.rfft(x).imag, m.linalg.norm(x), m.special.erfcx(x), x.is_floating_point()",
        "x.norm(), x.norm(1, dim=-1), m.norm(x[0], 'nuc'), x[0, :, 1:].matrix_power(3)",
        "m.einsum('abc,abd->cd', x, x), m.tensordot(x, x, ([0, 1], [0, 1]))",
        "m.tensordot(x[0], x[1].T, 1)",
        "x.round().unique(), m.unique(x.long(), return_counts=True)",
        "x.long().unique_consecutive(True)",
        "m.meshgrid(x[0, 0], x[1, 1], indexing='xy'), m.broadcast_tensors(x, x[0])",
        "m.block_diag(x[0], x[1])",
        "m.tensor([[1, 2.5]]), m.tensor(3), m.tensor([True]), m.tensor([]), m.tensor([1j])",
        "m.tensor(np.ones(2))",
        "m.tensor([1, 2], dtype=m.bfloat16), x.new_tensor([1]), float(f'{x[0, 0, 0]:.2f}'), 9 in x",
        "x.split([1, 3]), x.permute(2, 0, 1), m.where(x > 0, x, 0), x.where(x > 0, -x)",
        "m.randint(1, (2,))",
    ],
)
def test_functions_and_members(expression):
    on_both(lambda scope: eval(expression, scope))


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_cross_entropy(reduction):
    arguments = X[0], torch.tensor([0, 5, 2, 2, 1]), X[1, 0].abs()
    options = {"ignore_index": 2, "reduction": reduction, "label_smoothing": 0.1}
    got = torch.from_dlpack(wick.cross_entropy(*arguments, **options))
    torch.testing.assert_close(got, torch.nn.functional.cross_entropy(*arguments, **options))


@pytest.mark.parametrize(
    "index",
    [
        "1, ..., None, 2:-1:2",
        "-9:10**30, one",
        "rows, :, rows",
        "1, rows",
        ":, [[0], [1]], [2, 3]",
        "mask, 1:",
        "None, mask, None, 0",
        "True, 1",
        "False",
        "[]",
        "[True, False, True, False], np.int64(1)",
    ],
)
def test_subscripts_read_and_write(index):
    def write(scope):
        exec(f"x[{index}] = x[{index}] * 2; x[{index}] += 1; y = x.clone(); y[{index}] = 7", scope)
        return scope["x"], scope["y"]

    on_both(lambda scope: eval(f"x[{index}]", scope))
    on_both(write)


@pytest.mark.parametrize(
    "tensor",
    [
        X,
        randn(30),
        randn(40, 50),
        randn(3, 20, 30) * 1e5,
        randint(-99, 99, 2000),
        randint(0, 9, 2, 26, dtype=torch.uint8),
        flags(2, 3),
        crandn(2, 5),
        torch.tensor([1.0, -20, 0, NAN, -INF]),
        torch.tensor([1e-5, 2e-5], dtype=torch.float64),
        torch.tensor(0.5, dtype=torch.bfloat16),
        torch.zeros(3),
        torch.zeros(0, dtype=torch.int64),
        torch.zeros(2, 0),
    ],
)
def test_repr(tensor):
    mine = wick.from_dlpack(tensor)
    assert repr(mine).replace("wick.", "torch.") == repr(tensor)
    assert repr(mine.to("meta")).replace("wick.", "torch.") == repr(tensor.to("meta"))


@pytest.mark.parametrize(
    "tensor", [X.permute(2, 0, 1)[1:], X.bfloat16(), crandn(3), torch.tensor(True)]
)
def test_tensors_are_pickled_copied_and_saved(tensor, tmp_path):
    mine = wick.from_dlpack(tensor)
    copies = [pickle.loads(pickle.dumps(mine)), copy.deepcopy(mine)]
    wick.save_safetensors({"t": mine}, tmp_path / "t.safetensors")
    for each in [*copies, wick.load_safetensors(tmp_path / "t.safetensors")["t"]]:
        assert not each.is_alias_of(mine)
        torch.testing.assert_close(torch.from_dlpack(each), tensor, rtol=0, atol=0)


def test_a_missing_overload_is_unsupported():
    with pytest.raises(wick.UnsupportedError, match="no overload sideways"):
        wick.ops.aten.add.sideways(X)
