"""The comparison as a Markdown table and a chart."""

import re
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt
import workloads
from engines import TITLES

# Milliseconds by workload and engine.
Results = dict[str, dict[str, float]]

PEERS = [engine for engine in TITLES if engine != "wick"]


def lead(times: dict[str, float]) -> float:
    """The fastest peer's time over wick's."""
    return min(times[peer] for peer in PEERS if peer in times) / times["wick"]


def table(results: Results) -> str:
    rows = [["workload", *TITLES.values(), "lead"], ["---", *["--:"] * (len(TITLES) + 1)]]
    for title, group in ("models", workloads.MODELS), ("kernels", workloads.KERNELS):
        measured = {name: times for name, times in results.items() if name in group}
        for name, times in measured.items():
            cells = [f"{times[engine]:.3g}" if engine in times else "-" for engine in TITLES]
            rows.append([name, *cells, f"{lead(times):.2f}"])
        if measured:
            mean = geometric_mean(map(lead, measured.values()))
            rows.append([f"**{title}, geometric mean**", *[""] * len(TITLES), f"**{mean:.2f}**"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def chart(results: Results, path: Path) -> None:
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "wick"}
    figure, axes = plt.subplots(figsize=(8, 0.3 * len(results) + 1.2), layout="constrained")
    for peer, marker in zip(PEERS, "os^D", strict=True):
        points = [
            (times[peer] / times["wick"], row)
            for row, times in enumerate(results.values())
            if peer in times
        ]
        if points:
            axes.scatter(*zip(*points, strict=True), marker=marker, label=TITLES[peer], zorder=2)
    axes.axvline(1, color="black", label="wick")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("time of a call, as a multiple of wick's")
    axes.set_yticks(range(len(results)), list(results))
    axes.invert_yaxis()
    axes.grid(color="0.9")
    figure.legend(loc="outside upper center", ncols=len(TITLES), frameon=False)
    figure.savefig(path, metadata={"Date": None})


def write(results: Results, page: Path) -> None:
    """Replaces the page's table of workloads, and the chart that lies beside it."""
    text, count = re.subn(r"\| workload \|.*(\n\|.*)*", table(results), page.read_text(), count=1)
    if count == 0:
        raise ValueError(f"{page}: expected a table that starts with '| workload |'")
    page.write_text(text)
    chart(results, page.with_suffix(".svg"))
