"""The options that describe a transaction file."""

import codecs
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

from fraudcore.contract.durations import read_duration
from fraudcore.contract.times import TimeStyle
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudstream.cli.options import option_group

Describe = Callable[[Sequence[Path]], DataFile]

_option = partial(Option, rich_help_panel="The file")


def _known_encoding(name: str) -> str:
    try:
        # Encoding a string also refuses the codecs that are not for text, such as base64.
        "".encode(codecs.lookup(name).name)
    except LookupError:
        raise BadParameter(f"{name} is no encoding that Python knows.") from None
    return name


FraudValueOption = Annotated[
    str | None, _option(help="The label's word for fraud. Every other is then genuine.")
]
TimeFormatOption = Annotated[str | None, _option(help="As for strptime, such as '%y/%m/%d %H:%M'.")]
TimeUnitOption = Annotated[
    Literal["days", "hours", "minutes", "seconds", "ms", "us", "ns"] | None,
    _option(help="What a time that is a number counts. days are a spreadsheet's."),
]
EncodingOption = Annotated[str, _option(help="Such as cp1252.", callback=_known_encoding)]
DecimalOption = Annotated[
    Literal[".", ","] | None, _option(help="The decimal mark, where no number shows it.")
]
DateOrderOption = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    _option(help="How to read 01/02/2024, where no date shows it."),
]


def _describe(
    label: Annotated[str | None, _option(help="The column that marks frauds.")] = None,
    labels: Annotated[
        Path | None, _option(help="In its place, a table of transaction_id, fraud and known_at.")
    ] = None,
    unlabelled_are_genuine: Annotated[
        bool,
        _option(
            "--unlabelled-are-genuine",
            help="Take a row with no label as genuine, even with no times or only verdicts.",
        ),
    ] = False,
    fraud_value: FraudValueOption = None,
    time: Annotated[
        str | None, _option(help="The column of seconds, epochs or dates, or several, as A,B.")
    ] = None,
    time_format: TimeFormatOption = None,
    time_unit: TimeUnitOption = None,
    amount: Annotated[str | None, _option(help="The column of amounts.")] = None,
    id_: Annotated[str | None, _option("--id", help="A column of unique ids.")] = None,
    card: Annotated[str | None, _option(help="The column of cards, for their history.")] = None,
    merchant: Annotated[
        str | None, _option(help="The column of merchants, for their known frauds.")
    ] = None,
    label_delay: Annotated[
        str | None, _option(help="How long after a transaction its label is known, such as 7d.")
    ] = None,
    history: Annotated[
        Path | None, _option(help="A TOML file of history features to learn from.")
    ] = None,
    features: Annotated[
        list[str] | None, _option(help="Learn from only these columns, as in 'Time,V*'.")
    ] = None,
    ignore: Annotated[list[str] | None, _option(help="Do not learn from these columns.")] = None,
    category: Annotated[
        list[str] | None, _option(help="These columns are codes, not quantities, as MCC is.")
    ] = None,
    omits_nulls: Annotated[
        bool, _option("--omits-nulls", help="In JSON Lines, an absent field is an empty one.")
    ] = False,
    encoding: EncodingOption = "utf-8",
    decimal: DecimalOption = None,
    date_order: DateOrderOption = None,
) -> Describe:
    if time_format and time_unit:
        raise SetupError("Give either --time-format or --time-unit.")
    label_delay_s = None if label_delay is None else read_duration(label_delay)
    if label_delay is not None and label_delay_s is None:
        raise SetupError(f"--label-delay takes 7d, 36h or 0, say; not {label_delay}.")
    return partial(
        DataFile,
        label=label,
        labels=labels,
        unlabelled_are_genuine=unlabelled_are_genuine,
        time=time,
        amount=amount,
        id=id_,
        card=card,
        merchant=merchant,
        label_delay_s=label_delay_s,
        history=history,
        features=names(features),
        ignore=names(ignore),
        encoding=encoding,
        decimal=decimal,
        categories=names(category),
        fraud_value=fraud_value,
        time_style=TimeStyle(time_format, time_unit, date_order),
        omits_nulls=omits_nulls,
    )


def names(given: list[str] | None) -> tuple[str, ...]:
    """An option may be repeated, or hold several names with commas between."""
    parts = ",".join(given or []).split(",")
    return tuple(part.strip() for part in parts if part.strip())


with_file_options = option_group("describe", _describe)
