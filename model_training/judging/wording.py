"""A judgement in words, for the terminal and the page alike."""

from fraudcore.contract.times import spell_time
from model_training.judging.backtest import Backtest, Effect
from model_training.judging.figures import Difference, Judgement, ModelFigures


def summary(judgement: Judgement) -> str:
    text = f"{judgement.rows:,} rows with {judgement.frauds:,} frauds"
    if judgement.first_time is not None and judgement.last_time is not None:
        first = spell_time(judgement.first_time, judgement.time_unit)
        last = spell_time(judgement.last_time, judgement.time_unit)
        text += f", from {first} to {last}"
    if judgement.rows_kept_out:
        text += f". {judgement.rows_kept_out:,} more are kept out for training and the label delay"
    return f"{text}. Intervals come from resampling {judgement.resampled}."


def table(judgement: Judgement) -> tuple[list[str], list[list[str]]]:
    """Gives the headings, and a row for each figure: its name, then a cell for each bundle."""
    columns = [_cells(figures, judgement) for figures in judgement.models]
    headings = ["", *(figures.model for figures in judgement.models)]
    return headings, [[name, *(cells[name] for cells in columns)] for name in columns[0]]


def verdict(difference: Difference) -> str:
    low, high = difference.interval
    better = difference.model if difference.auprc > 0 else difference.against
    meaning = f"{better} is better" if difference.is_real else "these rows cannot tell them apart"
    return (
        f"AUPRC of {difference.model} less {difference.against}: {difference.auprc:+.3f}, with a "
        f"95% interval of {low:+.3f} to {high:+.3f}. So {meaning}."
    )


def about_backtest(backtest: Backtest) -> str:
    return (
        f"Rules {backtest.rules_version} with {backtest.model}. A figure with a sign is what a "
        "rule alone adds to the model's alerts, or takes away."
    )


def backtest_table(backtest: Backtest, judgement: Judgement) -> tuple[list[str], list[list[str]]]:
    """Gives the headings, a row for each rule, and one for the alerts that would have gone out."""
    rows = []
    for rule in backtest.rules:
        action = f"{rule.then} (trial)" if rule.trial else rule.then
        rows.append({"rule": rule.name, "then": action} | _effect_cells(rule, judgement))
    total = {"rule": "The model and all rules in force", "then": ""}
    rows.append(total | _effect_cells(backtest.together, judgement))
    return list(rows[0]), [list(row.values()) for row in rows]


def _effect_cells(effect: Effect, judgement: Judgement) -> dict[str, str]:
    cells = {"hits": f"{effect.hits:,}"}
    if effect.hits_per_day is not None:
        cells["a day"] = f"{effect.hits_per_day:,.1f}"
    cells["precision"] = "" if effect.precision is None else f"{effect.precision:.2f}"
    cells["frauds"] = _signed(effect.frauds_added)
    cells["false alerts"] = _signed(effect.false_alerts_added)
    if judgement.has_amounts:
        cells["fraud value"] = _signed(effect.fraud_value_added)
    return cells


def _signed(change: float) -> str:
    return f"{change:+,.0f}" if round(change) else "0"


def _cells(figures: ModelFigures, judgement: Judgement) -> dict[str, str]:
    low, high = figures.auprc_interval
    cells = {
        "AUPRC": f"{figures.auprc:.3f}",
        "Its 95% interval": f"{low:.3f} to {high:.3f}",
        "Threshold": f"{figures.threshold:.6g}",
        "Caught": f"{figures.tp:,}",
        "Missed": f"{figures.fn:,}",
        "False alerts": f"{figures.fp:,}",
        "Precision": f"{figures.precision:.2f}",
        "Recall": f"{figures.recall:.2f}",
    }
    if judgement.has_amounts:
        cells["Fraud value caught"] = f"{figures.value_caught:,.0f}"
        cells["Fraud value missed"] = f"{figures.value_missed:,.0f}"
    if figures.alerts_per_day is not None:
        cells["Alerts a day"] = f"{figures.alerts_per_day:,.1f}"
    if figures.card_precision is not None:
        cells[f"Card precision@{judgement.cards_per_day}"] = f"{figures.card_precision:.3f}"
    if judgement.differences:
        cells["Caught by it alone"] = f"{figures.only_it_caught:,}"
        if judgement.has_amounts:
            cells["Their value"] = f"{figures.only_it_caught_value:,.0f}"
    return cells
