import collections
import dataclasses
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from against_torch import randn

import wick


def assert_close(got, wanted):
    torch.testing.assert_close(torch.from_dlpack(got), wanted)


def counted(function, **options):
    """The compiled function, and a list that grows by one with each trace."""
    traces = []

    def body(*args, **kwargs):
        traces.append(None)
        return function(*args, **kwargs)

    return wick.compile(body, **options), traces


def chain(x, y):
    return ((x * y).tanh() + 1).softmax(-1)


def test_a_chain_is_one_launch_and_one_trace():
    compiled, traces = counted(chain)
    for _ in range(2):
        x, y = randn(5, 40), randn(40)
        before = wick.stats()["launches"]
        assert_close(compiled(x, y), chain(x, y))
        assert wick.stats()["launches"] == before + 1
    assert len(traces) == 1


@pytest.mark.parametrize("dynamic", [False, True])
def test_any_layout_dtype_and_size_gives_the_right_result(dynamic):
    compiled = wick.compile(chain, dynamic=dynamic)
    base = randn(12, 12)
    for x in (
        base,
        base.T,
        base[1:, ::2],
        base[2:4, 1:],
        base[:1],
        base[:0],
        base[0].expand(3, 12),
        base.double(),
    ):
        for y in (x[:, :1], x.flip(0)):
            assert_close(compiled(x, y), chain(x, y))


def test_dynamic_takes_new_sizes_and_numbers_without_compiling():
    def function(x, scale, rows):
        return (x * scale).sum(-1)[:rows] / x.shape[-1]

    compiled, traces = counted(function, dynamic=True)
    compiled(randn(6, 9), 0.5, 3)
    built = wick.stats()["kernels_built"]
    for x, scale, rows in [(randn(30, 2), 1.5, 7), (randn(4, 100), -2.0, 2)]:
        assert_close(compiled(x, scale, rows), function(x, scale, rows))
    assert (len(traces), wick.stats()["kernels_built"]) == (1, built)


def test_a_decision_on_a_size_traces_once_for_each_answer():
    compiled, traces = counted(lambda x: x + 1 if x.shape[0] > 4 else x - 1, dynamic=True)
    assert [compiled(torch.zeros(n))[0].item() for n in (2, 9, 3, 5)] == [-1, 1, -1, 1]
    assert len(traces) == 2


def test_containers_and_plain_values_pass_both_ways():
    pair = collections.namedtuple("Pair", "first second")

    @dataclasses.dataclass(frozen=True)
    class Result:
        value: object
        note: str

    @wick.compile
    def function(inputs, *, mode, dtype):
        total = inputs["pair"].first + inputs["list"][0] * inputs["pair"].second
        return {
            "result": Result(getattr(total, mode)().to(dtype), mode),
            "rest": [None, total.shape],
        }

    x = randn(3)
    for mode in ("sin", "cos"):
        got = function({"pair": pair(x, 2), "list": [x]}, mode=mode, dtype=wick.float64)
        assert (got["rest"], got["result"].note) == ([None, (3,)], mode)
        assert_close(got["result"].value, getattr(x * 3, mode)().double())
    with pytest.raises(wick.Error, match="hashable"):
        function({1, 2})


def test_captured_tensors_are_read_and_written_at_each_call():
    state = wick.zeros(2)
    step = wick.compile(lambda x: state.add_(x) * 2)
    assert [step(wick.ones(2)).tolist() for _ in range(2)] == [[2, 2], [4, 4]]
    state.zero_()
    assert step(wick.ones(2)).tolist() == [2, 2]


def test_an_argument_that_is_also_captured_stays_apart():
    weight = wick.ones(2)
    function = wick.compile(lambda x: x + weight)
    assert [function(x).tolist() for x in (weight, wick.zeros(2))] == [[2, 2], [1, 1]]


def test_a_write_shows_in_an_input_that_shares_its_memory():
    def function(a, b):
        a.mul_(2)
        return b + 1

    compiled, base = wick.compile(function), torch.ones(6)
    assert compiled(base[:3], base[3:]).tolist() == [2, 2, 2]
    assert compiled(base[:3], base[1:4]).tolist() == [5, 5, 2]
    assert base.tolist() == [4, 4, 4, 1, 1, 1]


def test_a_result_that_views_an_input_is_a_view():
    x = wick.arange(10)[2:]
    view = wick.compile(lambda t: t[1::3])(x)
    assert view.is_alias_of(x)
    assert view.tolist() == [3, 6, 9]


def test_random_streams_are_those_of_eager():
    def draws(wrap):
        generator = wick.Generator(3)
        wick.manual_seed(4)
        draw = wrap(lambda t, g: t.normal_(generator=g) + wick.rand(50))
        first = draw(wick.zeros(50), generator).tolist()
        states = generator.get_state(), wick.get_rng_state()
        second = draw(wick.zeros(50), generator).tolist()
        generator.set_state(states[0])
        wick.set_rng_state(states[1])
        assert draw(wick.zeros(50), generator).tolist() == second != first
        return first, second

    assert draws(wick.compile) == draws(lambda function: function)


def test_sizes_from_data_stay_open_and_branches_on_data_are_refused():
    positives, traces = counted(lambda x: x[x > 0] * x.max().item())
    for x in (randn(9), -torch.ones(9)):
        assert_close(positives(x), x[x > 0] * x.max())
    assert len(traces) == 1
    with pytest.raises(wick.DataDependentError):
        wick.compile(lambda x: x if x.sum() > 0 else -x)(randn(3))
    assert (wick.ones(1) + 1).item() == 2


def test_it_takes_in_other_compiled_functions_and_models(load):
    net, x = torch.nn.Linear(4, 8).requires_grad_(False), randn(2, 4)
    model, inner = load(net, x), wick.compile(chain)
    assert_close(wick.compile(lambda t: inner(model(t), 2))(x), chain(net(x), 2))


def test_threads_share_one_function():
    compiled = wick.compile(chain)
    inputs = [randn(2 + i % 3, 8) for i in range(24)]
    with ThreadPoolExecutor(4) as pool:
        for x, got in zip(inputs, pool.map(compiled, inputs, inputs), strict=True):
            assert_close(got, chain(x, x))
