"""The OpInfo entries that are not held to PyTorch's result within PyTorch's own tolerance."""

from dataclasses import dataclass


@dataclass
class Gap:
    """Names are separated by spaces. With no `checks` or `dtypes`, the gap is in all of them."""

    reason: str
    entries: str
    checks: str = ""
    dtypes: str = ""


@dataclass
class Rounding(Gap):
    """A wider tolerance. Its size is about three times what the samples need."""

    rtol: float = 0
    atol: float = 0


# wick and PyTorch part on these. One that starts to agree fails its test.
GAPS = [
    # Refused with UnsupportedError.
    Gap("sparse tensors", "sparse.sampled_addmm sparse.mm.reduce to_sparse"),
    Gap("complex32", "chalf"),
    Gap("complex32", "complex polar view_as_complex", dtypes="float16"),
    Gap("no complex logcumsumexp", "logcumsumexp", dtypes="complex64"),
    Gap(
        "no out form for a list of results, or for an operator that also writes to its arguments",
        "split_with_sizes_copy unbind_copy _native_batch_norm_legit",
        checks="out",
    ),
    Gap(
        "no gradient",
        "linalg.eigvals linalg.householder_product ormqr",
        checks="gradients",
    ),
    Gap(
        "no gradient unless the triangles are square",
        "lu linalg.lu linalg.lu_factor linalg.lu_factor_ex linalg.qr",
        checks="gradients",
    ),
    Gap("a trace cannot take a number of results from data", "tensor_split", checks="gradients"),
    # Another result.
    Gap("PyTorch sums float32 weights in float32, and wick in float64", "cov", checks="gradients"),
    Gap("for an empty batch, PyTorch's result lacks that dimension", "cdist", checks="backward"),
    Gap("eigenvectors have other signs", "linalg.matrix_sqrth linalg.polar", checks="backward"),
    Gap(
        "the signs of vectors, or the choice among ties, are others; test_grad.py has the former",
        "svd linalg.svd svd_lowrank pca_lowrank linalg.eigh linalg.norm.subgradients_at_zero"
        " masked.median",
        checks="gradients",
    ),
    Gap(
        "autograd's is not the gradient of the function as it is computed",
        "nn.functional.ctc_loss cholesky_solve cholesky_inverse as_strided_scatter",
        checks="gradients",
    ),
    Gap(
        "autograd gives zeros to an input whose gradient the call was told not to compute",
        "nn.functional.linear_cross_entropy.chunked",
        checks="gradients",
    ),
    Gap(
        "PyTorch builds on the rounded scores of the states, which wick computes again",
        "nn.functional.ctc_loss",
        checks="backward",
    ),
    Gap("eigenvalues come in another order", "linalg.eig", checks="values strided out"),
    Gap(
        "eigenvalues come in another order",
        "linalg.eigvals",
        checks="values strided out",
        dtypes="float32 complex64",
    ),
    Gap(
        "wick agrees with SciPy to 2e-16, and PyTorch to 1e-6",
        "special.bessel_j0 special.bessel_y1",
        dtypes="float64",
    ),
    Gap(
        "over one dimension, PyTorch does not write to `out`", "fft.ihfft2 fft.ihfftn", checks="out"
    ),
    Gap(
        "where large terms cancel, the two round differently, beyond the tolerance",
        "nn.functional.grid_sample",
        checks="extremes",
    ),
    # Accepted where PyTorch refuses.
    Gap("wick has no limit of 64 dimensions", "amax amin aminmax", checks="errors"),
    Gap("PyTorch refuses for values, which meta lacks", "cov masked_fill", checks="errors"),
    Gap(
        "an out that is resized is checked for overlap only as it is afterwards",
        "cat index_select",
        checks="errors",
    ),
]

# On these PyTorch's own result is about as far from the exact one as wick's.
ROUNDINGS = [
    Rounding(
        "sums of some hundreds cancel, and run in another order",
        "nn.functional.conv_transpose3d stft",
        dtypes="float32",
        atol=3e-4,
    ),
    Rounding(
        "sums of some hundreds cancel, and run in another order",
        "nn.functional.conv_transpose3d",
        dtypes="complex64",
        atol=1e-3,
    ),
    Rounding(
        "sums of some hundreds cancel, and run in another order",
        "nn.functional.conv2d",
        dtypes="complex64",
        atol=4e-5,
    ),
    Rounding(
        "scores of some hundreds round in another order, before their exponential",
        "torch.ops.aten._scaled_dot_product_flash_attention_for_cpu"
        " nn.functional.scaled_dot_product_attention",
        dtypes="float32",
        atol=3e-4,
    ),
    Rounding(
        "the slopes of the cubic's taps cancel, and are added in another order",
        "nn.functional.grid_sample grid_sampler_2d",
        checks="backward",
        atol=2e-4,
    ),
    Rounding(
        "both round the ends first, and PyTorch the step too, which shows near zero",
        "linspace.tensor_overload",
        dtypes="bfloat16",
        atol=1e-3,
    ),
    Rounding(
        "by way of a matrix product, a small distance is a difference of large squares",
        "cdist",
        dtypes="float32",
        atol=6e-5,
    ),
]

# One that starts to have something fails its test.
NOTHING_TO_COMPARE = [
    Gap("it takes sizes, and no tensor", "broadcast_shapes"),
    Gap(
        "PyTorch returns a real tensor as it is, with no call",
        "conj",
        dtypes="float64 float32 float16 bfloat16 int64 bool",
    ),
    Gap(
        "PyTorch returns the samples as they are, with no call",
        "contiguous",
        checks="values meta backward gradients",
    ),
    Gap(
        "the gradient passes through with no call",
        "clone positive conj_physical resolve_conj resolve_neg alias_copy frac real float"
        " nn.functional.feature_alpha_dropout.without_train",
        checks="backward",
    ),
    Gap("each call draws random numbers", "normal normal.number_mean", checks="gradients"),
    Gap("its float64 result cannot be stored in float32", "float_power", checks="in_place"),
    Gap(
        "there is no sample to refuse, or PyTorch refuses each before it makes an ATen call",
        """T __radd__ __rdiv__ __rmod__ __rmul__ __rpow__ __rsub__ add atan2 clamp_max clamp_min
        copysign div.floor_rounding div.no_rounding_mode div.trunc_rounding eq float_power
        floor_divide fmax fmin fmod ge gt heaviside hypot igamma igammac ldexp le logaddexp
        logical_and logical_or logical_xor lt maximum median minimum mul ne nextafter
        nn.functional.hardtanh nn.functional.hinge_embedding_loss nn.functional.linear_cross_entropy
        nn.functional.linear_cross_entropy.chunked nn.functional.linear_cross_entropy.chunked_none
        nn.functional.margin_ranking_loss polar pow remainder rsub signal.windows.bartlett
        signal.windows.blackman signal.windows.cosine signal.windows.exponential
        signal.windows.gaussian signal.windows.general_cosine signal.windows.general_hamming
        signal.windows.hamming signal.windows.hann signal.windows.kaiser signal.windows.nuttall
        special.chebyshev_polynomial_t special.chebyshev_polynomial_u special.chebyshev_polynomial_v
        special.chebyshev_polynomial_w special.hermite_polynomial_h special.hermite_polynomial_he
        special.laguerre_polynomial_l special.legendre_polynomial_p
        special.shifted_chebyshev_polynomial_t special.shifted_chebyshev_polynomial_u
        special.shifted_chebyshev_polynomial_v special.shifted_chebyshev_polynomial_w
        special.xlog1py special.zeta sub true_divide where xlogy""",
        checks="errors",
    ),
]

UNRUNNABLE = [
    Gap(
        "PyTorch itself refuses the strided samples",
        "sparse.mm.reduce sparse.sampled_addmm view_as_complex",
        checks="strided",
    ),
    Gap(
        "PyTorch itself fails with the out tensors",
        "_batch_norm_with_update equal histogramdd nonzero",
        checks="out",
    ),
]


def find(gaps, entry, check, dtype):
    for gap in gaps:
        scopes = (gap.entries, entry), (gap.checks, check), (gap.dtypes, dtype)
        if all(not names or name in names.split() for names, name in scopes):
            return gap
    return None
