"""PyTorch's operator test database, OpInfo. `make conformance` runs all of it."""

import contextlib

import pytest
import torch
from gradients import Calls, compare_gradients, needs_gradient
from known_gaps import GAPS, NOTHING_TO_COMPARE, ROUNDINGS, UNRUNNABLE, find
from replay import Disagreement, Replay, overrides
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

pytestmark = pytest.mark.filterwarnings("ignore")


def apply(function, sample):
    return function(sample.input, *sample.args, **sample.kwargs)


def replay(function, samples, allowed, device="cpu"):
    """Returns the number of calls that were compared."""
    mode = Replay(allowed, device)
    for sample in list(samples):
        # In inference mode, composite operators arrive whole.
        with torch.inference_mode(), mode:
            apply(function, sample)
    return mode.calls


def values(entry, dtype, allowed):
    return replay(entry.op, entry.sample_inputs("cpu", dtype), allowed)


def two_samples(entry, dtype, allowed):
    samples = list(entry.sample_inputs("cpu", dtype))
    return replay(entry.op, [samples[len(samples) // 2], samples[-1]], allowed)


def strided(entry, dtype, allowed):
    samples = (sample.noncontiguous() for sample in entry.sample_inputs("cpu", dtype))
    return replay(entry.op, samples, allowed)


def extremes(entry, dtype, allowed):
    return replay(entry.op, entry.reference_inputs("cpu", dtype), allowed)


def in_place(entry, dtype, allowed):
    def fits(sample):
        result = apply(entry.op, sample)
        is_storable = torch.is_tensor(result) and result.dtype in (dtype, torch.bool)
        return is_storable and not sample.broadcasts_input

    samples = entry.sample_inputs("cpu", dtype)
    return replay(entry.inplace_variant, filter(fits, samples), allowed)


def out(entry, dtype, allowed):
    samples = list(entry.sample_inputs("cpu", dtype))
    for sample in samples:
        results = tree_map_only(torch.Tensor, torch.zeros_like, apply(entry.op, sample))
        sample.kwargs = {**sample.kwargs, "out": results}
    return replay(entry.op, samples, allowed)


def meta(entry, dtype, allowed):
    return replay(entry.op, entry.sample_inputs("cpu", dtype), allowed, "meta")


def errors(entry, dtype, allowed):
    refusals = 0
    for device in ("cpu", "meta"):
        for sample in [case.sample_input for case in entry.error_inputs("cpu")]:
            leaves = tree_leaves((sample.input, sample.args, sample.kwargs))
            if not any(torch.is_tensor(leaf) and leaf.is_meta for leaf in leaves):
                mode = Replay(allowed, device)
                with contextlib.suppress(Exception), torch.inference_mode(), mode:
                    apply(entry.op, sample)
                refusals += mode.refusals
    return refusals


def differentiable_samples(entry, dtype):
    return list(entry.sample_inputs("cpu", dtype, requires_grad=True))


def backward(entry, dtype, allowed):
    """The calls that autograd makes."""
    mode = Replay(allowed)
    for sample in differentiable_samples(entry, dtype):
        results = [x for x in tree_leaves(apply(entry.op, sample)) if needs_gradient(x)]
        inputs = filter(needs_gradient, tree_leaves((sample.input, sample.args, sample.kwargs)))
        gradients = [torch.randn_like(x) for x in results]
        if results:
            with mode:
                torch.autograd.grad(results, list(inputs), gradients, allow_unused=True)
    return mode.calls


def gradients_of(entry, sample):
    """`wick.vjp` of each call that the entry makes, against autograd, within `assert_close`."""
    with torch.inference_mode(), Calls() as calls:
        apply(entry.op, sample)
    return sum(map(compare_gradients, calls.differentiable))


def gradients(entry, dtype, _):
    return sum(gradients_of(entry, sample) for sample in differentiable_samples(entry, dtype))


def one_gradient(entry, dtype, _):
    """Of the first sample, from the middle on, that has one to compare."""
    samples = differentiable_samples(entry, dtype)
    middle = len(samples) // 2
    return any(gradients_of(entry, sample) for sample in samples[middle:] + samples[:middle])


FORMS = [values, strided, extremes, in_place, out, meta, errors, backward]
OTHER_DTYPES = ["float64", "float16", "bfloat16", "int64", "bool", "complex64"]
SWEEPS = [(form, "float32") for form in FORMS] + [(values, dtype) for dtype in OTHER_DTYPES]
SWEEPS.append((gradients, "float64"))

# The short forms have the exceptions of the long ones.
LONG_FORMS = {two_samples: values, one_gradient: gradients}


def listed(exceptions, entry, check, dtype):
    return find(exceptions, entry.full_name, LONG_FORMS.get(check, check).__name__, dtype)


def case(entry, check, dtype):
    gap = listed(GAPS, entry, check, dtype)
    marks = [pytest.mark.xfail(reason=gap.reason, raises=Disagreement, strict=True)] if gap else []
    name = f"{check.__name__}-{dtype}-{entry.full_name}"
    return pytest.param(entry, check, dtype, marks=marks, id=name)


def supports(entry, dtype):
    return entry.supports_dtype(getattr(torch, dtype), "cpu")


def applies(entry, check, dtype):
    """Whether the database says that the entry has this form."""
    backward_dtypes = entry.supported_backward_dtypes("cpu") if entry.supports_autograd else ()
    has_form = {
        extremes: entry.reference_inputs_func,
        in_place: entry.inplace_variant,
        out: entry.supports_out,
        errors: entry.error_inputs_func,
        **dict.fromkeys([backward, gradients], getattr(torch, dtype) in backward_dtypes),
    }
    return supports(entry, dtype) and has_form.get(check, True)


def quick_case(entry):
    """A known gap gets all its samples, so that it is seen to be one still."""
    dtype = next(dtype for dtype in ["float32", *OTHER_DTYPES] if supports(entry, dtype))
    return case(entry, values if listed(GAPS, entry, values, dtype) else two_samples, dtype)


# PyTorch runs its jiterator only on a GPU.
ENTRIES = [
    entry
    for entry in op_db
    if "jiterator" not in entry.name and any(supports(entry, dtype) for _, dtype in SWEEPS)
]


def run(entry, check, dtype):
    if unrunnable := listed(UNRUNNABLE, entry, check, dtype):
        pytest.skip(unrunnable.reason)
    allowed = list(overrides(entry, getattr(torch, dtype)))
    if rounding := listed(ROUNDINGS, entry, check, dtype):
        allowed.append((rounding.rtol, rounding.atol))
    compared = check(entry, getattr(torch, dtype), allowed)
    if nothing := listed(NOTHING_TO_COMPARE, entry, check, dtype):
        assert not compared, "the entry is listed as having nothing to compare"
        pytest.skip(nothing.reason)
    assert compared, "no ATen call was compared"


@pytest.mark.parametrize(("entry", "check", "dtype"), [quick_case(entry) for entry in ENTRIES])
def test_a_slice_of_each_entry(entry, check, dtype):
    run(entry, check, dtype)


@pytest.mark.parametrize(
    "entry",
    [
        pytest.param(entry, id=entry.full_name)
        for entry in ENTRIES
        if applies(entry, gradients, "float64") and not listed(GAPS, entry, gradients, "float64")
    ],
)
def test_a_gradient_of_each_entry(entry):
    run(entry, one_gradient, "float64")


@pytest.mark.conformance
@pytest.mark.parametrize(
    ("entry", "check", "dtype"),
    [case(entry, *sweep) for entry in ENTRIES for sweep in SWEEPS if applies(entry, *sweep)],
)
def test_all_samples(entry, check, dtype):
    run(entry, check, dtype)


def test_each_known_gap_names_an_entry():
    gaps = GAPS + ROUNDINGS + NOTHING_TO_COMPARE + UNRUNNABLE
    assert {name for gap in gaps for name in gap.entries.split()} <= {e.full_name for e in op_db}
