"""Valid inputs for each fuzz target to start from."""

import functools
import io
import json
import random
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
import torch.nn.functional as F
from torch import nn

import wick


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, y):
        return self.function(x, y)


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 2)
        self.total = nn.Buffer(torch.zeros(2))

    def forward(self, x, y):
        return {"total": self.total.add_(self.linear(x * y).sum(0))}


def without_gradient(x, y):
    with torch.no_grad():
        return x.add_(y)[1:].t()


def scanned(x, y):
    from torch._higher_order_ops.scan import scan

    return scan(lambda carry, row: (carry + row, carry * row), y[0].clone(), x)


FUNCTIONS = [
    lambda x, y: torch.cat([x, y[1:, 1:3].repeat(1, 2)]).view(-1, 2).softmax(0),
    lambda x, y: (x.as_strided((2, 2), (3, 1), 1) @ y[:2]).split(2, 1),
    lambda x, y: x[x > 0].sum() + y.gather(1, y.argsort(1)).cumsum(0),
    lambda x, y: F.conv2d(F.pad(x, (1, 2))[None, None], y[None, None, :2], stride=2),
    lambda x, y: F.scaled_dot_product_attention(x[None], y[None], y[None], is_causal=True),
    lambda x, y: torch.cond(x.sum() > 0, torch.add, torch.mul, (x, y)),
    lambda x, y: x.new_zeros(x.shape[0] // 2 + 1).index_fill(0, y.long()[0] * 0, 2),
    lambda x, y: torch.vmap(torch.dot)(x, y),
    without_gradient,
    scanned,
]


def entries_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(entries, compression=zipfile.ZIP_STORED):
    return saved(write_zip, entries, compression)


def write_zip(file, entries, compression):
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
            archive.getinfo(name).CRC = 0  # None is recorded, so that mutations reach the parsers.


def saved(save, *arguments, **keywords):
    file = io.BytesIO()
    save(file, *arguments, **keywords)
    return file.getvalue()


def exported(module, dynamic, decompose):
    """The archive's entries, without the stack traces that would soak up most mutations."""
    sizes = [{0: torch.export.Dim.AUTO}] * 2 if dynamic else None
    program = torch.export.export(
        module, (torch.rand(3, 4), torch.rand(3, 4)), dynamic_shapes=sizes
    )
    program = program.run_decompositions({}) if decompose else program
    entries = entries_of(saved(lambda file: torch.export.save(program, file)))
    graph = next(name for name in entries if name.endswith("models/model.json"))
    unread = ("metadata", "device", "requires_grad")
    document = json.loads(
        entries[graph], object_hook=lambda each: {k: v for k, v in each.items() if k not in unread}
    )
    entries[graph] = json.dumps(document, separators=(",", ":")).encode()
    return entries, entries[graph]


def graph():
    forms = [(False, False), (True, False), (True, True)]
    return [exported(Function(each), *form)[1] for each in FUNCTIONS for form in forms]


def archive():
    entries = [exported(Stateful(), form, form)[0] for form in (False, True)]
    return [*map(zipped, entries), zipped(entries[0], zipfile.ZIP_DEFLATED)]


def compiled():
    modules = [Stateful(), Function(FUNCTIONS[2]), Function(FUNCTIONS[5]), Function(scanned)]
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "model.pt2"), Path(folder, "model.wick")
        for module in modules:
            source.write_bytes(zipped(exported(module, True, False)[0]))
            wick.compile_archive(source, output, cpus="native")
            yield output.read_bytes()


def expression():
    return [
        b"Add(Mul(Integer(4), Symbol('s6', positive=True, integer=True)), Integer(-1))",
        b"FloorDiv(Mod(Max(s0, 3), s11), CeilDiv(s0, 2)) + ModularIndexing(s0, 2, s11)",
        b"L['x'].size()[0] % 2 == 0 and not (s0 // 3 <= s11 ** 2 or s0 != 9223372036854775807)",
        b"math.trunc(torch.sym_float(s0) * Float('0.5', precision=53)) if s0 > 1 else -s11 << 2",
        b"min(abs(s0 - s11), s0 & 12, s0 | 3, round(s0 / 7), math.ceil(math.sqrt(s0)) >> 1)",
        b"round(math.log2(L[<A.B: 1>][0.5]) % 1.5, 1) > (s0 ^ ~s11 & s0) + 3 ** s0",
        b"Piecewise(ExprCondPair(s0, IsNonOverlappingAndDenseIndicator(s0, 2, 2, 1)), 0, true)",
    ]


def pickle():
    x = torch.arange(24.0).view(2, 3, 4)
    calls = [
        ((x, x[1, :, ::2], nn.Parameter(x)), {"n": 2**40, "name": "text"}),
        (({"a": [x.view(torch.uint16), None, 0.5, True]},), {}),
    ]
    savers = [
        functools.partial(torch.save, call, pickle_protocol=protocol)
        for call in calls
        for protocol in (1, 2, 5)
    ]
    files = [entries_of(saved(save)) for save in savers]
    return [data for file in files for name, data in file.items() if name.endswith("data.pkl")]


ARRAYS = {
    "plain": np.arange(6, dtype="<f4").reshape(2, 3),
    "scalar": np.array(True),
    "empty": np.zeros((0, 2), "<i8"),
}


def npy():
    odd = [np.asfortranarray(np.ones((2, 3, 2), ">c8")), np.ones(3, ">i2")]
    singles = [saved(np.save, array) for array in [*ARRAYS.values(), *odd]]
    wide = saved(np.lib.format.write_array, odd[0], (3, 0))
    return [*singles, wide, saved(np.savez, **ARRAYS), saved(np.savez_compressed, **ARRAYS)]


def tensor_files():
    return [safetensors.numpy.save(ARRAYS, {"format": "pt"})]


def operators():
    """The first two bytes choose the operator."""
    dice = random.Random(0)
    return [index.to_bytes(2, "little") + dice.randbytes(24) for index in range(2200)]


SEEDS = {
    "archive": archive,
    "graph": graph,
    "compiled": compiled,
    "expression": expression,
    "pickle": pickle,
    "npy": npy,
    "safetensors": tensor_files,
    "operators": operators,
}
