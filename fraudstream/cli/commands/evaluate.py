import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fraudstream.cli.data_options import Describe, with_file_options
from fraudstream.cli.dates import moment_in_table
from fraudstream.cli.options import DEFAULT_MODEL, DataArgument, JsonOption, RulesOption

if TYPE_CHECKING:
    from model_training.judging.figures import Judgement

log = logging.getLogger(__name__)


@with_file_options
def evaluate(
    data: DataArgument,
    describe: Describe,
    model: Annotated[
        list[str] | None, Option(help="A bundle. Repeatable.", show_default=DEFAULT_MODEL)
    ] = None,
    rules: RulesOption = None,
    test_from: Annotated[str | None, Option(help="The first date to judge on.")] = None,
    test_until: Annotated[str | None, Option(help="Judge only on rows before this date.")] = None,
    cards_per_day: Annotated[
        int, Option(min=1, help="The cards that a team checks in a day, for card precision.")
    ] = 100,
    out: Annotated[Path | None, Option(help="A folder for evaluation.html, with curves.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Judge bundles and rules on labelled rows that the bundles were not trained on."""
    from fraudstream.scoring import rules_for
    from model_training.judging.figures import judge
    from model_training.judging.period import score_period
    from models.bundle import load
    from models.rules.file import read_rules

    models = {name: load(name) for name in model or [DEFAULT_MODEL]}
    file = describe(data)
    trained = next((one.schema for one in models.values() if one.schema.time), None)
    start = moment_in_table("--test-from", test_from, file, trained)
    end = moment_in_table("--test-until", test_until, file, trained)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    rulebooks = {}
    if rules:
        rules_file = read_rules(rules)
        rulebooks = {name: rules_for(file, one, rules_file) for name, one in models.items()}
    period = score_period(file, models, rulebooks, start, end)
    judgement = judge(period, models, cards_per_day)
    for warning in judgement.warnings:
        log.warning("%s", warning)
    if as_json:
        print(json.dumps(asdict(judgement)))
    else:
        _print(judgement)
    if out:
        from model_training.report.evaluation_page import write_evaluation

        write_evaluation(out / "evaluation.html", judgement, period)
        log.info("The page is %s.", out / "evaluation.html")


def _print(judgement: "Judgement") -> None:
    from fraudstream.cli.terminal import out, plain, print_table
    from model_training.judging import wording

    out.print(wording.summary(judgement) + "\n")
    print_table(*wording.table(judgement), text_columns=1)
    for difference in judgement.differences:
        out.print("\n" + plain(wording.verdict(difference)))
    for backtest in judgement.backtests:
        out.print(f"\n{plain(wording.about_backtest(backtest))}\n")
        print_table(*wording.backtest_table(backtest, judgement), text_columns=2)
