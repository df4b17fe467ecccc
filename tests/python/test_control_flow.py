"""Exported branches, loops and regions."""

import copy

import pytest
import torch
from exporting import assert_same, both_forms, program, refused
from torch import nn, rand, randn, tensor
from torch._higher_order_ops import associative_scan, scan, while_loop
from torch._higher_order_ops.map import map as map_rows
from torch.export import Dim

import wick

ROWS = ({0: Dim("n")},)


@pytest.fixture(autouse=True)
def _inference():
    with torch.no_grad():
        yield


def test_cond_on_data_nested_in_cond_on_a_size(load):
    def forward(self, x):
        def long(x):
            return torch.cond(x.sum() > 0, self.linear, lambda x: x * x.shape[0], (x,))

        return torch.cond(x.shape[0] > 3, long, torch.cos, (x,))

    net = program(forward, linear=nn.Linear(3, 3))
    model = load(net, rand(5, 3), dynamic_shapes=ROWS)
    built = wick.stats()["kernels_built"]
    for x in (rand(4, 3), -rand(6, 3), rand(2, 3), rand(1, 3), rand(0, 3)):
        assert_same(model(x), net(x))
    assert wick.stats()["kernels_built"] == built


def test_branches_may_differ_in_sizes_and_numbers(load):
    def forward(self, x):
        part, count = torch.cond(x.sum() > 0, lambda: (x[:2].clone(), 2), lambda: (x.repeat(2), 7))
        return part + 1, count

    net = program(forward)
    model = load(net, rand(5), dynamic_shapes=({0: Dim.DYNAMIC},))
    for x in (rand(4), -rand(7)):
        assert_same(model(x), net(x))


def test_results_have_the_layouts_that_later_views_need(load):
    def forward(self, x):
        y = torch.cond(x.sum() > 0, torch.sin, torch.cos, (x.t(),))
        return y.t().view(-1)

    x = rand(3, 4)
    assert_same(load(program(forward), x)(x), x.sin().view(-1))


def test_only_the_branch_that_is_taken_can_fail(load):
    def forward(self, table, index):
        return torch.cond(index[0] < 3, lambda: table[index], lambda: table[:1] * 0)

    net, table = program(forward), randn(3)
    model = load(net, table, tensor([1]))
    assert_same(model(table, tensor([9])), net(table, tensor([9])))
    with refused("out of range"):
        model(table, tensor([-9]))


def test_a_branch_writes_to_state(load):
    def forward(self, x):
        def remember(x):
            self.memory[1:] += x
            return x + 1

        return torch.cond(x.sum() > 0, remember, torch.neg, (x,)) * self.memory[-1]

    net = program(forward, memory=nn.Buffer(randn(3, 2)))
    model = load(net, rand(2))
    for x in (rand(2), -rand(2), rand(2)):
        assert_same(model(x), net(x))
    assert_same(model.state(), {"memory": net.memory})


@both_forms
def test_while_loop(load, decompose):
    def forward(self, x, limit):
        def body(step, value):
            return step + 1, self.linear(value).tanh()

        return while_loop(lambda step, value: step < limit, body, (tensor(0), x))

    net = program(forward, linear=nn.Linear(5, 5))
    model = load(net, randn(2, 5), tensor(3), dynamic_shapes=(*ROWS, None), decompose=decompose)
    for n, limit in [(2, 3), (7, 50), (1, 1), (3, 0), (0, 2)]:
        x = randn(n, 5)
        assert_same(model(x, tensor(limit)), net(x, tensor(limit)))


def test_while_loop_carries_integers_and_writes_to_an_input(load):
    def forward(self, x, out):
        def body(i, total):
            out.add_(x.index_select(0, torch.full((1,), i))[0])
            return i + 1, total + i

        return while_loop(lambda i, total: i < x.shape[0], body, (0, 10))

    net = program(forward)
    model = load(net, randn(4, 2), randn(2), dynamic_shapes=(*ROWS, None))
    mine = randn(6, 2), randn(2)
    theirs = copy.deepcopy(mine)
    assert_same(model(*mine), net(*theirs))
    assert_same(mine, theirs)


def test_scan_with_a_branch_in_its_body(load):
    def forward(self, xs, start):
        def step(state, x):
            state = torch.cond(x.sum() > 0, lambda: state @ self.weight + x, lambda: state - x)
            return state.tanh(), (state * 2, state.sum())

        return scan(step, start, xs, reverse=True)

    net = program(forward, weight=nn.Buffer(randn(4, 4)))
    model = load(net, randn(3, 2, 4), randn(2, 4), dynamic_shapes=(*ROWS, None))
    for n in (3, 8, 1):
        xs, start = randn(n, 2, 4), randn(2, 4)
        assert_same(model(xs, start), net(xs, start))
    last, (doubled, sums) = model(randn(0, 2, 4), start)
    assert_same((last, doubled.shape, sums.shape), (start, (0, 2, 4), (0,)))


def test_scan_carries_complex_numbers(load):
    def forward(self, xs):
        def step(state, x):
            state = state * self.turn + x
            return state, torch.cond(x[0] > 0, torch.neg, torch.clone, (state,))

        return scan(step, torch.zeros_like(self.turn), xs)

    net, xs = program(forward, turn=nn.Buffer(randn(3, dtype=torch.cfloat))), randn(5, 3)
    assert_same(load(net, xs)(xs), net(xs))


def test_map(load):
    net = program(lambda self, xs, y: map_rows(lambda x, y: (x.outer(y), x.max()), xs, y))
    model = load(net, randn(3, 4), randn(2), dynamic_shapes=(*ROWS, None))
    for n in (5, 1):
        xs, y = randn(n, 4), randn(2)
        assert_same(model(xs, y), net(xs, y))


@torch.no_grad()
def test_map_writes_to_rows_that_are_not_dense(load):
    def forward(self, x):
        y = x.clone()
        return map_rows(lambda row: row.add_(1) * 2, y.t()), y

    net, x = program(forward), randn(3, 4)
    assert_same(load(net, x)(x), net(x))


@pytest.mark.parametrize(("mode", "lengths"), [("pointwise", (6, 9, 1)), ("generic", (6,))])
def test_associative_scan(load, mode, lengths):
    def combine(left, right):
        return left[0] * right[0], left[1] * right[0] + right[1]

    def forward(self, gains, inputs):
        return associative_scan(combine, (gains, inputs), 1, combine_mode=mode)[1]

    dims = ({1: Dim("n")},) * 2 if len(lengths) > 1 else None
    model = load(program(forward), rand(2, 6), randn(2, 6), dynamic_shapes=dims)
    for n in lengths:
        gains, inputs = rand(2, n), randn(2, n)
        want = inputs.clone()
        for i in range(1, n):
            want[:, i] += want[:, i - 1] * gains[:, i]
        assert_same(model(gains, inputs), want)


def test_nested_vmap(load):
    def forward(self, xs, ys):
        return torch.vmap(torch.vmap(torch.outer, (0, 1)))(xs, ys)

    net, rows = program(forward), {0: Dim("n")}
    model = load(net, randn(3, 2, 4), randn(3, 5, 2), dynamic_shapes=(rows, rows))
    xs, ys = randn(6, 2, 4), randn(6, 5, 2)
    assert_same(model(xs, ys), net(xs, ys))


@pytest.mark.parametrize("strict", [False, True])
def test_a_repeated_region(load, strict):
    @torch.compiler.nested_compile_region
    def block(x, weight):
        return (x @ weight).relu(), x.sum()

    def forward(self, x):
        x, first = block(x, self.first)
        x, second = block(x, self.second)
        return x + first * second

    net = program(forward, first=nn.Buffer(randn(4, 4)), second=nn.Buffer(randn(4, 4)))
    x = randn(2, 4)
    assert_same(load(net, x, strict=strict)(x), net(x))


def test_no_grad_and_autocast_regions(load):
    def forward(self, x):
        with torch.no_grad():
            x = x.cos()
        with torch.autocast("cpu", dtype=torch.bfloat16):
            low = self.linear(x)
            with torch.autocast("cpu", enabled=False):
                full = self.linear(x)
            widened = low.prod(1)
        return low, full, widened

    net, x = program(forward, linear=nn.Linear(4, 3)), randn(2, 4)
    with torch.enable_grad():
        model = load(net, x)
    assert_same(model(x), net(x))


def test_an_operator_with_side_effects_in_a_decomposed_graph(load):
    library = torch.library.Library("effects", "DEF")
    library.define("note(Tensor x) -> ()")
    library.impl("note", lambda x: None, "CompositeExplicitAutograd")
    library._register_effectful_op("effects::note", torch._library.effects.EffectType.ORDERED)
    noted = []
    wick.define_operator("effects::note(Tensor x) -> ()", noted.append, shape_rule=lambda x: [])

    def forward(self, x):
        torch.ops.effects.note(x + 1)
        torch.ops.effects.note(x * 2)
        return -x

    x = randn(3)
    assert_same(load(program(forward), x, decompose=True)(x), -x)
    assert_same(noted, [x + 1, x * 2])
