import pytest
import torch
from against_torch import assert_agrees, assert_refused, call, copied, each, randn, to_wick

import wick

COUNT = 100_000
BLANK = torch.zeros(COUNT)


@pytest.fixture(autouse=True)
def _seeded_wick():
    wick.manual_seed(0)


def largest_gap(a, b):
    """The Kolmogorov-Smirnov distance between two samples of one size."""
    a, b = (x.flatten().double().round(decimals=5).sort().values for x in (a, b))
    points = torch.cat([a, b])
    below = [torch.searchsorted(sample, points, right=True) for sample in (a, b)]
    return (below[0] - below[1]).abs().max() / len(a)


@each(
    call("exponential_", BLANK, 0.5),
    call("exponential", BLANK.double()),
    call("uniform_", BLANK, -1, 3),
    call("normal_", BLANK, 2, 3),
    call("bernoulli_.float", BLANK, 0.3),
    call("bernoulli", torch.linspace(0, 0.5, COUNT)),
    call("rand", [COUNT]),
    call("randn_like", BLANK.double()),
    call("randint.low", -5, 50, [COUNT]),
    call("dropout", BLANK + 1, 0.75, True),
    call("cauchy_", BLANK, 1, 2),
    call("log_normal_", BLANK),
    call("geometric_", BLANK.int(), 0.2),
    call("random_", BLANK.to(torch.int8)),
    call("random_.from", BLANK.long(), -(2**63), None),
    call("normal.float_Tensor", 1.0, torch.linspace(0, 3, COUNT)),
    call("multinomial", torch.tensor([1.0, 0, 5, 2]), COUNT, True),
    call("multinomial", torch.tensor([1.0, 0, 5, 2]).expand(COUNT, 4), 2),
    call("alpha_dropout", randn(COUNT), 0.3, True),
    call("rrelu", BLANK - 1, training=True),
)
def test_distribution_is_pytorchs(call):
    (got,), _ = call.make(wick.ops.aten, to_wick)
    (wanted,), _ = call.make(torch.ops.aten, copied)
    got = torch.from_dlpack(got)
    assert got.dtype == wanted.dtype
    # Two samples of one distribution lie this far apart once in 10,000 tries.
    assert largest_gap(got, wanted) < 0.01


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("rate", [1e-300, 1.0, 1e300])
def test_exponential_is_never_zero_or_infinite(dtype, rate):
    sample = torch.from_dlpack(wick.exponential(to_wick(BLANK.to(dtype)), rate))
    assert sample.min() > 0
    assert sample.isfinite().all()


def test_uniform_excludes_its_upper_end():
    assert torch.from_dlpack(wick.uniform(to_wick(BLANK.bfloat16()), 1, 2)).max() < 2


def test_a_generator_repeats_from_its_seed_and_then_moves_on():
    def draws():
        generator = wick.Generator(7)
        return [wick.exponential(to_wick(BLANK), generator=generator).numpy() for _ in range(2)]

    (first, second), (again, _) = draws(), draws()
    assert (first == again).all()
    assert (first != second).any()


def test_a_generator_goes_on_from_a_saved_state():
    generator = wick.Generator(7)
    first = wick.randperm(50, generator=generator).numpy()
    state = generator.get_state()
    second = wick.randperm(50, generator=generator).numpy()
    generator.set_state(state)
    assert (wick.randperm(50, generator=generator).numpy() == second).all()
    assert (first != second).any()
    assert sorted(second) == list(range(50))


@each(call("dropout", randn(5), 0.5, False), call("dropout_", randn(5), 0.5, False))
def test_dropout_outside_training_is_its_input(call):
    assert_agrees(call)


@each(
    call("exponential_", BLANK, 0.0),
    call("exponential_", BLANK.long()),
    call("uniform_", BLANK, 2, 1),
    call("normal_", BLANK, 0, -1),
    call("randint.low", 3, 3, [2]),
    call("dropout", BLANK, 1.5, True),
    call("multinomial", torch.tensor([1.0, -1.0]), 1),
    call("bernoulli", BLANK + 2),
    call("random_.to", BLANK.to(torch.int8), 300),
)
def test_refused(call):
    assert_refused(call)
