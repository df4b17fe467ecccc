"""PyTorch's operator test database, OpInfo. `make conformance` runs all of it."""

import contextlib

import pytest
import torch
from gradients import Calls, compare_gradients, needs_gradient
from known_gaps import GAPS, reason_for
from replay import Disagreement, Replay
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

pytestmark = pytest.mark.filterwarnings("ignore")


def apply(function, sample):
    return function(sample.input, *sample.args, **sample.kwargs)


def replay(function, samples, dtype, device="cpu"):
    """Returns the number of calls that were compared."""
    mode = Replay(dtype, device)
    for sample in list(samples):
        # In inference mode, composite operators arrive whole.
        with torch.inference_mode(), mode:
            apply(function, sample)
    return mode.calls


def values(entry, dtype):
    return replay(entry.op, entry.sample_inputs("cpu", dtype), dtype)


def two_samples(entry, dtype):
    samples = list(entry.sample_inputs("cpu", dtype))
    return replay(entry.op, [samples[len(samples) // 2], samples[-1]], dtype)


def strided(entry, dtype):
    samples = (sample.noncontiguous() for sample in entry.sample_inputs("cpu", dtype))
    return replay(entry.op, samples, dtype)


def extremes(entry, dtype):
    samples = entry.reference_inputs("cpu", dtype) if entry.reference_inputs_func else []
    return replay(entry.op, samples, dtype)


def in_place(entry, dtype):
    def fits(sample):
        result = apply(entry.op, sample)
        return torch.is_tensor(result) and result.dtype == dtype and not sample.broadcasts_input

    samples = entry.sample_inputs("cpu", dtype) if entry.inplace_variant else []
    return replay(entry.inplace_variant, filter(fits, samples), dtype)


def out(entry, dtype):
    samples = list(entry.sample_inputs("cpu", dtype)) if entry.supports_out else []
    for sample in samples:
        results = tree_map_only(torch.Tensor, torch.zeros_like, apply(entry.op, sample))
        sample.kwargs = {**sample.kwargs, "out": results}
    return replay(entry.op, samples, dtype)


def meta(entry, dtype):
    return replay(entry.op, entry.sample_inputs("cpu", dtype), dtype, "meta")


def errors(entry, dtype):
    refusals = 0
    for device in ("cpu", "meta") if entry.error_inputs_func else ():
        for sample in [case.sample_input for case in entry.error_inputs("cpu")]:
            leaves = tree_leaves((sample.input, sample.args, sample.kwargs))
            if not any(torch.is_tensor(leaf) and leaf.is_meta for leaf in leaves):
                mode = Replay(dtype, device)
                with contextlib.suppress(Exception), torch.inference_mode(), mode:
                    apply(entry.op, sample)
                refusals += mode.refusals
    return refusals


def differentiable_samples(entry, dtype):
    supported = entry.supports_autograd and dtype in entry.supported_backward_dtypes("cpu")
    return list(entry.sample_inputs("cpu", dtype, requires_grad=True)) if supported else []


def backward(entry, dtype):
    """The calls that autograd makes."""
    mode = Replay(dtype)
    for sample in differentiable_samples(entry, dtype):
        results = [x for x in tree_leaves(apply(entry.op, sample)) if needs_gradient(x)]
        inputs = filter(needs_gradient, tree_leaves((sample.input, sample.args, sample.kwargs)))
        gradients = [torch.randn_like(x) for x in results]
        if results:
            with mode:
                torch.autograd.grad(results, list(inputs), gradients, allow_unused=True)
    return mode.calls


def gradients(entry, dtype, choose=list):
    """`wick.vjp` of each call that the entry makes, against autograd."""
    compared = 0
    for sample in choose(differentiable_samples(entry, dtype)):
        with torch.inference_mode(), Calls() as calls:
            apply(entry.op, sample)
        compared += sum(map(compare_gradients, calls.differentiable))
    return compared


def one_gradient(entry, dtype):
    return gradients(entry, dtype, lambda samples: samples[len(samples) // 2 :][:1])


FORMS = [values, strided, extremes, in_place, out, meta, errors, backward]
OTHER_DTYPES = ["float64", "float16", "bfloat16", "int64", "bool", "complex64"]
SWEEPS = [(form, "float32") for form in FORMS] + [(values, dtype) for dtype in OTHER_DTYPES]
SWEEPS.append((gradients, "float64"))


# PyTorch itself fails on these.
UNRUNNABLE = {
    strided: {"sparse.mm.reduce", "sparse.sampled_addmm", "view_as_complex"},
    out: {"_batch_norm_with_update", "equal", "histogramdd", "nonzero"},
}


def case(entry, check, dtype):
    reason = reason_for(entry.full_name, check.__name__, dtype)
    marks = [pytest.mark.xfail(reason=reason, raises=Disagreement, strict=True)] if reason else []
    name = f"{check.__name__}-{dtype}-{entry.full_name}"
    return pytest.param(entry, check, getattr(torch, dtype), marks=marks, id=name)


def supports(entry, dtype):
    return entry.supports_dtype(getattr(torch, dtype), "cpu")


def quick_case(entry):
    """A known gap gets all its samples, so that it is seen to be one still."""
    dtype = next(dtype for dtype in ["float32", *OTHER_DTYPES] if supports(entry, dtype))
    is_gap = reason_for(entry.full_name, "values", dtype)
    return case(entry, values if is_gap else two_samples, dtype)


# PyTorch runs its jiterator only on a GPU.
ENTRIES = [
    entry
    for entry in op_db
    if "jiterator" not in entry.name and any(supports(entry, dtype) for _, dtype in SWEEPS)
]


def run(entry, check, dtype):
    if entry.full_name in UNRUNNABLE.get(check, ()) or not check(entry, dtype):
        pytest.skip("no ATen call to compare")


@pytest.mark.parametrize(("entry", "check", "dtype"), [quick_case(entry) for entry in ENTRIES])
def test_a_slice_of_each_entry(entry, check, dtype):
    run(entry, check, dtype)


@pytest.mark.parametrize(
    "entry",
    [
        pytest.param(entry, id=entry.full_name)
        for entry in ENTRIES
        if entry.supports_autograd
        and supports(entry, "float64")
        and not reason_for(entry.full_name, "gradients", "float64")
    ],
)
def test_a_gradient_of_each_entry(entry):
    run(entry, one_gradient, torch.float64)


@pytest.mark.conformance
@pytest.mark.parametrize(
    ("entry", "check", "dtype"),
    [case(entry, *sweep) for entry in ENTRIES for sweep in SWEEPS if supports(entry, sweep[1])],
)
def test_all_samples(entry, check, dtype):
    run(entry, check, dtype)


def test_each_known_gap_names_an_entry():
    assert {name for gap in GAPS for name in gap.entries.split()} <= {e.full_name for e in op_db}
