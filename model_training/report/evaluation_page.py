"""`evaluate`'s judgement as a page."""

from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from model_training.evaluation import curve_points
from model_training.judging import wording
from model_training.judging.backtest import Backtest
from model_training.judging.figures import Judgement
from model_training.judging.period import Period
from model_training.report import html
from model_training.thresholds import Curve


def write_evaluation(path: Path, judgement: Judgement, period: Period) -> None:
    html.write_page(
        path,
        "Bundles judged",
        "evaluation.html",
        summary=escape(wording.summary(judgement)),
        warnings=html.items(judgement.warnings),
        results=html.table(*wording.table(judgement)),
        verdicts=html.items(map(wording.verdict, judgement.differences)),
        backtests="".join(_backtest(one, judgement) for one in judgement.backtests),
        curves=html.image(_curves(judgement, period), "Precision against recall, and alerts"),
    )


def _backtest(backtest: Backtest, judgement: Judgement) -> str:
    table = html.table(*wording.backtest_table(backtest, judgement))
    return f"<h2>Rules</h2>\n<p>{escape(wording.about_backtest(backtest))}</p>\n{table}"


def _curves(judgement: Judgement, period: Period) -> Figure:
    figure = Figure(figsize=(12, 4.6), layout="constrained")
    by_recall, by_alerts = figure.subplots(1, 2)
    frauds = period.rows.frauds
    lines = []
    for one in judgement.models:
        scores = period.scores[one.model]
        points = curve_points(scores, frauds)
        [line] = by_recall.step(points["recall"], points["precision"], where="post")
        by_recall.plot(one.recall, one.precision, "o", color=line.get_color())
        curve = Curve(scores, frauds, period.rows.values)
        by_alerts.plot(curve.alerts, curve.recall, color=line.get_color())
        by_alerts.plot(one.tp + one.fp, one.recall, "o", color=line.get_color())
        lines.append(line)
    by_recall.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.04))
    by_alerts.set(xlabel="alerts in the period", ylabel="recall", xscale="log", ylim=(0, 1.04))
    legend = by_recall.legend(lines, list(period.scores), frameon=False, loc="lower left")
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
