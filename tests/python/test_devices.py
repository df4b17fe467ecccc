"""Tensors and models on each accelerator that is present. Every new kernel takes a while."""

import math
import os
import pickle

import pytest
import torch
from against_torch import assert_values_agree, call, each, randint, randn
from exporting import command, export, program, refused
from torch import nn

import wick

CHOSEN = os.environ.get("WICK_TEST_DEVICE")
ACCELERATORS = [CHOSEN] if CHOSEN else [name for name in wick.devices() if name != "cpu"]


@pytest.fixture(params=ACCELERATORS)
def device(request):
    return wick.empty(0, device=request.param).device


def put(tensor, device):
    return wick.from_dlpack(tensor).to(device)


def get(tensor):
    return torch.from_dlpack(tensor.to("cpu"))


def cost(action):
    before = wick.stats()
    result = action()
    return result, {key: value - before[key] for key, value in wick.stats().items()}


@each(
    call("add.Tensor", randn(5, 7).t(), randn(5), alpha=2),
    call("mul_.Tensor", randn(4, 6, dtype=torch.float16)[:, ::2], randn(3, dtype=torch.float16)),
    call("sum", randint(-9, 9, 200_000).float()),
    call("amax", randn(300, 40), [0]),
    call("_softmax", randn(3, 700), 1, False),
    call("cumsum", randn(3, 50), 1),
    call("index_add", randn(4, 3), 0, randint(0, 4, 9), randn(9, 3)),
    call("sort.stable", randn(3, 9), stable=True),
    call("nonzero", randint(0, 2, 4, 5)),
    call("cat", [randn(2, 3), randint(0, 5, 2, 1), randn(2, 4, dtype=torch.float64)], 1),
    call("cat", [randn(2) for _ in range(300)]),
)
def test_operators(call, device):
    assert_values_agree(call, device)


def test_a_view_is_read_in_place(device):
    source = randn(1000)
    x = put(source, device)
    result, work = cost(lambda: x[2::3] + 2)
    assert (work["launches"], work["bytes_allocated"]) == (1, result.nbytes)
    assert result.device == device
    assert torch.equal(get(result), source[2::3] + 2)


def test_attention_reads_strided_inputs_in_place(device):
    source = randn(1, 70, 3, 2, 16)
    parts = put(source, device).permute(2, 0, 3, 1, 4).unbind()
    result, work = cost(lambda: wick.scaled_dot_product_attention(*parts))
    assert work["launches"] == 1
    expected = nn.functional.scaled_dot_product_attention(*source.permute(2, 0, 3, 1, 4).unbind())
    torch.testing.assert_close(get(result), expected)


def test_random_streams_are_the_cpus(device):
    def draws(where):
        x, generator = wick.empty(10_000, device=where), wick.Generator(3)
        return get(x.uniform_(generator=generator).clone()), get(
            x.exponential_(generator=generator)
        )

    (uniform, exponential), expected = draws(device), draws("cpu")
    assert torch.equal(uniform, expected[0])
    assert exponential.min() > 0
    torch.testing.assert_close(exponential, expected[1])


def test_a_bad_index_is_reported(device):
    x = put(randn(4), device)
    with refused("index_select: an index is out of range"):
        x.index_select(0, put(torch.tensor([1, 4]), device))
    assert x.index_select(0, put(torch.tensor([1, 3]), device)).tolist() == x.tolist()[1::2]


def test_a_model_takes_host_inputs_and_keeps_its_state_on_the_device(device, tmp_path):
    def forward(self, x, seen):
        self.total.add_(self.linear(x).relu().sum(0))
        seen.add_(1)
        return self.total * 2

    module = program(forward, linear=nn.Linear(9, 12).requires_grad_(False))
    module.register_buffer("total", torch.zeros(12))
    x, seen = randn(10, 9), torch.zeros(2)
    model = wick.load(export(tmp_path / "model.pt2", module, x, seen.clone()), device=device)
    module.total.zero_()
    for given in (x, put(x, device)):
        result = model(given, seen)
        assert result.device == device
        torch.testing.assert_close(get(result), module(x, torch.zeros(2)))
    assert seen.tolist() == [2, 2]
    assert model.state()["total"].device == device
    copy = pickle.loads(pickle.dumps(model))
    torch.testing.assert_close(get(copy(x, seen)), module(x, seen))


def test_a_kernel_takes_a_bounded_number_of_arrays(device):
    parts = [put(torch.full((3,), float(i)), device) for i in range(100)]
    total, work = cost(lambda: wick.compile(lambda *each: sum(each))(*parts))
    assert total.tolist() == [4950] * 3
    assert 3 <= work["launches"] <= 5


def test_without_float64_only_float64_is_refused(device, monkeypatch):
    monkeypatch.setenv("WICK_GPU", "without-float64")
    x = randn(2, 9, 4, dtype=torch.bfloat16)
    there = put(x, device)
    for scalar in (0.1, -3e30, 0.0, 1e300, -math.inf, math.nan):
        torch.testing.assert_close(get(there * scalar), x * scalar, equal_nan=True)
    torch.testing.assert_close(get(there.sin()), x.sin())
    result = wick.scaled_dot_product_attention(there, there, there)
    expected = nn.functional.scaled_dot_product_attention(*[x.float()] * 3)
    torch.testing.assert_close(get(result), expected.bfloat16())
    with refused(f"this needs float64, which {device} lacks"):
        there.double()


def test_gradients_stay_on_the_device(device):
    x = randn(6)
    gradient = wick.grad(lambda t: t.sin().sum())(put(x, device))
    assert gradient.device == device
    torch.testing.assert_close(get(gradient), x.cos())


def test_a_failed_allocation_is_an_error(device):
    with refused(f"cannot allocate {4 << 40} bytes on {device}"):
        wick.zeros(1 << 40, device=device)


def test_elements_are_not_lent_to_the_host(device):
    with refused(device):
        put(randn(2), device).numpy()


def test_missing_and_unknown_devices():
    with refused("cuda:63: "):
        wick.zeros(1, device="cuda:63")
    with refused('but got "abacus"'):
        wick.zeros(1, device="abacus")


def test_the_command_lists_each_kind():
    names = [line.split()[0] for line in command("devices").stdout.splitlines()]
    assert {name.partition(":")[0] for name in names} == {"cpu", "opencl", "cuda"}
    assert set(wick.devices()) <= set(names)
