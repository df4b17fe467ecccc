"""Times calls in turns, so that a machine whose speed drifts treats them all alike."""

import statistics
import time
from collections.abc import Callable, Mapping

# Lets the previous engine's threads stop spinning.
SETTLE_SECONDS = 0.3
BURST_SECONDS = 0.4


def burst(call: Callable[[], object]) -> float:
    time.sleep(SETTLE_SECONDS)
    call()
    times: list[float] = []
    deadline = time.perf_counter() + BURST_SECONDS
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def milliseconds(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """For each call, the median over the rounds of its median in a burst."""
    bursts = [{name: burst(call) for name, call in calls.items()} for _ in range(rounds)]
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
