"""Compiled files: the same bits as a load gives, with nothing compiled at run time."""

import copy
import pickle
import platform
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from exporting import ROOT, assert_same, command, export, program, python, refused
from test_install import output_of
from torch import nn
from torch._higher_order_ops.scan import scan
from torch.export.pt2_archive._package import package_pt2
from torch.utils import _pytree as pytree

import wick

ROWS = ({0: torch.export.Dim("rows")},)
VERSION_1 = Path(__file__).with_name("version_1.wick")
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")


@pytest.fixture
def build(tmp_path):
    """Exports a copy of a module, and gives the archive and its compiled file."""

    def export_and_compile(module, *args, precision=None, cpus="native", threads=(2,), **options):
        archive = export(tmp_path / "model.pt2", *copy.deepcopy((module, *args)), **options)
        file = tmp_path / "model.wick"
        wick.compile_archive(archive, file, precision, cpus=cpus, threads=threads)
        return archive, file

    return export_and_compile


def as_torch(result):
    return pytree.tree_map_only(wick.Tensor, torch.from_dlpack, result)


def assert_same_bits(got, want):
    assert_same(got, as_torch(want), rtol=0, atol=0)


def everything(self, x):
    """Packed weights, state, a loop, a branch, a sort, a size from data and a call of `tan`."""
    y = self.layer(x).tan().sort(1).values
    last, steps = scan(lambda carry, row: (carry * 0.5 + row, carry * row), x.new_ones(20), y)
    self.total.add_(last)
    chosen = torch.cond(x.sum() > 0, lambda t: t * 2, lambda t: t - 1, (steps,))
    return {"chosen": chosen.t(), "positive": x[x > 0], "total": self.total + 0, "rows": len(x.t())}


def all_in_one():
    layer = nn.Linear(6, 20).requires_grad_(False)
    layer.weight.copy_(torch.arange(120.0).view(20, 6).sin() / 8)
    layer.bias.zero_()
    return program(everything, layer=layer, total=nn.Buffer(torch.ones(20)))


def test_every_kind_of_step_gives_the_bits_of_a_load_and_builds_nothing(build):
    archive, file = build(all_in_one(), torch.rand(3, 6), dynamic_shapes=ROWS)
    inputs = [torch.rand(3, 6), -torch.rand(6, 40).t(), torch.rand(1, 6).double()]
    loaded = wick.load(archive)
    wanted = [loaded(x) for x in inputs]
    built, model = wick.stats()["kernels_built"], wick.load_compiled(file)
    for x, want in zip(inputs, wanted, strict=True):
        assert_same_bits(model(x), want)
    assert_same_bits(model.session()(inputs[0]), wanted[0])
    model.reset()
    assert_same_bits(model(inputs[0]), wanted[0])
    assert wick.stats()["kernels_built"] == built


def test_a_file_of_version_1_still_runs():
    """It is `all_in_one()` with any rows, compiled for sse2 and neon and 2 threads."""
    model, module = wick.load_compiled(VERSION_1), all_in_one()
    for x in torch.rand(5, 6), -torch.rand(2, 6):
        assert_same(model(x), module(x))
    assert model.sample_inputs()[0][0].shape == (3, 6)


def test_random_numbers_are_those_of_a_load(build):
    archive, file = build(program(lambda self, x: x + torch.randn_like(x)), torch.ones(9))
    draws = []
    for model in wick.load(archive), wick.load_compiled(file):
        wick.manual_seed(3)
        draws.append([model(torch.ones(9)).tolist() for _ in range(2)])
    assert draws[0] == draws[1]
    assert draws[0][0] != draws[0][1]


def test_fixed_arguments_samples_and_extra_files_are_kept(tmp_path):
    module = program(lambda self, pair, *, scale, name: (pair["a"] * scale, None, self.w, 2.5))
    module.w = nn.Buffer(torch.arange(3.0))
    kwargs = {"scale": 3, "name": "first"}
    exported = torch.export.export(module, ({"a": torch.rand(2)},), kwargs)
    torch.export.save(exported, tmp_path / "a.pt2", extra_files={"labels": "cat\ndog"})
    wick.compile_archive(tmp_path / "a.pt2", tmp_path / "a.wick")
    (tmp_path / "a.pt2").unlink()
    model = wick.load_compiled(tmp_path / "a.wick")
    model.sample_inputs()[0][0]["a"].zero_()
    args, given = model.sample_inputs()
    assert_same(model(*args, **given), module(*exported.example_inputs[0], **kwargs))
    assert model.extra_files() == {"labels": "cat\ndog"}
    with refused("the value that the export fixed"):
        model(*args, scale=4, name="first")


@pytest.mark.parametrize("dtype", [torch.uint8, torch.half, torch.double, torch.complex128])
def test_an_input_with_other_strides_is_written_to(build, dtype):
    module = program(lambda self, x: x.mul_(2) + 1)
    model = wick.load_compiled(build(module, torch.ones(3, 4, dtype=dtype))[1])
    mine, theirs = (torch.arange(48).view(8, 6).to(dtype) for _ in range(2))
    assert_same(model(mine[::2, 1::2].t()), module(theirs[::2, 1::2].t()))
    assert_same(mine, theirs)


def test_inputs_that_share_written_memory_are_refused(build):
    model = wick.load_compiled(build(program(lambda self, x, y: x.add_(y)), *torch.ones(2, 3))[1])
    x = torch.ones(4)
    with refused("inputs that share memory"):
        model(x[1:], x[:3])
    assert x.tolist() == [1] * 4


def test_each_side_of_a_guard_is_compiled(build):
    module = program(lambda self, x: x.squeeze(0).cumsum(0))
    model = wick.load_compiled(build(module, torch.ones(3, 2), dynamic_shapes=ROWS)[1])
    for rows in 0, 1, 2, 50:
        x = torch.rand(rows, 2)
        assert_same(model(x), module(x))


def test_sizes_without_code_are_named_when_compiling(tmp_path):
    module = program(lambda self, x: x.new_zeros(1).copy_(x[:1]))
    archive = export(tmp_path / "model.pt2", module, torch.ones(3), dynamic_shapes=ROWS)
    file = tmp_path / "model.wick"
    assert "will refuse sizes where" in command("compile", archive, "-o", file).stderr
    assert "refused sizes" in command("inspect", file).stdout
    with refused("has no code for s"):
        wick.load_compiled(file)(torch.ones(0))


class Memory(nn.Module):
    def __init__(self, writes, size=3):
        super().__init__()
        self.kept, self.writes = nn.Buffer(torch.zeros(size)), writes

    def forward(self, x):
        return self.kept.copy_(x).sum() if self.writes else self.kept * x


def write_and_read(path, read_size=3):
    modules = {"write": Memory(True), "read": Memory(False, read_size)}
    programs = {k: torch.export.export(m, (torch.ones_like(m.kept),)) for k, m in modules.items()}
    package_pt2(str(path), exported_programs=programs)
    return path


def test_programs_share_the_state_that_is_named(tmp_path):
    archive, file, x = write_and_read(tmp_path / "a.pt2"), tmp_path / "a.wick", torch.rand(3)
    wick.compile_archive(archive, file, shared_state="kept")
    for both in wick.load_programs(archive, ["kept"]), wick.load_compiled_programs(file):
        both["write"](x)
        assert_same(both["read"](x), x * x)
        assert_same(both["read"].session()(x), x * 0)
    apart = wick.load_programs(archive)
    apart["write"](x)
    assert_same(pickle.loads(pickle.dumps(apart["read"]))(x), x * 0)
    assert_same(wick.load_compiled(file, program="write")(x), x.sum())
    assert "float32[] = 3" in command("run", archive, "--program", "write").stdout
    with refused("has no program 'other'"):
        wick.load_compiled(file, program="other")


@pytest.mark.parametrize(
    ("name", "message"), [("kept", "to be float32["), ("lost", "no program has a buffer 'lost'")]
)
def test_state_that_cannot_be_shared_is_refused(tmp_path, name, message):
    archive = write_and_read(tmp_path / "a.pt2", read_size=4)
    with refused(message):
        wick.load_programs(archive, name)
    with refused(message):
        wick.compile_archive(archive, tmp_path / "a.wick", shared_state=name)
    assert not (tmp_path / "a.wick").exists()


def layers():
    """Widths that fill a wide processor's panels, and widths that leave a part of the last."""
    return program(
        lambda self, x: self.head(F.gelu(self.dense(self.image(x).relu().flatten(1)))),
        image=nn.Sequential(nn.Conv2d(32, 80, 3, padding=1), nn.Conv2d(80, 40, 1)),
        dense=nn.Linear(40 * 16, 512),
        head=nn.Linear(512, 75),
    )


NARROWER = """
import sys, numpy as np, wick
archive, file, precision = sys.argv[1:]
wick.compile_archive(archive, file, precision, cpus=["sse2", "avx512"], threads=[2])
loaded, compiled = wick.load(archive, precision=precision), wick.load_compiled(file)
for rows in 1, 3, 19:
    x = np.random.default_rng(rows).standard_normal((rows, 32, 4, 4), np.float32)
    assert (loaded(x).numpy() == compiled(x).numpy()).all()
"""


@on_x86
@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8", "int4"])
def test_a_narrow_processor_reads_a_wide_ones_weights(build, precision):
    x = torch.ones(2, 32, 4, 4)
    archive, file = build(layers(), x, cpus="avx512", precision=precision, dynamic_shapes=ROWS)
    alone = file.stat().st_size
    python(NARROWER, archive, file, precision, WICK_CPU="sse2")
    assert file.stat().st_size < 1.6 * alone


@on_x86
def test_the_usual_processors_follow_the_precision(build):
    def names(precision):
        file = build(nn.Linear(64, 64), torch.ones(2, 64), precision=precision, cpus=())[1]
        lines = command("inspect", file).stdout.splitlines()
        return [line.split()[1] for line in lines if line.startswith("  for ")]

    assert names(None) == ["avx512", "avx2"]
    assert names("int8") == ["avx512-vnni", "avx512", "avx2-vnni", "avx2"]
    assert names("bfloat16") == ["avx512-bf16", "avx512", "avx2"]


@on_x86
def test_a_processor_that_fits_none_is_told_what_there_is(build):
    file = build(nn.ReLU(), torch.ones(2), cpus=["neon", "neoverse-v1"])[1]
    with refused("only for neoverse-v1 (aarch64 with dotprod, i8mm, bf16), neon (aarch64)"):
        wick.load_compiled(file)
    assert "used here" not in command("inspect", file).stdout


def test_the_same_inputs_give_the_same_bytes(tmp_path):
    archive = export(tmp_path / "model.pt2", layers(), torch.ones(2, 32, 4, 4))
    script = "import sys, wick; wick.compile_archive(*sys.argv[1:], 'int8', threads=[4])"
    for number in 1, 3:
        settings = {"WICK_NUM_THREADS": number, "MALLOC_PERTURB_": number}
        python(script, archive, tmp_path / f"{number}.wick", **settings)
    assert (tmp_path / "1.wick").read_bytes() == (tmp_path / "3.wick").read_bytes()


def test_any_number_of_threads_gives_the_same_bits(build):
    x = torch.randn(9, 32, 4, 4)
    file = build(layers(), x, threads=[1, 4])[1]
    first, *others = (wick.load_compiled(file, threads=count)(x) for count in (1, 3, 5))
    assert_same_bits(others, [first] * 2)


def test_damage_anywhere_is_refused(tmp_path):
    whole, file = VERSION_1.read_bytes(), tmp_path / "model.wick"
    for place in [*range(64), *np.random.default_rng(0).integers(len(whole), size=100)]:
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in flipped, whole[:place], whole + b"\0":
            file.write_bytes(damaged)
            with refused("model.wick: "):
                wick.load_compiled(file)
    file.write_bytes(whole[:8] + struct.pack("<q", 7) + whole[16:])
    with refused("has the format version 7"):
        wick.load_compiled(file)


def test_code_is_run_only_where_the_caller_expects_it(build, tmp_path):
    archive, file = build(nn.ReLU(), torch.ones(2))
    with refused("load_compiled"):
        wick.load(file.read_bytes())
    with refused("a zip archive, which `load` opens"):
        wick.load_compiled(archive)
    with refused("would replace its archive"):
        wick.compile_archive(archive, archive)
    assert "float32[2] = [1, 1]" in command("run", file).stdout
    assert "median" in command("bench", file, "--seconds", 0, "--profile").stdout
    assert "chosen when" in command("run", file, "--precision", "int8", status=1).stderr
    assert "load_compiled" in command("run", file.rename(tmp_path / "b.pt2"), status=1).stderr


def test_no_page_is_writable_and_executable():
    script = (
        "import sys, wick; m = wick.load_compiled(sys.argv[1]); print(open(sys.argv[2]).read())"
    )
    rights = {
        line.split()[1] for line in python(script, VERSION_1, "/proc/self/maps").split("\n")[:-2]
    }
    assert "r-xp" in rights
    assert "rwxp" not in rights


def test_what_a_compiled_model_lacks_is_said():
    model = wick.load_compiled(VERSION_1)
    for use in (
        model.parameters,
        lambda: pickle.dumps(model),
        lambda: wick.compile(model)(wick.ones(2, 6)),
    ):
        with refused("`load` its archive for that"):
            use()


PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(outside C)
find_package(wick_rt 0.1 REQUIRED)
foreach(kind rt rt_static)
  add_executable(${{kind}} {root}/examples/c/run.c)
  target_link_libraries(${{kind}} PRIVATE wick::${{kind}})
endforeach()
"""


def test_a_c_program_needs_only_the_runtime(build, installed, tmp_path):
    module = program(lambda self, x: (x + torch.arange(6.0).view(3, 2).t(), x.sum()))
    archive, file = build(module, torch.ones(2, 3))
    (tmp_path / "CMakeLists.txt").write_text(PROJECT.format(root=ROOT))
    folder = tmp_path / "build"
    output_of("cmake", "-S", tmp_path, "-B", folder, "-GNinja", f"-DCMAKE_PREFIX_PATH={installed}")
    output_of("cmake", "--build", folder)
    for kind in "rt", "rt_static":
        assert "output.0 [2, 3] 0 2 4 1 3 5\n" in output_of(folder / kind, file)
        assert not any(name in output_of("ldd", folder / kind) for name in ("fmt", "libwick.so"))
    done = subprocess.run([folder / "rt", archive], capture_output=True, text=True, check=False)
    assert "wick_load_compiled" in done.stderr


PROGRAMS = r"""
#include <stdio.h>
#include <wick.h>

int main(int argc, char** argv) {
  const char* names[] = {"write", "read"};
  wick_model* models[2];
  float x[] = {1, 2, 3};
  int64_t size = 3;
  DLTensor input = {x, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &size, NULL, 0};
  if (wick_load_compiled_programs(argv[argc - 1], NULL, names, 2, models) != WICK_OK) return 1;
  for (int i = 0; i < 2; ++i) {
    DLManagedTensor* output;
    if (wick_run(models[i], &input, 1, &output, 1) != WICK_OK) return 1;
    printf("%g ", ((float*)output->dl_tensor.data)[2 * i]);
    output->deleter(output);
    wick_free(models[i]);
  }
  return 0;
}
"""


def test_programs_share_state_in_c(build_and_run, tmp_path):
    file = tmp_path / "a.wick"
    wick.compile_archive(write_and_read(tmp_path / "a.pt2"), file, shared_state="kept")
    assert build_and_run(PROGRAMS, "c", file, library="wick_rt") == "6 9 "
