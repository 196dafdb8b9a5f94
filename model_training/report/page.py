"""`compare`'s results as one HTML file that needs nothing else."""

import base64
import io
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from matplotlib.figure import Figure

from fraudcore.contract.rows import Rows
from model_training.report import plots
from model_training.report.plots import Result

_PAGE = Path(__file__).with_name("page.html")
_COLUMNS = {
    "Model": "{model}",
    "Sampler": "{sampler}",
    "AUPRC": "{auprc:.3f}",
    "95% interval": "{auprc_interval[0]:.2f} to {auprc_interval[1]:.2f}",
    "ROC AUC": "{roc_auc:.3f}",
    "Caught": "{tp:,}",
    "Missed": "{fn:,}",
    "False alerts": "{fp:,}",
    "Precision": "{precision:.2f}",
    "Recall": "{recall:.2f}",
    "F1": "{f1:.2f}",
    "Value caught": "{value_caught:,.0f}",
    "µs to score": "{serving_us:,.2f}",
}
_MATRIX = """<table class="matrix"><caption>{model}, {sampler}</caption>
<tr><td></td><th>passed</th><th>alerted</th></tr>
<tr><th>legitimate</th><td class="right">{tn:,}</td><td class="wrong">{fp:,}</td></tr>
<tr><th>fraud</th><td class="wrong">{fn:,}</td><td class="right">{tp:,}</td></tr></table>"""
_SUMMARY = (
    "{file}, {split[method]} split, seed {split[seed]}. {training_rows:,} training rows with "
    "{training_frauds:,} frauds; {test_rows:,} test rows with {test_frauds:,}."
)


def write_report(
    path: Path, data_summary: dict[str, Any], rows: Rows, results: list[Result]
) -> None:
    def results_with(key: str) -> list[Result]:
        return [result for result in results if key in result]

    insights = []
    if networks := results_with("learning_curve"):
        insights.append(_section("Learning curves", plots.learning_curves(networks)))
    for key in ("importances", "coefficients"):
        if weighted := results_with(key):
            insights.append(_section(f"The largest {key}", plots.weights(weighted, key)))
    ranked = sorted(results, key=lambda result: -result["auprc"])
    page = Template(_PAGE.read_text("utf-8")).substitute(
        summary=escape(_SUMMARY.format(**data_summary)),
        fraud_value=f"{results[0]['value_caught'] + results[0]['value_missed']:,.0f}",
        headings="".join(f"<th>{heading}</th>" for heading in _COLUMNS),
        rows="\n".join(map(_row, ranked)),
        notes="".join(f"<li>{escape(note)}</li>" for note in _notes(results)),
        curves=_image(plots.precision_recall(results), "Precision against recall"),
        matrices="\n".join(_MATRIX.format(**result) for result in results),
        insights="\n".join(insights),
        data=_image(plots.data_overview(rows), "Class shares, and time and amount by class"),
    )
    path.write_text(page, "utf-8")


def _row(result: Result) -> str:
    cells = (f"<td>{escape(cell.format(**result))}</td>" for cell in _COLUMNS.values())
    return f"<tr>{''.join(cells)}</tr>"


def _notes(results: list[Result]) -> list[str]:
    """Row caps, and which threshold rule held for which model."""
    models_by_note: dict[str, list[str]] = {}
    for result in results:
        notes = [f"Threshold: {result['threshold_rule']}."]
        if "note" in result:
            notes.append(result["note"])
        for note in notes:
            models_by_note.setdefault(note, []).append(f"{result['model']} ({result['sampler']})")
    return [f"{note} For {', '.join(names)}." for note, names in models_by_note.items()]


def _section(title: str, figure: Figure) -> str:
    return f"<h2>{title}</h2>\n{_image(figure, title)}"


def _image(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=130)
    encoded = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{encoded}">'
