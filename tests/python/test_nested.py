"""Each operator on a nested tensor gives what PyTorch gives on each member alone."""

import copy
import math
import re

import pytest
import torch
import torch.nn.functional as F
from against_torch import randn

import wick

LENGTHS = (3, 0, 1, 7)


def members(*sizes, lengths=LENGTHS, dtype=torch.float32):
    return [randn(length, *sizes, dtype=dtype) for length in lengths]


def assert_members(nested, wanted, **tolerance):
    assert nested.is_nested
    got = [torch.from_dlpack(member) for member in nested.unbind()]
    torch.testing.assert_close(got, list(wanted), equal_nan=True, **tolerance)


def assert_as_alone(function, rows, theirs=None, **tolerance):
    """Eagerly and compiled. To PyTorch each member is a batch of one."""
    wanted = [(theirs or function)(row[None])[0] for row in rows]
    for run in (function, wick.compile(function)):
        got = run(wick.nested(rows))
        if got.is_nested:
            assert_members(got, wanted, **tolerance)
        else:
            torch.testing.assert_close(
                torch.from_dlpack(got), torch.stack(wanted), equal_nan=True, **tolerance
            )


def cases(table):
    return pytest.mark.parametrize("name", table)


def test_three_ways_to_build_one_and_back():
    rows = members(2, 3)
    padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
    values = torch.cat(rows)
    for x in (
        wick.nested([row.transpose(1, 2).contiguous().transpose(1, 2) for row in rows]),
        wick.nested(values, torch.tensor([0, 3, 3, 4, 11], dtype=torch.int32)),
        wick.nested(padded, lengths=LENGTHS),
        wick.compile(lambda p, n: wick.nested(p, lengths=n))(padded, torch.tensor(LENGTHS)),
        wick.compile(wick.nested)(rows),
        copy.deepcopy(wick.nested(rows).transpose(1, 2)).transpose(1, 2),
    ):
        assert_members(x, rows)
        assert (len(x), x.ndim, x.shape[2:]) == (4, 4, (2, 3))
        assert x.lengths().tolist() == list(LENGTHS)
        assert torch.equal(torch.from_dlpack(x.values()), values)
        assert torch.equal(torch.from_dlpack(x.to_padded(-1)), padded)
    assert x.to_padded(length=9).shape == (4, 9, 2, 3)
    turned = wick.compile(lambda x: x.transpose(1, 3).to_padded(-1))(x)
    assert torch.equal(torch.from_dlpack(turned), padded.transpose(1, 3))


def test_members_may_differ_in_any_one_size():
    rows = [row.movedim(0, 2) for row in members(2, 3)]
    x = wick.nested(rows)
    assert_members(x, rows)
    assert (x.to_padded().shape, x.numel()) == ((4, 2, 3, 7), 66)


def test_a_model_refuses_a_nested_input(load):
    model = load(torch.nn.ReLU(), randn(4, 3, 2))
    for run in (model, wick.compile(model)):
        with pytest.raises(wick.Error, match=r"ragged|nested"):
            run(wick.nested(members(2)))


def test_values_are_shared_not_copied():
    values = torch.zeros(5, 2)
    x = wick.nested(values, offsets=[0, 2, 5])
    x[1][0] = 1
    x[:, :, 1] += 2
    assert values.tolist() == [[0, 2], [0, 2], [1, 3], [0, 2], [0, 2]]


@pytest.mark.parametrize("offsets", [[0], [0, 0, 0]])
def test_no_rows_at_all(offsets):
    x, batch = wick.nested(torch.empty(0, 2, 4), offsets), len(offsets) - 1
    heads = x.transpose(1, 2)
    assert wick.scaled_dot_product_attention(heads, heads, heads).values().shape == (2, 0, 4)
    assert x.softmax(1).reshape(batch, -1, 8).to_padded().shape == (batch, 0, 8)
    assert x.sum(1).tolist() == torch.zeros(batch, 2, 4).tolist()


def argument_for(parameter, operand):
    if parameter.name in ("from", "low"):
        return 0
    if parameter.type == "Generator?":
        return None
    kind = parameter.type.rstrip("?")
    plain = {"Scalar": 1, "float": 0.5, "int": 2, "SymInt": 2, "bool": True, "str": "floor"}
    return {"Tensor": operand.clone(), "ScalarType": wick.float64, "Device": "cpu", **plain}[kind]


def call_with(overload, operand):
    wick.manual_seed(0)
    needed = [p for p in overload._parameters if not p.has_default or p.name == "min"]
    return overload(**{p.name: argument_for(p, operand) for p in needed})


def test_every_pointwise_operator_takes_nested_tensors():
    """Each overload with the trait, on the first dtype that it takes."""
    values = torch.tensor([[0.25, -math.inf], [math.nan, 2], [0.5, 3]])
    operands = [values, torch.tensor([[1, 2], [3, 1], [2, 2]]), values > 0.3, values * 1j]
    unreached = set()
    overloads = [o for o in wick._core.all_operators() if o._per_element]
    # The forms in place and with `out` differ only in where they write.
    for overload in (o for o in overloads if "!" not in o._returns):
        if not any(p.type == "Tensor" for p in overload._parameters):
            continue
        for operand in operands:
            try:
                wanted = call_with(overload, wick.from_dlpack(operand))
            except wick.Error:
                continue
            got = call_with(overload, wick.nested(operand, [0, 2, 2, 3]))
            pairs = zip(got, wanted, strict=True) if isinstance(got, tuple) else [(got, wanted)]
            for mine, dense in pairs:
                if isinstance(dense, bool):
                    assert mine is dense
                else:
                    assert_members(mine, torch.from_dlpack(dense).split([2, 0, 1]))
            break
        else:
            unreached.add(overload.name)
    # These need a tensor of no dimensions.
    assert unreached == {"aten.fill.Tensor", "aten.masked_fill.Tensor"}


def test_what_pytorch_calls_pointwise_has_the_trait():
    lacking = []
    for overload in wick._core.all_operators():
        space, name, form = overload.name.split(".")
        theirs = getattr(getattr(getattr(torch.ops, space), name, None), form, None)
        if theirs is not None and torch.Tag.pointwise in theirs.tags and not overload._per_element:
            lacking.append(overload.name)
    # `equal` gives one answer for all elements.
    assert lacking == ["aten.equal.default"]


def test_pointwise_operators_write_in_place_and_to_out():
    rows = members(2)
    x, out = wick.nested(rows), wick.nested(members(2))
    wick.mul(x.add_(1), x, out=out)
    assert_members(x, [row + 1 for row in rows])
    assert_members(out, [(row + 1) ** 2 for row in rows])


@pytest.mark.parametrize(
    "sizes", [(), (3,), (2, 1), (1, 2, 3), (1, 1, 1, 3), (4, 1, 2, 3), (4, 1, 1, 1)]
)
def test_dense_operands_broadcast(sizes):
    rows, dense = members(2, 3), randn(*sizes)
    by_member = dense.expand(4, 1, 2, 3)
    wanted = [each - row for each, row in zip(by_member, rows, strict=True)]
    assert_members(wick.sub(dense, wick.nested(rows)), wanted)
    turned = wick.nested(rows).permute(0, 2, 3, 1)
    got = wick.compile(wick.sub)(by_member.permute(0, 2, 3, 1), turned)
    assert_members(got, [each.permute(1, 2, 0) for each in wanted])


SHAPES = {
    "transpose": lambda x: x.transpose(1, 2),
    "permute": lambda x: x.permute(0, 3, 2, 1).contiguous().mT,
    "heads and back": lambda x: (
        x.unflatten(-1, (2, 3)).transpose(1, 3).sin().transpose(1, 3).flatten(3)
    ),
    "view": lambda x: x.view(x.shape[0], x.shape[1], 24),
    "reshape": lambda x: x.transpose(2, 3).reshape(x.shape[0], x.shape[1], 8, 3),
    "unsqueeze": lambda x: x.unsqueeze(1).unsqueeze(-1).squeeze(1),
    "expand": lambda x: x[:, :, :, None].expand(-1, -1, -1, 2, -1),
    "chunk": lambda x: x.chunk(3, -1)[1],
    "split": lambda x: x.transpose(1, 2).split([1, 3], 1)[1],
    "subscripts": lambda x: x.transpose(1, 2)[:, 2, :, 1::2],
    "flip": lambda x: x.flip(2, 3),
    "cumsum": lambda x: x.cumsum(-2),
    "topk": lambda x: x.topk(2).values,
    "repeat_interleave": lambda x: x.repeat_interleave(2, 2),
}


@cases(SHAPES)
def test_shapes(name):
    assert_as_alone(SHAPES[name], members(4, 6))


def test_reshape_takes_minus_one_for_the_ragged_size():
    rows = members(4, 6)
    assert_members(
        wick.nested(rows).reshape(4, -1, 3, 8), [row.reshape(len(row), 3, 8) for row in rows]
    )
    x = wick.nested(rows)
    assert x.view(*x.shape[:2], -1, 2).shape[2:] == (12, 2)


def test_parts_of_the_batch():
    rows = members(2)
    x = wick.nested(rows)
    assert_members(x[1:], rows[1:])
    assert_members(x.chunk(2)[1], rows[2:])
    assert_members(wick.compile(lambda x: x[1:] * 1)(x), rows[1:])
    assert torch.equal(torch.from_dlpack(x[-1]), rows[-1])
    assert [member.tolist() for member in x] == x.tolist() == [row.tolist() for row in rows]


@pytest.mark.parametrize("position", [0, 1, -1])
def test_one_row_of_each_member(position):
    assert_as_alone(lambda x: x[:, position], members(3, lengths=(2, 5, 3)))


def test_cat():
    a, b, dense = members(2), members(2, lengths=(2, 0, 0, 1)), randn(4, 1, 2)
    x, y = wick.nested(a), wick.nested(b)
    for cat in (wick.cat, wick.compile(wick.cat)):
        assert_members(cat([x, y], 0), a + b)
        assert_members(cat([dense, x, y], 1), map(torch.cat, zip(dense, a, b, strict=True)))
        assert_members(cat([x, wick.nested(a)], -1), [torch.cat([row, row], -1) for row in a])
    assert_members(wick.stack([x, x], 1), [torch.stack([row, row]) for row in a])


@pytest.mark.parametrize("dims", [1, -1, (1, 3), (2, 3)])
@pytest.mark.parametrize(
    "name", ["sum", "mean", "amax", "amin", "logsumexp", "var", "std", "nansum"]
)
def test_reductions(name, dims):
    rows = members(2, 3, lengths=(3, 2, 40))
    assert_as_alone(lambda x: getattr(x, name)(dims), rows)


OTHER_REDUCTIONS = {
    "keepdim": lambda x: x.transpose(1, 2).mean((1, 2), keepdim=True),
    "before the ragged one": lambda x: x.transpose(1, 2).sum(1),
    "prod": lambda x: x.prod(1),
    "max": lambda x: x.max(1).values,
    "argmax": lambda x: x.round().argmax(1),
    "argmin": lambda x: x.log().transpose(1, 2).argmin(2, keepdim=True),
    "any": lambda x: (x > 1).any(1),
    "all": lambda x: (x > -1).all(1),
    "count": lambda x: (x > 0).sum(1),
    "norm": lambda x: x.norm(dim=1) + x.norm(1, dim=(1, 2))[:, None] + x.norm(math.inf, dim=1),
    "softmax": lambda x: x.softmax(-1) + x.softmax(1) + x.log_softmax(1),
}


@cases(OTHER_REDUCTIONS)
def test_other_reductions(name):
    assert_as_alone(OTHER_REDUCTIONS[name], members(2, 3, lengths=(3, 1, 9)))


def test_reductions_of_everything_and_of_empty_members():
    rows = members(2)
    x, values = wick.nested(rows), torch.cat(rows)
    assert x.sum().item() == pytest.approx(values.sum().item(), abs=1e-5)
    assert x.max().item() == values.max().item()
    torch.testing.assert_close(
        torch.from_dlpack(x.mean((0, 1), keepdim=True)), values.mean(0)[None, None]
    )
    assert_as_alone(lambda x: x.sum(1) + x.mean(1).isnan(), rows)
    assert x.amax(1)[1].tolist() == [-math.inf] * 2


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_long_member_sums_accurately(dtype):
    row = torch.full((1 << 20, 2), 0.1, dtype=dtype)
    torch.testing.assert_close(torch.from_dlpack(wick.nested([row]).mean(1)), row[:1])


def layers(ops):
    weight, bias, scale = (torch.linspace(-1, 1, n) for n in (30, 5, 6))
    weight = weight.view(5, 6)
    return {
        "linear": lambda x: ops.linear(x, weight, bias),
        "matrix on the right": lambda x: x @ weight.T,
        "matrix on the left": lambda x: ops.matmul(weight, x.permute(0, 2, 3, 1)),
        "vector": lambda x: x @ scale,
        "matrix for each head": lambda x: x.transpose(1, 2) @ weight.T.expand(4, 6, 5),
        "rows by rows": lambda x: x @ x.mT,
        "over the ragged dimension": lambda x: x.permute(0, 2, 3, 1) @ x.transpose(1, 2),
        "layer_norm": lambda x: ops.layer_norm(x, [6], scale, scale),
        "rms_norm": lambda x: ops.rms_norm(x, [4, 6]),
        "ragged layer_norm": lambda x: ops.layer_norm(x, x.shape[1:]),
        "ragged rms_norm": lambda x: ops.rms_norm(x, x.shape[1:]),
        "group_norm": lambda x: ops.group_norm(x.transpose(1, 3), 2, scale, scale),
        "batch_norm": lambda x: ops.batch_norm(
            x.transpose(1, 3), scale, scale, scale, scale + 2, False, 0.1, 1e-5, False
        ),
        "embedding": lambda x: ops.embedding(weight, (x > 0).long() * 3),
    }


@cases(layers(wick))
def test_layers(name):
    assert_as_alone(
        layers(wick)[name], members(4, 6, lengths=(3, 1, 7)), layers(torch.ops.aten)[name]
    )


def test_each_member_can_have_its_own_matrix():
    rows, matrices = members(6), randn(4, 6, 5)
    assert_members(wick.nested(rows) @ matrices, map(torch.mm, rows, matrices))


def attend(q, k, v, module=wick, **options):
    heads = (x.transpose(1, 2) for x in (q, k, v))
    return module.scaled_dot_product_attention(*heads, **options).transpose(1, 2)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_attention_is_one_launch_and_each_sequence_alone(dtype, causal):
    queries, keys = (1, 0, 300, 17, 128, 3, 5), (4, 2, 150, 17, 1, 140, 0)
    q = members(4, 10, lengths=queries, dtype=dtype)
    k, v = (members(2, size, lengths=keys, dtype=dtype) for size in (10, 7))
    options = {"is_causal": causal, "enable_gqa": True, "scale": 0.2}
    nested_keys = wick.nested(k)
    operands = wick.nested(q), nested_keys, wick.nested(torch.cat(v), nested_keys.offsets())
    before = wick.stats()["launches"]
    got = attend(*operands, **options)
    assert wick.stats()["launches"] == before + 1
    wide = ([x[None].double() for x in each] for each in zip(q, k, v, strict=True))
    assert_members(got, [attend(*each, F, **options)[0].to(dtype) for each in wide])


def test_a_nan_stays_in_its_sequence():
    rows = members(2, 8, lengths=(5, 20, 9))
    rows[1][3] = math.nan
    assert_as_alone(lambda x: attend(x, x, x), rows, lambda x: attend(x, x, x, F))


def test_dense_queries_attend_to_nested_keys():
    q, k = randn(3, 5, 2, 8), members(2, 8, lengths=(4, 30, 1))
    got = attend(wick.from_dlpack(q), wick.nested(k), wick.nested(k))
    wanted = [attend(a[None], b[None], b[None], F)[0] for a, b in zip(q, k, strict=True)]
    torch.testing.assert_close(torch.from_dlpack(got), torch.stack(wanted))


def test_new_lengths_and_batch_sizes_compile_nothing():
    weight, traces = randn(24, 8), []

    def block(x, module=wick, ops=wick):
        traces.append(module)
        q, k, v = (part.unflatten(-1, (2, 4)) for part in ops.linear(x, weight).chunk(3, -1))
        y = ops.layer_norm(x + attend(q, k, v, module, is_causal=True).flatten(2), [8])
        return y, y.sum(1)

    compiled = wick.compile(block)
    compiled(wick.nested(members(8)))
    built = wick.stats()["kernels_built"]
    for lengths in [(1,), (200, 2), (0, 0), (5,) * 33]:
        rows = members(8, lengths=lengths)
        y, pooled = compiled(wick.nested(rows))
        wanted = [block(row[None], F, F) for row in rows]
        assert_members(y, [each[0][0] for each in wanted], rtol=1e-4, atol=1e-4)
        torch.testing.assert_close(
            torch.from_dlpack(pooled), torch.cat([each[1] for each in wanted]), rtol=1e-4, atol=1e-3
        )
    assert (wick.stats()["kernels_built"], traces.count(wick)) == (built, 1)


REFUSALS = {
    "differ in one size at most": lambda x: wick.nested([randn(2, 3), randn(1, 4)]),
    "from 0 to the 5 rows": lambda x: wick.nested(randn(5), [0, 4]),
    "never fall, but 2 follows 4": lambda x: wick.nested(randn(5), [0, 4, 2, 5]),
    "offsets that rise": lambda x: wick.compile(wick.nested)(randn(5), torch.tensor([0, 4, 2, 5])),
    "lengths from 0 to 3, but got 4": lambda x: wick.nested(randn(2, 3), lengths=[1, 4]),
    "cannot pad a member of 7 rows to 5": lambda x: x.to_padded(length=5),
    "the same lengths": lambda x: x + wick.nested(members(2, lengths=(7, 1, 0, 3))),
    "only a size of 1 fits": lambda x: x + randn(11, 2),
    "do not line up": lambda x: x + x.mT,
    "in the dense": lambda x: wick.zeros(4, 1, 2).add_(x),
    "which is ragged": lambda x: x.chunk(2, 1),
    "linear: cannot work along dimension -1": lambda x: wick.linear(x.mT, randn(3, 11)),
    "along the batch": lambda x: x.sum(0),
    "must stay its first dimension": lambda x: x.transpose(0, 1),
    "would cross the ragged dimension": lambda x: x.reshape(4, -1),
    "two ragged dimensions": lambda x: x @ x.mT,
    "too short": lambda x: x[:, 0],
    "no mask fits": lambda x: wick.scaled_dot_product_attention(x, x, x, randn(7, 7)),
    "tril: does not support nested tensors": lambda x: x.tril(),
    "is not one array": lambda x: x.numpy(),
}


@cases(REFUSALS)
def test_refusals_give_the_reason(name):
    with pytest.raises(wick.Error, match=re.escape(name)):
        REFUSALS[name](wick.nested(members(2)))


def test_repr_shows_the_members():
    x = wick.nested([torch.ones(2, 1), torch.zeros(0, 1)])
    assert repr(x) == "nested([\n  tensor([[1.],\n          [1.]]),\n  tensor([], size=(0, 1)),\n])"
