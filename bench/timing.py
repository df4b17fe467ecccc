"""Times calls in turns, so that a machine whose speed drifts treats them all alike."""

import ctypes
import statistics
import time
from collections.abc import Callable, Mapping


def keep_freed_memory() -> None:
    """Spares the peers a fault for each fresh page, as PyTorch's tuning guide advises."""
    trim_threshold, mmap_max = -1, -4  # From glibc's malloc.h.
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def burst(call: Callable[[], object], seconds: float, settle_seconds: float) -> float:
    time.sleep(settle_seconds)  # Lets the previous engine's threads stop spinning.
    call()
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def milliseconds(
    calls: Mapping[str, Callable[[], object]],
    rounds: int,
    burst_seconds: float = 0.4,
    settle_seconds: float = 0.3,
) -> dict[str, float]:
    """For each call, the median over the rounds of its median in a burst."""
    bursts = [
        {name: burst(call, burst_seconds, settle_seconds) for name, call in calls.items()}
        for _ in range(rounds)
    ]
    return {name: 1e3 * statistics.median(each[name] for each in bursts) for name in calls}


def alternating(calls: Mapping[str, Callable[[], object]], seconds: float = 5) -> dict[str, float]:
    """Median milliseconds of calls that share their threads, and so need no pause between them."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        for name, call in calls.items():
            call()  # Brings its weights back into the caches.
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    return {name: 1e3 * statistics.median(each) for name, each in times.items()}
