"""Factorisations at the sizes where they go by blocks, and of matrices that strain them."""

import pytest
import scipy.linalg
import torch
from against_torch import INF, NAN, assert_agrees, call, crandn, each, randn, to_wick

import wick

DTYPES = [torch.float32, torch.float64, torch.complex64, torch.complex128]
SIDES = [1, 2, 7, 12, 17, 33, 64, 97, 200]
SHAPES = [(1, 9), (9, 1), (13, 20), (50, 37), (40, 131), (300, 70), (129, 129)]

each_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)


def random(dtype, *sizes):
    return (crandn if dtype.is_complex else randn)(*sizes).to(dtype)


def on_wick(name, *args, **kwargs):
    results = getattr(wick.ops.aten, name)(*map(to_wick, args), **kwargs)
    if isinstance(results, wick.Tensor):
        return torch.from_dlpack(results)
    return [torch.from_dlpack(x) for x in results]


def wide(x):
    return x.to(torch.promote_types(x.dtype, torch.float64))


def assert_near(got, wanted, like, scale=None):
    """Within a few roundings of `like`'s dtype, for the root of its size, beside the largest."""
    assert got.shape == wanted.shape
    scale = wanted.abs().max() if scale is None else scale
    allowed = 8 * torch.finfo(like.dtype).eps * max(like.shape) ** 0.5 * scale
    assert (wide(got) - wide(wanted)).abs().max() <= allowed


def assert_orthonormal(q, like):
    assert_near(wide(q).mH @ wide(q), torch.eye(q.shape[-1]), like)


def assert_solves(a, x, b):
    assert_near(wide(a) @ wide(x), b, a, (a.abs() @ x.abs()).max())


@each_dtype
@pytest.mark.parametrize("side", SIDES)
def test_solutions(side, dtype):
    a = random(dtype, side, side)
    assert_solves(a, on_wick("linalg_inv", a), torch.eye(side))
    for columns in (1, 3, 70):
        b = random(dtype, side, columns)
        assert_solves(a, on_wick("linalg_solve", a, b), b)
        heavy = a + side * torch.eye(side)
        for upper, triangle in [(True, heavy.triu()), (False, heavy.tril())]:
            assert_solves(triangle, on_wick("linalg_solve_triangular", heavy, b, upper=upper), b)


@each_dtype
@pytest.mark.parametrize("side", SIDES)
def test_cholesky_reads_one_triangle(side, dtype):
    a = random(dtype, side, side)
    a = a @ a.mH + side * torch.eye(side)
    spoiled = a.masked_fill(torch.ones(side, side).triu(1) > 0, NAN)
    assert_near(on_wick("linalg_cholesky", spoiled), torch.linalg.cholesky(wide(a)), a)
    a[side // 2, side // 2] = -1
    assert on_wick("linalg_cholesky_ex", a)[1] == torch.linalg.cholesky_ex(a).info


@each_dtype
@pytest.mark.parametrize("shape", SHAPES)
def test_lu(shape, dtype):
    a = random(dtype, *shape)
    p, lower, upper = map(wide, on_wick("linalg_lu", a))
    assert_near(p @ lower @ upper, a, a, upper.abs().max())
    assert torch.equal(on_wick("linalg_lu_factor", wide(a))[1], torch.linalg.lu_factor(wide(a))[1])
    a[:, min(shape) // 2] = 0
    assert on_wick("linalg_lu_factor_ex", a)[2] == torch.linalg.lu_factor_ex(a).info


@each_dtype
@pytest.mark.parametrize("shape", SHAPES)
def test_qr(shape, dtype):
    a = random(dtype, *shape)
    for mode in ("reduced", "complete"):
        q, r = on_wick("linalg_qr", a, mode)
        assert_near(wide(q) @ wide(r), a, a)
        assert_orthonormal(q, a)
    # LAPACK's own. On Intel's processors, PyTorch may leave the last of a diagonal complex.
    reflectors, _ = scipy.linalg.qr(wide(a).numpy(), mode="raw")
    torch.testing.assert_close(
        tuple(on_wick("geqrf", wide(a))), tuple(map(torch.from_numpy, reflectors))
    )
    for adjoint in (False, True):
        assert_agrees(call("ormqr", *torch.geqrf(wide(a)), wide(q), True, adjoint))


def assert_singular_factors(a):
    for full in (False, True):
        u, s, vh = on_wick("linalg_svd", a, full)
        assert_near(s, torch.linalg.svdvals(wide(a)), a)
        assert_near(wide(u[:, : len(s)]) * s @ wide(vh[: len(s)]), a, a, s[0])
        assert_orthonormal(u, a)
        assert_orthonormal(vh.mH, a)
    assert torch.equal(on_wick("linalg_svdvals", a), s)


def assert_eigenvectors(a):
    values, vectors = on_wick("linalg_eigh", a.tril())
    a = a.tril() + a.tril(-1).mH - a.diag().diag() + a.real.diag().diag()
    assert_near(values, torch.linalg.eigvalsh(wide(a)), a)
    assert_near(wide(vectors) * values @ wide(vectors).mH, a, a, values.abs().max())
    assert_orthonormal(vectors, a)
    assert torch.equal(on_wick("linalg_eigvalsh", a), values)


@each_dtype
@pytest.mark.parametrize("shape", SHAPES + [(side, side) for side in SIDES])
def test_spectra(shape, dtype):
    a = random(dtype, *shape)
    assert_singular_factors(a)
    assert_eigenvectors(a[: min(shape), : min(shape)])


def graded(a):
    return torch.logspace(0, -30, len(a), dtype=a.real.dtype)


STRAINS = {
    "zeros": torch.zeros_like,
    "ones": torch.ones_like,
    "identity": lambda a: torch.eye(len(a)).to(a),
    "shift": lambda a: torch.eye(len(a)).roll(1, 1).triu().to(a),
    "pairs": lambda a: torch.eye(len(a)).flip(0).to(a),
    "low rank": lambda a: a[:, :3] @ a[:, :3].mH,
    "gaps in a band": lambda a: (
        a.triu().tril(1) * (torch.arange(len(a)) % 3 > 0).diag().logical_not()
    ),
    "falling": lambda a: a * graded(a) * graded(a)[:, None],
    "rising": lambda a: (a * graded(a) * graded(a)[:, None]).flip(0, 1),
    "rising band": lambda a: (a * graded(a)).triu(-1).tril(1).flip(0, 1),
    "clustered": lambda a: torch.eye(len(a)) + a * torch.finfo(a.dtype).eps,
    "huge": lambda a: a * (torch.finfo(a.dtype).max / 1e3),
    "tiny": lambda a: a * (torch.finfo(a.dtype).tiny * 1e3),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize("strain", STRAINS)
def test_strained_matrices(strain, dtype):
    for side in (5, 70):
        a = STRAINS[strain](random(dtype, side, side))
        assert_singular_factors(a)
        assert_eigenvectors(a)
        q, r = on_wick("linalg_qr", a)
        assert_near(wide(q) @ wide(r), a, a, a.abs().max() * side**0.5)
        assert_orthonormal(q, a)


@pytest.mark.parametrize("value", [NAN, INF])
@pytest.mark.parametrize("side", [3, 50])
def test_what_is_not_finite_spoils_only_its_own_matrix(side, value):
    a = randn(2, side, side)
    a[1, 1, 0] = value
    for result in (on_wick("linalg_eigvalsh", a), on_wick("linalg_qr", a)[1]):
        assert result[0].isfinite().all()
        assert not result[1].isfinite().all()


@each(
    *(
        call(name, randn(*sizes))
        for name in ("linalg_inv", "linalg_cholesky", "linalg_eigh", "linalg_matrix_exp")
        for sizes in [(0, 0), (0, 3, 3)]
    ),
    *(
        call(name, randn(*sizes))
        for name in ("linalg_qr", "linalg_lu", "linalg_svdvals")
        for sizes in [(0, 40), (40, 0)]
    ),
    call("linalg_solve", randn(40, 40), randn(40, 0)),
)
def test_empty(call):
    assert_agrees(call)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
def test_exponential(dtype):
    assert_agrees(call("linalg_matrix_exp", random(dtype, 45, 45) / 4))


def test_results_do_not_depend_on_the_threads():
    a = randn(300, 300)
    positive = a @ a.mT + torch.eye(300)

    def everything():
        names = ["linalg_qr", "linalg_svd", "linalg_eigh", "linalg_inv_ex", "linalg_cholesky_ex"]
        results = [x for name in names for x in on_wick(name, positive)]
        return [*results, on_wick("fft_fft2", a), on_wick("fft_rfft", a.flatten())]

    before = wick.get_num_threads()
    try:
        wick.set_num_threads(1)
        alone = everything()
        wick.set_num_threads(3)
        shared = everything()
    finally:
        wick.set_num_threads(before)
    assert all(map(torch.equal, alone, shared))
