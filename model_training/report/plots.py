"""The report's figures."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fraudcore.contract.schema import Rows

Result = dict[str, Any]

_CLASSES = {"legitimate": (False, "#4878a8"), "fraud": (True, "#d1495b")}
_SAMPLERS = {
    "none": "#222",
    "undersample": "#e09f3e",
    "smote": "#2a9d8f",
    "class-weight": "#8e6bbf",
}
_MOST_DOTS = 30_000
_TOP_INPUTS = 10


def data(rows: Rows) -> Figure:
    figure = Figure(figsize=(12, 6.4), layout="constrained")
    shares, times, amounts, both = figure.subplots(2, 2).flat
    hours, size = (
        (rows.times - rows.times.min()) / 3600,
        np.log10(1 + np.abs(np.nan_to_num(rows.amounts))),
    )
    for name, (fraud, colour) in _CLASSES.items():
        own = np.flatnonzero(rows.frauds == fraud)
        bars = shares.barh(name, len(own), color=colour)
        shares.bar_label(bars, [f" {len(own):,} ({len(own) / len(rows):.3%})"])
        for axes, values in ((times, hours), (amounts, size)):
            edges, weights = np.histogram_bin_edges(values, 48), np.full(len(own), 1 / len(own))
            axes.hist(
                values[own], edges.tolist(), weights=weights, color=colour, alpha=0.55, label=name
            )
        dots = own[:: -(-len(own) // _MOST_DOTS)]
        both.scatter(hours[dots], size[dots], s=7 if fraud else 1, color=colour, linewidths=0)
    shares.set(title="Class shares", xlabel="transactions", xlim=(0, 1.3 * len(rows)))
    times.set(title="Time by class", xlabel="hours from the start", ylabel="share of the class")
    amounts.set(title="Amount by class", xlabel="amount", ylabel="share of the class")
    both.set(title="Amount against time", xlabel="hours from the start", ylabel="amount")
    for axis in (amounts.xaxis, both.yaxis):
        ticks = [0, *(10**power for power in range(1, int(size.max()) + 1))]
        axis.set_ticks(np.log10(np.add(ticks, 1)), [f"{tick:,}" for tick in ticks])
    times.legend(frameon=False)
    return figure


def precision_recall(results: Sequence[Result]) -> Figure:
    kinds = list(dict.fromkeys(result["model"] for result in results))
    figure, panels = _panels(len(kinds), across=4, height=2.8)
    for kind, axes in zip(kinds, panels, strict=True):
        for result in (result for result in results if result["model"] == kind):
            curve, colour = result["curve"], _SAMPLERS[result["sampler"]]
            line = {"color": colour, "label": result["sampler"], "linewidth": 1.2}
            axes.step(curve["recall"], curve["precision"], where="post", **line)
            axes.plot(result["recall"], result["precision"], "o", color=colour)
        axes.set(title=kind, xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.04))
        axes.legend(frameon=False, loc="lower left", fontsize=8)
    return figure


def learning_curves(results: Sequence[Result]) -> Figure:
    figure, panels = _panels(len(results), across=4, height=2.6)
    for result, axes in zip(results, panels, strict=True):
        for name, losses in result["learning_curve"].items():
            if losses:
                axes.plot(range(1, len(losses) + 1), losses, label=name)
        axes.set(title=_title(result), xlabel="epoch", ylabel="loss", yscale="log")
        axes.legend(frameon=False, fontsize=8)
    return figure


def weights(results: Sequence[Result], key: str) -> Figure:
    figure, panels = _panels(len(results), across=4, height=2.6)
    for result, axes in zip(results, panels, strict=True):
        top = np.argsort(np.abs(result[key]))[-_TOP_INPUTS:]
        values = np.array(result[key])[top]
        colours = [_CLASSES["fraud" if value > 0 else "legitimate"][1] for value in values]
        axes.barh(range(len(top)), values, color=colours)
        axes.set_yticks(range(len(top)), [result["inputs"][i][:24] for i in top], parse_math=False)
        axes.set(title=_title(result))
    return figure


def _title(result: Result) -> str:
    return f"{result['model']}, {result['sampler']}"


def _panels(count: int, across: int, height: float) -> tuple[Figure, Iterator[Axes]]:
    down = -(-count // across)
    figure = Figure(figsize=(12, height * down), layout="constrained")
    return figure, (figure.add_subplot(down, across, place + 1) for place in range(count))
