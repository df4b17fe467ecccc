"""PyTorch's own CUDA tensors in wick. These need a real GPU: see scripts/check-gpu."""

import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import wick

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")


@pytest.fixture(params=["default", "another"])
def _on_a_stream(request):
    with torch.cuda.stream(torch.cuda.Stream() if request.param == "another" else None):
        yield


@pytest.mark.usefixtures("_on_a_stream")
def test_tensors_cross_without_a_copy_and_in_order():
    x = torch.zeros(1 << 26, device="cuda")
    for _ in range(50):
        x += 1
    back = torch.from_dlpack(wick.from_dlpack(x[1:]).mul_(2))
    assert back.data_ptr() == x[1:].data_ptr()
    assert (back == 100).all()


@pytest.mark.usefixtures("_on_a_stream")
def test_torch_compile_trains():
    torch._dynamo.reset()
    eager = nn.Sequential(nn.Linear(40, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 9)).cuda()
    ours, x = copy.deepcopy(eager), torch.randn(33, 40, device="cuda")
    got, want = torch.compile(ours, backend="wick", options={"strict": True})(x), eager(x)
    assert_close(got, want)
    (got + want).square().mean().backward()
    assert_close(*([each.grad for each in model.parameters()] for model in (ours, eager)))


def test_an_upload_from_pinned_memory_has_the_values_of_its_time():
    busy, pinned = torch.ones(8192, 8192, device="cuda"), torch.ones(1 << 20).pin_memory()
    busy @ busy
    there = wick.from_dlpack(pinned).to("cuda")
    pinned.zero_()
    assert there.min().item() == 1
