"""Inside another program: signals, forks, a shared cache, and limits that the system sets."""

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


def test_the_default_thread_count_follows_the_affinity():
    script = """
    import os, wick
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print(wick.get_num_threads())
    """
    assert python(script, WICK_NUM_THREADS="") == "1\n"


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
