"""A bundle's card: what it is, how it tested, and the thresholds to choose from."""

from rich.table import Table

from fraudstream.cli.terminal import out, plain
from models.model import Model


def print_card(model: Model) -> None:
    about = model.manifest
    data, test, threshold, recipe = (about[k] for k in ("data", "test", "threshold", "recipe"))
    lines = {
        "Model": f"{model.name} ({model.hash}), {model.engine.name} engine",
        "Features": ", ".join(model.schema.features),
        "Scaler": model.scaler.kind,
        "Recipe": recipe
        and "{split[method]} split, seed {split[seed]}, sampler {sampler}, {params}".format(
            **recipe
        ),
        "Note": recipe and recipe["note"],
        "Trained on": "{training_rows:,} rows, up to time {last_training_time:.0f}".format(**data),
        "Privacy": about["holds_training_rows"] and "the bundle holds real training rows",
        "Threshold": f"{model.threshold:.6g}: {threshold['rule']}",
        "Test": test
        and "AUPRC {auprc:.3f}, precision {precision:.2f}, recall {recall:.2f}: "
        "{tp} frauds caught, {fn} missed, {fp} false alerts".format(**test),
    }
    for name, text in lines.items():
        if text:
            out.print(f"{name:<11} {plain(text)}")
    if not threshold["choices"]:
        return
    out.print(f"\nOther thresholds, measured on {plain(threshold['scored_on'])}:")
    table = Table(box=None, pad_edge=False)
    for heading in ("threshold", "alerts per 100,000", "precision", "recall", "fraud value caught"):
        table.add_column(heading, justify="right")
    for choice in threshold["choices"]:
        table.add_row(
            f"{choice['threshold']:.6g}",
            f"{choice['alerts_per_100k']:,.0f}",
            *(f"{choice[figure]:.2f}" for figure in ("precision", "recall")),
            f"{choice['value_share']:.0%}",
            "in use" if choice["threshold"] == model.threshold else "",
        )
    out.print(table)
