"""The installed tree, as programs in C and C++ use it."""

import re
import subprocess

import torch
from exporting import DIGITS, ROOT, export, program
from torch import nn

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(outside C CXX)
find_package(wick 0.1 REQUIRED)
foreach(source {root}/examples/digits/read_digits.cpp {root}/examples/c/run.c)
  get_filename_component(name ${{source}} NAME_WE)
  add_executable(${{name}} ${{source}})
  target_link_libraries(${{name}} PRIVATE wick::wick)
endforeach()
"""


def output_of(*words):
    return subprocess.check_output(words, text=True)


def test_an_outside_project_builds_with_cmake(installed, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT.format(root=ROOT))
    build = tmp_path / "build"
    output_of("cmake", "-S", tmp_path, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={installed}")
    output_of("cmake", "--build", build)
    assert re.findall(r"(\d) \(", output_of(build / "read_digits", DIGITS)) == list("31495")
    assert output_of(build / "run", DIGITS).startswith("images [2, 1, 16, 16]\noutput [2, 10] ")


def test_the_command_finds_its_library(installed):
    assert "float32[5, 10]" in output_of(installed / "bin/wick", "run", DIGITS)


def test_nothing_of_llvm_or_the_compiler_shows(installed):
    headers = list(installed.glob("include/**/*.h"))
    assert installed / "include/wick.h" in headers
    assert not [each for each in headers if each.parent.name in ("compiler", "cpu", "gpu")]
    assert not [each for each in headers if re.search(r"#include .(llvm|Eigen)", each.read_text())]
    exported = output_of("nm", "-DC", "--defined-only", *installed.glob("**/libwick.so"))
    assert " wick_load\n" in exported
    assert not re.search(r" [A-Za-z] LLVM[A-Z]|llvm::", exported)


def test_the_library_exports_only_what_its_headers_name(installed):
    words = {
        word
        for header in installed.glob("include/**/*.h")
        for word in re.findall(r"\w+", header.read_text())
    }
    exported = output_of("nm", "-DCj", "--defined-only", *installed.glob("**/libwick.so"))
    # Not every nm can demangle a template with constraints.
    ours = re.compile("wick_|wick::|^_ZNK?4wick")
    assert [line for line in exported.splitlines() if not ours.search(line)] == []
    names = set(re.findall(r"wick_\w+|wick(?:::\w+)+", exported))
    assert {"wick_load", "wick::Model::call"} < names
    assert [name for name in names if not set(name.split("::")) <= words] == []


def test_the_library_has_its_version_and_its_earlier_name(installed):
    (library,) = installed.glob("**/libwick.so")
    assert "soname: [libwick.so.1]" in output_of("readelf", "--dynamic", library)
    assert library.with_suffix(".so.0").resolve() == library.resolve()


def test_the_c_example_builds_with_pkg_config(build_and_run, tmp_path):
    module = program(lambda self, x, flag: (x + torch.arange(3), flag))
    path = export(tmp_path / "model.pt2", module, torch.ones(3), torch.tensor(True))
    shown = build_and_run((ROOT / "examples/c/run.c").read_text(), "c", path)
    assert shown == "x [3]\nflag []\noutput.0 [3] 0 1 2\noutput.1 []\n"


SESSIONS = r"""
#include <stdio.h>
#include <wick.h>

static void call(wick_model* model) {
  float x[] = {1, 2};
  int64_t size = 2;
  DLTensor input = {x, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &size, NULL, 0};
  DLManagedTensor* outputs[2];
  if (wick_run(model, &input, 1, outputs, 2) != WICK_OK) return;
  printf("%g", x[1]);
  x[1] = -1;
  for (int i = 0; i < 2; ++i) {
    float* values = outputs[i]->dl_tensor.data;
    printf(" %g", values[1]);
    values[1] = -1;
    outputs[i]->deleter(outputs[i]);
  }
  printf("\n");
}

int main(int argc, char** argv) {
  wick_model *model, *session;
  if (argc != 2 || wick_load(argv[1], NULL, &model) != WICK_OK) return 1;
  call(model);
  if (wick_new_session(model, &session) != WICK_OK) return 1;
  call(model);
  wick_free(model);
  call(session);
  call(session);
  if (wick_reset(session) != WICK_OK) return 1;
  call(session);
  wick_free(session);
  return 0;
}
"""


def test_in_c_sessions_are_apart_and_results_are_the_callers_own(build_and_run, tmp_path):
    module = program(lambda self, x: (x.mul_(2), self.sum.add_(x)), sum=nn.Buffer(torch.zeros(2)))
    shown = build_and_run(SESSIONS, "c", export(tmp_path / "model.pt2", module, torch.ones(2)))
    assert shown.splitlines() == ["4 4 4", "4 4 8", "4 4 4", "4 4 8", "4 4 4"]
