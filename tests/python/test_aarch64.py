"""Files that this machine compiles for Arm, run under qemu-user by a cross-built libwick_rt."""

import os
import subprocess

import pytest
import torch
import torch.ao.quantization.fx._decomposed
from exporting import ROOT, command, export, program
from test_compiled import all_in_one, layers
from torch.utils import _pytree as pytree

import wick

pytestmark = pytest.mark.aarch64

# The one input's bytes go in, and those of the outputs come out.
RUNNER = r"""
#include <stdio.h>
#include <wick.h>

static float input[1 << 16];

int main(int argc, char** argv) {
  wick_model* model;
  wick_tensor_info info;
  DLManagedTensor* outputs[8];
  fread(input, 1, sizeof input, stdin);
  if (wick_load_compiled(argv[argc - 1], NULL, &model) != WICK_OK ||
      wick_input_info(model, 0, &info) != WICK_OK ||
      wick_run(model, &(DLTensor){input, {kDLCPU, 0}, info.ndim, info.dtype, (int64_t*)info.shape},
               1, outputs, wick_output_count(model)) != WICK_OK)
    return fputs(wick_error_message(), stderr), 1;
  for (size_t i = 0; i < wick_output_count(model); ++i) {
    const DLTensor* y = &outputs[i]->dl_tensor;
    size_t count = 1;
    for (int d = 0; d < y->ndim; ++d) count *= y->shape[d];
    fwrite(y->data, y->dtype.bits / 8, count, stdout);
  }
}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """`scripts/test-aarch64` has built the library, and names its system's root."""
    root, build = os.environ["WICK_TEST_SYSROOT"], ROOT / "build/aarch64"
    runner = tmp_path_factory.mktemp("aarch64") / "runner"
    compiler = f"clang-19 --target=aarch64-linux-gnu --sysroot={root} -fuse-ld=lld -xc -".split()
    flags = [f"-I{ROOT}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-lwick_rt", "-o", runner]
    subprocess.run([*compiler, *flags], input=RUNNER, text=True, check=True)

    def emulate(cpu, file, x):
        line = ["qemu-aarch64", "-cpu", cpu, "-L", root, runner, file]
        return subprocess.run(line, input=x.numpy().tobytes(), capture_output=True, check=False)

    return emulate


@pytest.mark.parametrize("cpu", ["cortex-a53", "neoverse-n1", "max"])
@pytest.mark.parametrize(
    ("precision", "error"), [(None, 1e-5), ("bfloat16", 0.01), ("int8", 0.03), ("int4", 0.2)]
)
def test_each_processor_finds_its_code(run, tmp_path, cpu, precision, error):
    module, x, file = layers(), torch.randn(9, 32, 4, 4), tmp_path / "model.wick"
    archive = export(tmp_path / "model.pt2", module, x)
    cpus = ["avx2", "neon", "neon-dotprod", "neon-bf16"]
    wick.compile_archive(archive, file, precision, cpus=cpus, threads=[2])
    done = run(cpu, file, x)
    assert done.returncode == 0, done.stderr
    want = module(x).detach().flatten()
    assert (
        torch.frombuffer(bytearray(done.stdout), dtype=x.dtype) - want
    ).norm() < error * want.norm()


def test_every_kind_of_step(run, tmp_path):
    x, file = torch.randn(5, 6), tmp_path / "model.wick"
    wick.compile_archive(export(tmp_path / "model.pt2", all_in_one(), x), file, cpus="neon")
    *tensors, number = pytree.tree_leaves(all_in_one()(x))
    got = run("cortex-a53", file, x).stdout
    want = torch.cat([each.flatten() for each in tensors])
    torch.testing.assert_close(torch.frombuffer(bytearray(got[:-8]), dtype=x.dtype), want)
    assert int.from_bytes(got[-8:], "little") == number


def test_an_older_processor_is_refused(run, tmp_path):
    x, file = torch.ones(2), tmp_path / "model.wick"
    archive = export(tmp_path / "model.pt2", torch.nn.ReLU(), x)
    wick.compile_archive(archive, file, cpus="neon-bf16")
    assert (
        b"no code for this processor (aarch64 with dotprod)" in run("neoverse-n1", file, x).stderr
    )


def test_an_archives_own_bytes(run, tmp_path):
    def forward(self, x):
        levels = quantized.quantize_per_tensor(x, 0.05, 128, 0, 255, torch.uint8)
        rounded = quantized.dequantize_per_tensor(levels, 0.05, 128, 0, 255, torch.uint8)
        weight = quantized.dequantize_per_tensor(self.weight, 0.01, 0, -127, 127, torch.int8)
        return torch.nn.functional.linear(rounded, weight)

    quantized = torch.ops.quantized_decomposed
    weight = torch.nn.Buffer(torch.randint(-127, 128, (48, 64), dtype=torch.int8))
    module, x, file = program(forward, weight=weight), torch.randn(9, 64), tmp_path / "model.wick"
    archive = export(tmp_path / "model.pt2", module, x)
    assert "mixed bytes" in command("inspect", archive, "--kernels", "--cpu", "neon-bf16").stdout
    wick.compile_archive(archive, file, cpus="neon-bf16")
    got = torch.frombuffer(bytearray(run("max", file, x).stdout), dtype=x.dtype)
    torch.testing.assert_close(got, module(x).flatten())
