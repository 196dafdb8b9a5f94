"""A bundle's card: what it is, how it tested, and the thresholds to choose from."""

from fraudcore.contract.durations import spell_span
from fraudcore.contract.schema import Schema
from fraudcore.contract.times import spell_time
from fraudstream.cli.terminal import out, plain, print_facts, print_table
from models.manifest import ThresholdChoice
from models.model import Model


def print_card(model: Model) -> None:
    print_facts(_facts(model))
    threshold = model.manifest.threshold
    if threshold.choices:
        out.print(f"\nOther thresholds, measured on {plain(threshold.scored_on)}:")
        rows = [_cells(choice, model) for choice in threshold.choices]
        print_table(list(rows[0]), [list(row.values()) for row in rows])
        if threshold.choices[0].recall_range:
            out.print(
                "In brackets: 95% ranges for chance alone. Precision also follows the fraud rate."
            )
            out.print(
                "These figures estimate later traffic, and may miss what the threshold aimed for."
            )


def _facts(model: Model) -> dict[str, str]:
    manifest = model.manifest
    facts = {
        "Model": f"{model.name} ({model.hash}), {model.engine.name} engine",
        "Features": ", ".join(model.encoder.schema.features),
        "Scaler": model.scaler.kind,
    }
    if recipe := manifest.recipe:
        split = recipe.split
        facts["Recipe"] = (
            f"{split.method} split, seed {split.seed}, sampler {recipe.sampler}, {recipe.params}"
        )
        if recipe.note:
            facts["Note"] = recipe.note
    if model.schema.keys:
        facts["History"] = _about_history(model.schema)
    data = manifest.data
    facts["Trained on"] = f"{data.training_rows:,} rows"
    if model.schema.time:
        last = spell_time(data.last_training_time, model.schema.time_style.unit)
        facts["Trained on"] += f", up to {last}"
    if manifest.holds_training_rows:
        facts["Privacy"] = "the bundle holds real training rows"
    facts["Threshold"] = f"{model.threshold:.6g}: {manifest.threshold.rule}"
    if manifest.test:
        facts["Test"] = str(manifest.test)
    return facts


def _about_history(schema: Schema) -> str:
    parts = [f"windows of up to {spell_span(schema.span_s)}"]
    if schema.has_card_history:
        parts.append(f"cards by {schema.card}")
    if schema.frauds_by:
        delay = spell_span(schema.label_delay_s or 0)
        parts.append(f"frauds by {' and '.join(schema.frauds_by)}, known after {delay}")
    return "; ".join(parts)


def _cells(choice: ThresholdChoice, model: Model) -> dict[str, str]:
    cells = {
        "threshold": f"{choice.threshold:.6g}",
        "alerts per 100,000": f"{choice.alerts_per_100k:,.0f}",
    }
    if choice.alerts_per_day is not None:
        cells["a day"] = _with_range(choice.alerts_per_day, choice.alerts_per_day_range, ",.1f")
    cells["precision"] = _with_range(choice.precision, choice.precision_range)
    cells["recall"] = _with_range(choice.recall, choice.recall_range)
    if model.schema.amount:
        cells["fraud value caught"] = f"{choice.value_share:.0%}"
    cells[""] = "in use" if choice.threshold == model.threshold else ""
    return cells


def _with_range(figure: float, bounds: tuple[float, float] | None, style: str = ".2f") -> str:
    in_brackets = f" ({bounds[0]:{style}}-{bounds[1]:{style}})" if bounds else ""
    return f"{figure:{style}}{in_brackets}"
