"""Exported autocast regions, against eager PyTorch."""

import pytest
import torch
import torch.nn.functional as F
from against_torch import Call, call, randint, randn, to_wick
from exporting import assert_same, program
from torch import nn
from torch.utils._pytree import tree_leaves, tree_map_only

import wick

both_types = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)

MATRIX = 2 * torch.eye(4) + torch.full((4, 4), 0.25) + torch.diag(torch.arange(4.0))
OTHER, VECTOR = randn(4, 4), randn(4)
SHARES = OTHER.sigmoid()
LABELS = randint(0, 4, 4)
IMAGES = {rank: randn(1, 4, *[4] * rank) for rank in (1, 2, 3)}
KERNELS = {rank: randn(4, 4, *[1] * rank) for rank in (1, 2, 3)}


def calls(names, *args, **kwargs):
    return [Call(name, args, kwargs) for name in names.split()]


def over_images(rank):
    x, ones = IMAGES[rank], [1] * rank
    transposed = f"conv_transpose{rank}d" + (".input" if rank > 1 else "")
    yield from calls(f"conv{rank}d {transposed}", x, KERNELS[rank])
    yield call(f"conv{rank}d.padding", x, KERNELS[rank], None, ones, "same")
    yield from calls(f"reflection_pad{rank}d replication_pad{rank}d", x, 2 * ones)
    for mode in ("constant", "reflect", "replicate", "circular"):
        yield call("pad", x, 2 * ones, mode)
    if rank > 1:
        grid = randn(1, *ones, rank).tanh()
        yield from calls(f"grid_sampler grid_sampler_{rank}d", x, grid, 1, 0, False)
        yield call(f"fractional_max_pool{rank}d", x, ones, ones, torch.full((1, 4, rank), 0.5))
        places = torch.arange(4**rank).view(x.shape[2:]).expand(x.shape).contiguous()
        steps = [ones, [0] * rank] if rank == 3 else []
        yield call(f"max_unpool{rank}d", x, places, [4] * rank, *steps)


# The signs of their vectors, or the order of their values, may be others.
AMBIGUOUS = "linalg_eig linalg_eigvals linalg_eigh linalg_svd svd"

CALLS = [
    call("fake_quantize_per_tensor_affine", OTHER, 0.1, 0, -128, 127),
    *(each for rank in IMAGES for each in over_images(rank)),
    *calls(AMBIGUOUS, MATRIX),
    *calls(
        """_lu_with_info cholesky_inverse geqrf inverse linalg_cholesky linalg_cholesky_ex
        linalg_cond linalg_eigvalsh linalg_inv linalg_inv_ex linalg_matrix_sqrth linalg_qr
        linalg_svdvals pinverse prod trace linalg_polar linalg_matrix_rank.atol_rtol_float
        linalg_matrix_rank.atol_rtol_tensor fft_fft fft_fft2 fft_fftn fft_hfft fft_ifft fft_ifft2
        fft_ifftn fft_ihfft fft_irfft fft_irfft2 fft_irfftn fft_rfft fft_rfft2 fft_rfftn""",
        MATRIX,
    ),
    *calls("mm matmul linalg_matmul linear inner linalg_vecdot linalg_solve", MATRIX, OTHER),
    *calls("cdist polar triangular_solve cholesky_solve", OTHER, MATRIX),
    *calls(
        """binary_cross_entropy binary_cross_entropy_with_logits hinge_embedding_loss huber_loss
        kl_div l1_loss mse_loss smooth_l1_loss soft_margin_loss""",
        SHARES,
        SHARES.flip(0),
    ),
    *calls("cross_entropy_loss nll_loss nll_loss_nd multi_margin_loss", OTHER, LABELS),
    *calls("linalg_householder_product orgqr", SHARES, VECTOR),
    *calls("adaptive_avg_pool3d adaptive_max_pool3d avg_pool3d max_pool3d", IMAGES[3], [2, 2, 2]),
    call("conv_tbc", IMAGES[1], IMAGES[1], VECTOR),
    *calls(
        "addmm _addmm_activation margin_ranking_loss triplet_margin_loss", MATRIX, OTHER, SHARES
    ),
    *calls("addbmm baddbmm", MATRIX, IMAGES[1], IMAGES[1]),
    *calls("cat stack linalg_multi_dot", [MATRIX, OTHER]),
    *calls("quantile nanquantile linalg_matrix_rank.tol_tensor", MATRIX, torch.tensor(0.5)),
    *calls("quantile.scalar nanquantile.scalar linalg_matrix_rank", MATRIX, 0.5),
    *calls("stft stft.center", OTHER, 4, 2, return_complex=True),
    *(call("linalg_matrix_power", MATRIX, n) for n in (-2, -1, 0, 1, 3)),
    call("matrix_power", MATRIX, 2),
    call("linalg_tensorsolve", MATRIX, VECTOR),
    call("linalg_tensorinv", MATRIX, 1),
    call("linalg_cond.p_str", MATRIX, "fro"),
    call("lu_solve", OTHER, MATRIX, torch.arange(1, 5, dtype=torch.int32)),
    call("ormqr", SHARES, VECTOR, OTHER),
    call("bmm", IMAGES[1], IMAGES[1]),
    call("prelu", OTHER, VECTOR),
    call("prod.dim_int", OTHER, 1),
    call("view_as_complex", randn(4, 2)),
    call("index_copy", MATRIX, 0, torch.tensor([3, 1, 0, 2]), OTHER),
    call("nll_loss2d", IMAGES[2], randint(0, 4, 1, 4, 4)),
    call("multilabel_margin_loss", OTHER, torch.tensor([[1, -1, 0, 0]] * 4)),
    call("poisson_nll_loss", OTHER, SHARES, True, False, 1e-8, 1),
    call("cosine_embedding_loss", MATRIX, OTHER, torch.tensor([1, -1, 1, -1])),
    call("scaled_dot_product_attention", *[IMAGES[2]] * 3),
    call(
        "_native_multi_head_attention",
        *(*[IMAGES[1]] * 3, 4, 2, randn(12, 4) / 2, randn(12), OTHER, VECTOR),
    ),
    call("tensordot", MATRIX, OTHER, [0], [1]),
    call("einsum", "ij,kj->ik", [MATRIX, OTHER]),
    call("einsum", "ij,ij->ij", [MATRIX, OTHER]),
    call("affine_grid_generator", randn(1, 2, 3), [1, 1, 3, 3], True),
    call("outer", VECTOR, VECTOR),
]

# Export cannot trace these, whose sizes depend on data.
UNEXPORTABLE = {"ctc_loss.IntList", "ctc_loss.Tensor", "linalg_lstsq"}


def in_region(dtype, function, **members):
    def forward(self, *args):
        with torch.autocast("cpu", dtype):
            return function(self, *args)

    return program(forward, **members)


def assert_near(got, want, dtype):
    """Within a few roundings of the half type."""
    got = tree_map_only(wick.Tensor, torch.from_dlpack, got)
    for mine, theirs in zip(tree_leaves(got), tree_leaves(want), strict=True):
        size = theirs.abs().max().item() if theirs.numel() else 0
        assert_same(mine, theirs, rtol=0, atol=3 * torch.finfo(dtype).eps * size)


def test_each_operator_that_pytorch_registers_has_a_call():
    known = {name.removeprefix("aten.").removesuffix(".default") for name in wick.ops.names()}
    registered = {
        name.removeprefix("aten::")
        for name in torch._C._dispatch_get_registrations_for_dispatch_key("AutocastCPU")
    }
    assert len(registered & known) > 100
    assert (registered & known) - {each.name for each in CALLS} == UNEXPORTABLE


@pytest.mark.parametrize(
    ("dtype", "given"),
    [(torch.bfloat16, torch.float32), (torch.bfloat16,) * 2, (torch.float16,) * 2],
    ids=str,
)
def test_operators_are_cast_as_in_eager_pytorch(load, dtype, given):
    def convert(x):
        return x.to(given) if torch.is_tensor(x) and x.is_floating_point() else x

    def function(_, unused):
        return [each.make(torch.ops.aten, convert)[0] for each in CALLS]

    net, x = in_region(dtype, function), randn(1)
    for each, got, want in zip(CALLS, load(net, x)(x), net(x), strict=True):
        assert [y.dtype for y in got] == [to_wick(y.dtype) for y in want], each.name
        if each.name not in AMBIGUOUS.split():
            try:
                assert_near(got, want, dtype)
            except AssertionError as error:
                raise AssertionError(each.name) from error


@both_types
def test_casts_that_export_does_not_see(load, dtype):
    """It records float32 for these results, and asserts that before it converts them."""

    def function(_, x, theta):
        inverse, grid = torch.linalg.pinv(x), F.affine_grid(theta, [1, 1, 3, 3], False)
        mixed = x.index_copy(0, torch.tensor([1]), inverse[:1])
        return inverse, inverse * 2, (-inverse).float(), inverse[0, :1].prod(), grid, mixed

    net, args = in_region(dtype, function), (MATRIX, randn(1, 2, 3))
    assert_near(load(net, *args)(*args), net(*args), dtype)


RECURRENT = {
    "gru": lambda: nn.GRU(4, 6, 2, bidirectional=True),
    "rnn_tanh": lambda: nn.RNN(4, 6, 2),
    "rnn_relu": lambda: nn.RNN(4, 6, nonlinearity="relu"),
    "lstm_with_projection": lambda: nn.LSTM(4, 6, 2, proj_size=3),
    "gru_cell": lambda: nn.GRUCell(4, 6),
    "lstm_cell": lambda: nn.LSTMCell(4, 6),
    "rnn_cell": lambda: nn.RNNCell(4, 6),
}


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@both_types
@pytest.mark.parametrize("name", RECURRENT)
def test_recurrent_layers(load, name, dtype):
    """A float32 input brings a float32 state, and a narrow one a narrow state."""

    def function(self, x):
        return self.layer(x), self.layer(self.linear(x))

    net = in_region(dtype, function, layer=RECURRENT[name](), linear=nn.Linear(4, 4))
    x = randn(2, 4) if name.endswith("cell") else randn(3, 2, 4)
    assert_near(load(net, x)(x), net(x), dtype)


@pytest.mark.skipif(
    not torch.ops.mkldnn._is_mkldnn_bf16_supported(), reason="PyTorch cannot run it on this CPU"
)
def test_an_lstm_narrows_its_state_too(load):
    def function(self, x):
        y, state = self.layer(x)
        return y, (-y).float(), state

    net, x = in_region(torch.bfloat16, function, layer=nn.LSTM(4, 6, 2)), randn(3, 2, 4)
    assert_near(load(net, x)(x), net(x), torch.bfloat16)


def test_nested_regions_and_float64(load):
    def function(_, x):
        with torch.autocast("cpu", enabled=False):
            off = torch.linalg.pinv(x), x.bfloat16().prod()
        with torch.autocast("cpu", torch.float16):
            inner = torch.linalg.pinv(x), x @ x
        return off, inner, torch.linalg.pinv(x), torch.linalg.pinv(x.double())

    net = in_region(torch.bfloat16, function)
    assert_near(load(net, MATRIX)(MATRIX), net(MATRIX), torch.bfloat16)
