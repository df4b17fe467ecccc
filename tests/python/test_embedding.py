"""Inside another program: signals, forks, a shared cache, and limits that the system sets."""

import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from exporting import DIGITS, export, program, python

READ_DIGITS = f"""
import wick
model = wick.load({str(DIGITS)!r})
(images,), _ = model.sample_inputs()
def read():
    return model(images.repeat(8, 1, 1, 1)).argmax(1).tolist() == [3, 1, 4, 9, 5] * 8
assert read()
"""

# Each would take hours.
INTERRUPT = """
import os, signal, sys, threading, wick
signal.signal(signal.SIGINT, signal.default_int_handler)
{prepare}
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    run(10**{power})
except KeyboardInterrupt:
    print("stopped", run(3).flatten()[0].item())
"""


def test_ctrl_c_stops_a_loop(tmp_path):
    def count_to(self, limit):
        return torch.while_loop(lambda i: i < limit, lambda i: (i + 1,), (torch.tensor(0),))[0]

    path = export(tmp_path / "model.pt2", program(count_to), torch.tensor(2))
    prepare = "model = wick.load(sys.argv[1]); run = lambda n: model(wick.tensor(n))"
    assert python(INTERRUPT.format(prepare=prepare, power=12), path) == "stopped 3\n"


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_one_long_kernel(threads):
    prepare = "run = wick.compile(lambda n: (wick.arange(n)[:, None] ^ wick.arange(n)).sum(1))"
    script = INTERRUPT.format(prepare=prepare, power=7)
    assert python(script, WICK_NUM_THREADS=threads) == "stopped 3\n"


def test_a_forked_child_runs_and_compiles():
    script = """
import os
if os.fork() == 0:
    os._exit(0 if read() and wick.arange(4).cumsum(0).tolist() == [0, 1, 3, 6] else 1)
assert os.wait()[1] == 0 and read()
"""
    python(READ_DIGITS + script, WICK_NUM_THREADS=2)


def test_processes_share_a_cache_that_may_be_damaged(tmp_path):
    def run_together():
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: python(READ_DIGITS, WICK_CACHE_DIR=tmp_path), range(4)))
        return {file: file.read_bytes() for file in (tmp_path / "kernels").iterdir()}

    entries = run_together()
    assert entries
    assert not any(file.suffix for file in entries)
    for number, (file, data) in enumerate(entries.items()):
        file.write_bytes(data[:-100] + bytes(100 * (number % 2)))
    assert run_together() == entries


def test_a_full_or_unwritable_cache_costs_only_time(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    python(full + READ_DIGITS, WICK_CACHE_DIR=tmp_path)
    assert not list((tmp_path / "kernels").iterdir())
    python(READ_DIGITS, WICK_CACHE_DIR="/proc/self")
    python(READ_DIGITS, WICK_CACHE_DIR=tmp_path / "off", WICK_CACHE_MB=0)
    assert not (tmp_path / "off").exists()


@pytest.mark.parametrize(("share", "most"), [("1", 1), ("1,4", 1), ("999", 999), ("many", 999)])
def test_the_default_thread_count_is_a_workers_share(share, most):
    script = "import wick; print(wick.get_num_threads())"
    usual = int(python(script, OMP_NUM_THREADS=""))
    assert int(python(script, OMP_NUM_THREADS=share)) == min(most, usual)
    assert int(python(script, OMP_NUM_THREADS=share, WICK_NUM_THREADS=3)) == 3


def test_the_default_thread_count_follows_the_affinity():
    script = """
    import os, wick
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print(wick.get_num_threads())
    """
    assert python(script, WICK_NUM_THREADS="") == "1\n"


# Prints the number of threads, and then the CPUs that each of wick's workers may run on.
WORKERS = """
import os, wick
{prepare}
others = set(os.listdir("/proc/self/task"))
wick.ones(2**22).sin()
workers = set(os.listdir("/proc/self/task")) - others
print(wick.get_num_threads(), *[sorted(os.sched_getaffinity(int(each))) for each in workers])
"""
# Loading it binds the thread, as importing PyTorch does.
OPENMP = """
import ctypes, importlib.util, pathlib
lib = pathlib.Path(importlib.util.find_spec("torch").origin).parent / "lib"
ctypes.CDLL(next(lib.glob("libgomp*"), "libgomp.so.1"))
assert len(os.sched_getaffinity(0)) == 1
"""


@pytest.mark.parametrize("binding", [{"OMP_PROC_BIND": "close"}, {"OMP_PLACES": "threads"}])
def test_openmp_binding_costs_no_cpus(binding):
    unbound = python(WORKERS.format(prepare=""))
    assert python(WORKERS.format(prepare=OPENMP), **binding) == unbound


@pytest.mark.parametrize("prepare", ["{pin}\n{openmp}", "{openmp}\n{pin}"], ids=["before", "after"])
def test_openmp_binding_leaves_the_users_affinity(prepare):
    cpu = max(os.sched_getaffinity(0))
    prepare = prepare.format(pin=f"os.sched_setaffinity(0, [{cpu}])", openmp=OPENMP)
    script = WORKERS.format(prepare=prepare)
    assert python(script, OMP_PROC_BIND="close", WICK_NUM_THREADS="") == "1\n"
    assert python(script, OMP_PROC_BIND="close", WICK_NUM_THREADS=2) == f"2 [{cpu}]\n"


# The interpreter's end lingers, so that the daemon thread is sure to ask for the GIL meanwhile.
DAEMON = """
import collections, itertools, sys, threading, time, types, numpy, wick

class Lingering:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

def stall(*_):
    busy.set()
    while True:
        time.sleep(0.001)

class Array:
    __dlpack__ = stall

class Table(collections.UserDict):
    __iter__ = stall

def serve():
    for i in itertools.count():
        {call}
        busy.set()

model, busy = wick.load(sys.argv[1]), threading.Event()
x = numpy.ones(model.sample_inputs()[0][0].shape, numpy.float32)
sys.modules["lingering"] = Lingering()
threading.Thread(target=serve, daemon=True).start()
busy.wait()
"""
DAEMON_CALLS = {
    "model": "model(x)",
    "operator": "wick.from_dlpack(x).sin()[0]",
    "loading": "wick.load(sys.argv[1])",
    "compiling": "wick.compile(lambda t: (t + i).sin().sum())(x)",
    "tracing": "wick.compile(stall)(x)",
    "differentiating": "wick.grad(stall)(wick.ones(2))",
    "converting an array": "model(Array())",
    "converting a mapping": "model(Table())",
}


@pytest.mark.parametrize("call", DAEMON_CALLS.values(), ids=DAEMON_CALLS)
def test_python_ends_while_a_daemon_thread_calls(call):
    python(DAEMON.format(call=call), DIGITS, WICK_CACHE_MB=0)


def test_a_program_ends_while_a_detached_thread_compiles(build_and_run, monkeypatch):
    text = """
    #include <wick/wick.h>

    #include <atomic>
    #include <cstdio>
    #include <cstdlib>
    #include <thread>

    std::atomic<int64_t> calls;

    void wait_for_calls() {
      for (const int64_t enough = calls + 3; calls < enough;) std::this_thread::yield();
      std::puts("called");
    }

    int main() {
      std::atexit(wait_for_calls);  // Runs after the destructors of what the first call sets up.
      std::thread([] {
        for (;; ++calls) {
          const auto add = [](const wick::Tensor& x) { return wick::sin(x + calls.load()); };
          wick::compile(add)(wick::ones({100'000}));
        }
      }).detach();
      wait_for_calls();
    }
    """
    monkeypatch.setenv("WICK_CACHE_MB", "0")
    assert build_and_run(text, "cpp") == "called\n" * 2


def test_too_little_memory_is_an_error_at_any_point():
    script = f"""
    import resource, sys, wick
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + int(sys.argv[1]) * 2**20, -1))
    try:
        model = wick.load({str(DIGITS)!r})
        (images,), _ = model.sample_inputs()
        print(model(images.repeat(64, 1, 1, 1))[0].argmax().item())
    except (wick.OutOfMemoryError, MemoryError):
        print("refused")
    """
    spare = [1, 8, 60, 130, 140, 160, 200, 270, 340, 4000]
    ends = [python(script, each, WICK_CACHE_MB=0, WICK_NUM_THREADS=4) for each in spare]
    assert (ends[0], ends[-1]) == ("refused\n", "3\n")
    assert set(ends) == {"refused\n", "3\n"}


def test_threads_that_cannot_be_started_are_done_without():
    def with_huge_stacks():
        resource.setrlimit(resource.RLIMIT_STACK, (2**45, resource.RLIM_INFINITY))

    line = [sys.executable, "-m", "wick", "run", DIGITS, "--threads", "4"]
    shown = subprocess.check_output(line, preexec_fn=with_huge_stacks, timeout=300)
    assert b"float32[5, 10]" in shown
