"""Programs that every supported PyTorch can export. `make versions` runs them on the two ends."""

import pytest
import torch
from exporting import assert_same, both_forms, program
from torch import nn
from torch.export import Dim

pytestmark = pytest.mark.versions


def cached(self, x):
    self.seen.add_(x.sum((0, 1)))
    return {"scaled": x * self.seen, "rest": (x.shape[1], None)}


def branching(self, x):
    return torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x,))


def selecting(self, x):
    return x[x > 0].sum(), x.topk(2).indices, x.bfloat16() * 2


PROGRAMS = {
    "encoder": lambda: nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval(),
    "convolution": lambda: program(
        lambda self, x: self.net(x.mT[..., None].expand(-1, -1, -1, 6)),
        net=nn.Sequential(
            nn.Conv2d(8, 4, 3, padding=1), nn.BatchNorm2d(4), nn.GELU(), nn.Upsample(None, 2)
        ),
    ),
    "tied": lambda: program(
        lambda self, x: self.table(x.argmax(-1)) @ self.table.weight.T, table=nn.Embedding(8, 5)
    ),
    "state": lambda: program(cached, seen=nn.Buffer(torch.zeros(8))),
    "branch": lambda: program(branching),
    "data": lambda: program(selecting),
}


@both_forms
@pytest.mark.parametrize("name", PROGRAMS)
def test_an_archive_loads(load, name, decompose):
    module, x = PROGRAMS[name](), torch.randn(2, 5, 8)
    model = load(module, x, decompose=decompose, dynamic_shapes=({1: Dim.AUTO},))
    assert_same(model.sample_inputs()[0][0], x)
    for each in x, -x, torch.randn(2, 9, 8):
        assert_same(model(each), module(each))
