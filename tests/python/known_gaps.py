"""The OpInfo entries on which wick and PyTorch part. One that starts to agree fails its test."""

from dataclasses import dataclass


@dataclass
class Gap:
    """Names are separated by spaces. With no `checks` or `dtypes`, the gap is in all of them."""

    reason: str
    entries: str
    checks: str = ""
    dtypes: str = ""


GAPS = [
    # Refused with UnsupportedError.
    Gap("sparse tensors", "sparse.sampled_addmm sparse.mm.reduce to_sparse"),
    Gap("complex32", "chalf"),
    Gap("complex32", "complex polar view_as_complex", dtypes="float16"),
    Gap("no LDL factorisation", "linalg.ldl_factor linalg.ldl_factor_ex linalg.ldl_solve"),
    Gap("no hashing", "hash_tensor"),
    Gap("no complex logcumsumexp", "logcumsumexp", dtypes="complex64"),
    Gap(
        "these call operators that torch.nn defines in Python, outside ATen",
        "nn.functional.linear_cross_entropy.chunked"
        " nn.functional.linear_cross_entropy.chunked_none",
        checks="values strided meta gradients",
    ),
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
    Gap("no _ctc_loss_backward", "nn.functional.ctc_loss", checks="backward"),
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
        "nn.functional.grid_sample special.hermite_polynomial_h special.hermite_polynomial_he",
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


def reason_for(entry, check, dtype):
    for gap in GAPS:
        scopes = (gap.entries, entry), (gap.checks, check), (gap.dtypes, dtype)
        if all(not names or name in names.split() for names, name in scopes):
            return gap.reason
    return None
