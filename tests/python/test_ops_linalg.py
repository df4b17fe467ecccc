import pytest
import torch
from against_torch import (
    assert_agrees,
    assert_refused,
    assert_values_agree,
    call,
    crandn,
    each,
    randn,
    to_wick,
)

import wick

A, B = randn(2, 4, 4).double(), randn(4, 3).double()
TALL, Z = randn(2, 5, 3).double(), crandn(3, 3).cdouble()
POSITIVE = A @ A.mT + torch.eye(4)
SINGULAR = torch.tensor([[1.0, 2.0], [2.0, 4.0]])


@each(
    call("linalg_inv", A),
    call("linalg_inv", Z),
    call("linalg_solve", A, B),
    call("linalg_solve", A, B.mT, left=False),
    call("linalg_solve", A, A[:, 0]),
    call("linalg_solve_triangular", A, B, upper=True, unitriangular=True),
    call("linalg_det", A),
    call("linalg_slogdet", Z),
    call("linalg_lu", TALL),
    call("linalg_lu_factor", randn(70, 90).double()),
    call("linalg_lu_factor_ex", SINGULAR),
    call("linalg_lu_solve", *torch.linalg.lu_factor(Z), Z, adjoint=True),
    call("linalg_cholesky", POSITIVE, upper=True),
    call("cholesky_solve", B, torch.linalg.cholesky(POSITIVE)),
    call("linalg_qr", TALL, "complete"),
    call("linalg_qr", Z),
    call("ormqr", *torch.geqrf(Z), Z, False, True),
    call("linalg_matrix_exp", A * 3),
    call("linalg_matrix_power", A, -3),
    call("linalg_svdvals", TALL),
    call("linalg_eigvalsh", Z, "U"),
    call("linalg_pinv.atol_rtol_float", SINGULAR),
    call("linalg_matrix_rank.atol_rtol_float", SINGULAR),
    call("linalg_matrix_norm.str_ord", TALL, "nuc", [2, 0], True),
    call("linalg_norm", B, -1),
    call("linalg_cond", A, 1),
    call("linalg_pinv.atol_rtol_float", Z[:2]),
)
def test_factorisations(call):
    assert_agrees(call)


@each(
    call("tensordot", A, B, [1], [0]),
    call("addbmm", B, A, A[..., :3], beta=2),
    call("addr", B, B[:, 0], B[0], alpha=2),
    call("bilinear", B, B, randn(2, 3, 3).double(), randn(2).double()),
    call("linalg_cross", B, B.flip(0)),
    call("linalg_multi_dot", [B[:, 0], A[0], B, B.mT]),
    call("vdot", Z[0], Z[1]),
    call("kron", B, A),
    call("cdist", TALL, B, 1.5),
    call("cdist", TALL, B, 2, 1),
    call("pdist", B),
    call("cov", B, fweights=torch.tensor([1, 2, 3]), aweights=B[0].abs()),
    call("corrcoef", B),
    call("linalg_vecdot", Z, Z.flip(0)),
    call("cov", B.float(), aweights=B[0].abs()),
)
def test_products(call):
    assert_agrees(call)


def test_least_squares():
    assert_values_agree(call("linalg_lstsq", TALL, randn(2, 5, 2).double(), driver="gelsd"))


@each(
    call("linalg_lstsq", Z[:, :2], Z),
    call("linalg_polar", Z),
    call("linalg_matrix_sqrth", Z @ Z.mH),
)
def test_complex_spectra(call):
    assert_values_agree(call)


def results(name, *args):
    return [torch.from_dlpack(x) for x in getattr(wick.ops.aten, name)(*map(to_wick, args))]


def assert_orthonormal(columns):
    products = columns.mH @ columns
    torch.testing.assert_close(
        products, torch.eye(products.shape[-1]).to(products).expand_as(products)
    )


@pytest.mark.parametrize(
    "a", [TALL, TALL.mT.float(), Z, SINGULAR, randn(40, 30).double(), randn(3, 0)]
)
@pytest.mark.parametrize("full", [False, True])
def test_singular_vectors_give_the_matrix_back(a, full):
    u, s, vh = results("linalg_svd", a, full)
    rank = s.shape[-1]
    torch.testing.assert_close(u[..., :rank] * s[..., None, :] @ vh[..., :rank, :], a)
    assert_orthonormal(u)
    assert_orthonormal(vh.mH)


@pytest.mark.parametrize("a", [A, Z])
def test_eigenvectors_are_only_scaled(a):
    values, vectors = results("linalg_eig", a)
    torch.testing.assert_close(a.cdouble() @ vectors, vectors * values[..., None, :])
    torch.testing.assert_close(vectors.norm(dim=-2), torch.ones_like(values.real))
    values, vectors = results("linalg_eigh", a + a.mH)
    torch.testing.assert_close((a + a.mH) @ vectors, vectors * values[..., None, :])
    assert_orthonormal(vectors)


@each(
    call("linalg_inv", SINGULAR),
    call("linalg_inv", TALL),
    call("linalg_inv", A.half()),
    call("linalg_cholesky", -POSITIVE),
    call("linalg_solve", A, B.mT),
    call("linalg_svd", A / 0 * 0),
    call("linalg_lu_solve", A[0], torch.tensor([1, 9, 3, 4]).int(), B),
    call("linalg_cross", A, A),
)
def test_refused(call):
    assert_refused(call)
