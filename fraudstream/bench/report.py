"""A load test's results as tables, as JSON and as a plot."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from fraudstream.bench.load_test import Results
from producer.load.delivery_counts import DeliveryCounts
from producer.load.drain import Drain
from producer.load.latency import Latency

_RATES_PER_TABLE = 5


def as_json(results: Results) -> dict[str, Any]:
    drains = {name: _run_as_json(run) for name, run in results.drains.items()}
    rates = []
    for run in results.rates:
        figures = _run_as_json(run)
        figures["generator_limited"] = run.generator_limited
        rates.append(figures)
    return {"drains": drains, "rates": rates, "highest_per_s": results.highest_per_s}


def print_tables(results: Results) -> None:
    """Gives each run a column, so that the tables stay narrow."""
    _print_table("Drain", {name: _drain_column(run) for name, run in results.drains.items()})
    rates = sorted(results.rates, key=lambda run: run.asked_per_s)
    for first in range(0, len(rates), _RATES_PER_TABLE):
        runs = rates[first : first + _RATES_PER_TABLE]
        columns = {f"{run.asked_per_s:,.0f}/s": _rate_column(run) for run in runs}
        _print_table("Fixed rate", columns)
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
    limited = [run for run in rates if run.generator_limited]
    if limited:
        limited_rates = [run.asked_per_s for run in limited]
        latencies = [run.latency_ms["p99"] for run in limited]
        axes.plot(limited_rates, latencies, "kx", markersize=12, label="generator was the limit")
    axes.set(xscale="log", yscale="log", xlabel="transactions a second", ylabel="latency, ms")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
        axis.set_major_formatter("{x:,.10g}")
        axis.set_minor_formatter("")
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(path, dpi=130)


def _run_as_json(run: Drain | Latency) -> dict[str, Any]:
    figures = asdict(run)
    figures["accounts"] = figures.pop("delivery")  # Users' scripts read the counts by this key.
    return figures


def _drain_column(run: Drain) -> dict[str, str]:
    column = {
        "transactions/s": f"{run.per_s:,.0f}",
        "CPU µs each": f"{run.cpu_us:.2f}",
        "peak MB": f"{run.peak_mb:.0f}",
    }
    return column | _delivery_cells(run.delivery)


def _rate_column(run: Latency) -> dict[str, str]:
    column = {
        "offered/s": f"{run.offered_per_s:,.0f}",
        "achieved/s": f"{run.achieved_per_s:,.0f}",
    }
    for percentile, latency_ms in run.latency_ms.items():
        column[f"{percentile} ms"] = f"{latency_ms:,.1f}"
    column["generator slip p99 ms"] = f"{run.slip_ms['p99']:,.1f}"
    column["final backlog"] = f"{run.final_backlog:,}"
    return column | _delivery_cells(run.delivery)


def _delivery_cells(delivery: DeliveryCounts) -> dict[str, str]:
    return {name: f"{count:,}" for name, count in asdict(delivery).items()}


def _print_table(title: str, columns: dict[str, dict[str, str]]) -> None:
    """`columns` maps each heading to its cells, which are keyed by the names of their rows."""
    if not columns:
        return
    table = Table(title, box=None, pad_edge=False)
    for heading in columns:
        table.add_column(heading, justify="right")
    first_column = next(iter(columns.values()))
    for row_name in first_column:
        cells = [column[row_name] for column in columns.values()]
        table.add_row(row_name, *cells)
    Console(highlight=False).print(table, "")
