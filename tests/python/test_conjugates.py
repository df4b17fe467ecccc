"""A conjugate is a view, as in PyTorch: writes pass through it both ways."""

import pickle

import numpy as np
import pytest
import torch
from against_torch import crandn
from exporting import assert_same, both_forms, export, program

import wick


def through_the_view(z):
    z.conj().add_(1 + 2j)
    z.mH[0].mul_(2j)
    return z + 0


def to_the_base(z):
    conjugate, adjoint = z.conj(), z.mH
    z.mul_(3j)
    return conjugate + 0, adjoint @ z


def through_the_parts(z):
    imaginary = z.conj().imag
    imaginary[1].add_(5)
    z.conj().real.sub_(imaginary)
    return imaginary * 2, z.conj().conj()[0] + 0


def to_itself(z):
    z.add_(z.conj() * 1j)
    z.copy_(z.conj())
    return (z + 0,)


def not_through_copies(z):
    z.conj().resolve_conj().add_(1)
    z.conj().imag.resolve_neg().add_(1)
    z.conj_physical().add_(1)
    z.conj().clone().add_(1)
    return z.conj(), z.conj().imag, z.mH.contiguous()


each_write = pytest.mark.parametrize(
    "write", [through_the_view, to_the_base, through_the_parts, to_itself, not_through_copies]
)


def assert_writes_agree(run, write, convert=wick.from_dlpack, conjugates=True):
    for lazy in (lambda z: z, lambda z: z.conj())[: 1 + conjugates]:
        theirs = crandn(3, 4)
        mine = theirs.clone()
        assert_same(run(lazy(convert(mine))), write(lazy(theirs)))
        assert_same(mine, theirs)


@each_write
def test_eagerly(write):
    assert_writes_agree(write, write)


@each_write
def test_compiled(write):
    assert_writes_agree(wick.compile(write), write)


@each_write
@both_forms
def test_exported(write, decompose, tmp_path):
    module = program(lambda self, z: write(z))
    # PyTorch cannot decompose a program that has guards on an example's base.
    example = crandn(3, 4).clone() if decompose else crandn(3, 4)
    model = wick.load(export(tmp_path / "model.pt2", module, example, decompose=decompose))
    # Whether `resolve_conj` copies is settled by the example, as it is for `contiguous`.
    conjugates = write is not not_through_copies
    assert_writes_agree(model, write, conjugates=conjugates)
    assert_writes_agree(model, write, lambda z: z, conjugates)


def test_a_model_takes_a_tensor_and_its_conjugate(tmp_path):
    module = program(lambda self, a, b: a.mul_(2j) + b)
    model = wick.load(export(tmp_path / "model.pt2", module, crandn(5), crandn(5)))
    theirs = crandn(5)
    mine = wick.from_dlpack(theirs.clone())
    assert_same(model(mine, mine.conj()), module(theirs, theirs.conj()))


@each_write
def test_under_torch_compile(write):
    torch._dynamo.reset()
    compiled = torch.compile(write, backend="wick", options={"strict": True})
    assert_writes_agree(compiled, write, convert=lambda z: z)


def test_torch_compile_returns_a_tensor_beside_its_conjugate():
    def function(z):
        y = z * 2j
        return y.conj(), y, y.mH[1], y.conj().imag

    z = crandn(3, 4)
    assert_same(torch.compile(function, backend="wick", options={"strict": True})(z), function(z))


def test_what_reads_memory_sees_the_conjugated_values(tmp_path):
    z = crandn(3, 4)
    mine, theirs = wick.from_dlpack(z).mH, z.mH.resolve_conj()
    assert mine.is_conj()
    assert mine.imag.is_neg()
    assert mine.tolist() == theirs.tolist()
    assert mine[1, 2].item() == theirs[1, 2].item()
    assert repr(mine.imag) == repr(wick.from_dlpack(theirs.imag))
    np.testing.assert_array_equal(mine.numpy(), theirs.numpy())
    assert_same(pickle.loads(pickle.dumps(mine)), theirs)
    assert_same(wick.view_as_real(mine), torch.view_as_real(theirs))
    assert_same(mine.imag.view(wick.int32), theirs.imag.view(torch.int32))
    wick.save_safetensors({"z": mine}, tmp_path / "z.safetensors")
    assert_same(wick.load_safetensors(tmp_path / "z.safetensors")["z"], theirs)
