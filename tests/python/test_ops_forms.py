"""The forms that the registry derives: in place, with `out`, and under other names."""

import pytest
import torch
from against_torch import assert_agrees, assert_refused, call, each, randint, randn, to_wick

import wick

X = randn(3, 4)


def positions(*sizes):
    return torch.zeros(sizes, dtype=torch.int64)


@each(
    call("add.out", X, X[0], alpha=2, out=randn(4, 3).mT),
    call("exp.out", X, out=X.double()),
    call("greater.Scalar_out", X, 0, out=X),
    call("sum.IntList_out", X > 0, [1], out=randn(3)),
    call("max.dim_max", X, 1, max=randn(3), max_values=positions(3)),
    call("cat.out", [X, X], out=randn(6, 4).double()),
    call("arange.start_out", 2, 8, out=randn(6)),
    call("mm.out", X, X.mT, out=randn(0)),
    call("topk.values", X, 2, values=randn(0), indices=positions(0)),
    call("absolute_", X),
    call("unsqueeze_", X, 1),
    call("transpose_", X, 0, 1),
)
def test_forms(call):
    assert_agrees(call)


@each(
    call("exp.out", X, out=positions(3, 4)),
    call("floor.out", X, out=X.double()),
    call("mm.out", X, X.mT, out=randn(3, 3).double()),
    call("add.out", X, X, out=randn(4).expand(3, 4)),
)
def test_refused(call):
    assert_refused(call)


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_writing_over_an_input(device):
    x, index = to_wick(randn(6), device), to_wick(randint(0, 6, 6), device)
    wick.add(x, x, out=x)
    x[::2].add_(x[1::2])
    for write in (
        lambda: x[1:].add_(x[:-1]),
        lambda: x[1:].copy_(x[:-1]),
        lambda: wick.neg(x[1:], out=x[:-1]),
        lambda: wick.gather(x, 0, index, out=x),
    ):
        with pytest.raises(wick.Error, match=r"overlaps|shares memory"):
            write()


def test_a_method_that_changes_sizes_changes_only_its_own_tensor():
    x = to_wick(X)
    other = x.detach()
    x.t_()
    assert (x.shape, other.shape) == ((4, 3), (3, 4))


def test_parameters_are_named_as_in_aten():
    for qualified in wick.ops.names():
        space, name, overload = qualified.split(".")
        theirs = getattr(getattr(torch.ops.aten, name, None), overload, None)
        if space == "aten" and theirs is not None:
            mine = getattr(getattr(wick.ops.aten, name), overload)
            wanted = [argument.name for argument in theirs._schema.arguments]
            assert [parameter.name for parameter in mine._parameters] == wanted, qualified


def test_a_missing_operator_is_unsupported():
    assert not hasattr(wick.ops.aten, "to_sparse")
    with pytest.raises(wick.UnsupportedError, match="to_sparse"):
        wick.ops.aten.to_sparse(to_wick(X))


def test_several_outs_come_as_a_tuple():
    values, indices = to_wick(randn(0)), to_wick(positions(0))
    wick.max(to_wick(X), 1, out=(values, indices))
    torch.testing.assert_close(
        (torch.from_dlpack(values), torch.from_dlpack(indices)), tuple(X.max(1))
    )
