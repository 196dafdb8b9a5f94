from pathlib import Path
from typing import Annotated

from typer import Context, Option

from fraudstream.cli.data_options import Describe, with_file_options
from fraudstream.cli.options import DataArgument
from fraudstream.cli.training_options import SplitFor, with_split

_NOT_FOR_TRAIN = ("data", "out", "model", "sampler", "everything")


@with_split
@with_file_options
def compare(
    context: Context,
    data: DataArgument,
    describe: Describe,
    split_for: SplitFor,
    out: Annotated[Path, Option(help="The folder for report.html and results.json.")],
    model: Annotated[list[str] | None, Option(help="Only this kind. Repeatable.")] = None,
    sampler: Annotated[list[str] | None, Option(help="Only this sampler. Repeatable.")] = None,
    everything: Annotated[bool, Option("--all", help="Every kind with every sampler.")] = False,
) -> None:
    """Try models against samplers, and write an HTML report. Run it again to resume."""
    from model_training.report.compare import choose_pairs, compare

    pairs = choose_pairs(model or [], sampler or [], everything=everything)
    file = describe(data)
    print(compare(file, split_for(file), pairs, out, _options_for_train(context)))


def _options_for_train(context: Context) -> list[str]:
    """Spells out the options about the file and the split that differ from their defaults."""
    words = []
    for parameter in context.command.params:
        value = context.params[str(parameter.name)]
        if parameter.name in _NOT_FOR_TRAIN or value in (parameter.default, (), []):
            continue
        flag = parameter.opts[0]
        for one in value if isinstance(value, tuple | list) else [value]:
            words += [flag] if one is True else [flag, str(one)]
    return words
