"""A load test's results as tables, as JSON and as a plot."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from fraudstream.bench.load_test import Results
from producer.load.latency import Latency

_ACCOUNTS = ("sent", "scored", "missing", "duplicated")


def as_json(results: Results) -> dict[str, Any]:
    return {
        "drains": {name: asdict(run) for name, run in results.drains.items()},
        "rates": [asdict(r) | {"generator_limited": r.generator_limited} for r in results.rates],
        "highest_per_s": results.highest_per_s,
    }


def print_tables(results: Results) -> None:
    """One column a run, so that the tables stay narrow."""
    drains = {
        name: {
            "transactions/s": f"{run.per_s:,.0f}",
            "CPU µs each": f"{run.cpu_us:.2f}",
            "peak MB": f"{run.peak_mb:.0f}",
            **{figure: f"{getattr(run.accounts, figure):,}" for figure in _ACCOUNTS},
        }
        for name, run in results.drains.items()
    }
    _print("Drain", drains)
    rates = sorted(results.rates, key=lambda run: run.asked_per_s)
    for first in range(0, len(rates), 5):
        _print("Fixed rate", {f"{r.asked_per_s:,.0f}/s": _column(r) for r in rates[first:][:5]})
    for run in rates:
        if run.generator_limited:
            print(f"At {run.asked_per_s:,.0f}/s the generator was the limit, not the worker.")


def plot(rates: list[Latency], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    rates = sorted(rates, key=lambda run: run.asked_per_s)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for percentile in ("p50", "p99", "p99.9"):
        latencies = [run.latency_ms[percentile] for run in rates]
        axes.plot([run.asked_per_s for run in rates], latencies, marker="o", label=percentile)
    if limited := [(r.asked_per_s, r.latency_ms["p99"]) for r in rates if r.generator_limited]:
        axes.plot(*zip(*limited, strict=True), "kx", markersize=12, label="generator was the limit")
    axes.set(xscale="log", yscale="log", xlabel="transactions a second", ylabel="latency, ms")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
        axis.set_major_formatter("{x:,.10g}")
        axis.set_minor_formatter("")
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(path, dpi=130)


def _column(run: Latency) -> dict[str, str]:
    return {
        "offered/s": f"{run.offered_per_s:,.0f}",
        "achieved/s": f"{run.achieved_per_s:,.0f}",
        **{f"{name} ms": f"{value:,.1f}" for name, value in run.latency_ms.items()},
        "generator slip p99 ms": f"{run.slip_ms['p99']:,.1f}",
        "final backlog": f"{run.final_backlog:,}",
        **{figure: f"{getattr(run.accounts, figure):,}" for figure in _ACCOUNTS},
    }


def _print(title: str, columns: dict[str, dict[str, str]]) -> None:
    if not columns:
        return
    table = Table(title, box=None, pad_edge=False)
    for heading in columns:
        table.add_column(heading, justify="right")
    for figure in next(iter(columns.values())):
        table.add_row(figure, *(column[figure] for column in columns.values()))
    Console(highlight=False).print(table, "")
