"""The setting that keeps convolutions to the direct sum."""

import torch
from exporting import export, python
from torch import nn

COUNT_BLURRED_ZEROS = """
import sys, numpy, wick
x = numpy.zeros((1, 64, 28, 28), "f4")
x[:, :, 13, 13] = numpy.linspace(1, 2, 64)
y = wick.load(sys.argv[1])(x).numpy()
y[:, :, 12:15, 12:15] = 0
print(numpy.count_nonzero(y))
"""


def test_without_it_zeros_are_exact(tmp_path):
    torch.manual_seed(0)
    layer = nn.Conv2d(64, 64, 3, padding=1, bias=False)
    path = export(tmp_path / "model.pt2", layer, torch.zeros(1, 64, 28, 28))
    assert int(python(COUNT_BLURRED_ZEROS, path, WICK_WINOGRAD=0)) == 0
    assert int(python(COUNT_BLURRED_ZEROS, path, WICK_WINOGRAD=1)) > 0
