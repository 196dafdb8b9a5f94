"""The report's figures."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fraudcore.contract.rows import Rows

Result = dict[str, Any]
"""What `compare` found for one model and sampler, as results.json has it."""

_CLASS_COLOURS = {"legitimate": "#4878a8", "fraud": "#d1495b"}
_SAMPLER_COLOURS = {
    "none": "#222",
    "undersample": "#e09f3e",
    "smote": "#2a9d8f",
    "class-weight": "#8e6bbf",
}
_MOST_DOTS = 30_000
_TOP_INPUTS = 10
_HISTOGRAM_BINS = 48
_PANELS_ACROSS = 4


def data_overview(rows: Rows) -> Figure:
    figure = Figure(figsize=(12, 6.4), layout="constrained")
    shares, times, amounts, scatter = figure.subplots(2, 2).flat
    hours = np.nan_to_num(rows.times - np.nanmin(rows.times)) / 3600
    log_amounts = np.log10(1 + np.abs(np.nan_to_num(rows.amounts)))
    for name, colour in _CLASS_COLOURS.items():
        is_fraud = name == "fraud"
        members = np.flatnonzero(rows.frauds == is_fraud)
        count = len(members)
        bars = shares.barh(name, count, color=colour)
        shares.bar_label(bars, [f" {count:,} ({count / len(rows):.3%})"])
        row_shares = np.full(count, 1 / count)
        for axes, values in ((times, hours), (amounts, log_amounts)):
            edges = np.histogram_bin_edges(values, _HISTOGRAM_BINS).tolist()
            axes.hist(
                values[members], edges, weights=row_shares, color=colour, alpha=0.55, label=name
            )
        stride = math.ceil(count / _MOST_DOTS)
        dots = members[::stride]
        dot_size = 7 if is_fraud else 1
        scatter.scatter(hours[dots], log_amounts[dots], s=dot_size, color=colour, linewidths=0)
    shares.set(title="Class shares", xlabel="transactions", xlim=(0, 1.3 * len(rows)))
    times.set(title="Time by class", xlabel="hours from the start", ylabel="share of the class")
    amounts.set(title="Amount by class", xlabel="amount", ylabel="share of the class")
    scatter.set(title="Amount against time", xlabel="hours from the start", ylabel="amount")
    largest_power = int(log_amounts.max())
    ticks = [0] + [10**power for power in range(1, largest_power + 1)]
    for axis in (amounts.xaxis, scatter.yaxis):
        axis.set_ticks(np.log10(np.add(ticks, 1)), [f"{tick:,}" for tick in ticks])
    times.legend(frameon=False)
    return figure


def precision_recall(results: Sequence[Result]) -> Figure:
    kinds = list(dict.fromkeys(result["model"] for result in results))
    figure, panels = _panels(len(kinds), height=2.8)
    for kind, axes in zip(kinds, panels, strict=True):
        for result in results:
            if result["model"] != kind:
                continue
            curve = result["curve"]
            colour = _SAMPLER_COLOURS[result["sampler"]]
            axes.step(
                curve["recall"],
                curve["precision"],
                where="post",
                color=colour,
                label=result["sampler"],
                linewidth=1.2,
            )
            axes.plot(result["recall"], result["precision"], "o", color=colour)
        axes.set(title=kind, xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.04))
        axes.legend(frameon=False, loc="lower left", fontsize=8)
    return figure


def learning_curves(results: Sequence[Result]) -> Figure:
    figure, panels = _panels(len(results), height=2.6)
    for result, axes in zip(results, panels, strict=True):
        for name, losses in result["learning_curve"].items():
            if losses:
                axes.plot(range(1, len(losses) + 1), losses, label=name)
        axes.set(title=_title(result), xlabel="epoch", ylabel="loss", yscale="log")
        axes.legend(frameon=False, fontsize=8)
    return figure


def weights(results: Sequence[Result], key: str) -> Figure:
    figure, panels = _panels(len(results), height=2.6)
    for result, axes in zip(results, panels, strict=True):
        top = np.argsort(np.abs(result[key]))[-_TOP_INPUTS:]
        values = np.array(result[key])[top]
        colours = [_CLASS_COLOURS["fraud" if value > 0 else "legitimate"] for value in values]
        axes.barh(range(len(top)), values, color=colours)
        names = [result["inputs"][place][:24] for place in top]
        axes.set_yticks(range(len(top)), names, parse_math=False)
        axes.set(title=_title(result))
    return figure


def _title(result: Result) -> str:
    return f"{result['model']}, {result['sampler']}"


def _panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    down = math.ceil(count / _PANELS_ACROSS)
    figure = Figure(figsize=(12, height * down), layout="constrained")
    panels: list[Axes] = [
        figure.add_subplot(down, _PANELS_ACROSS, place + 1) for place in range(count)
    ]
    return figure, panels
