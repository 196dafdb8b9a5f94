"""A column of times is read in one way, or the user is asked."""

from datetime import UTC, datetime, timedelta

import pytest

from fraudcore.contract.times import TimeStyle
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.places import Use
from fraudcore.files.rows import read_all
from fraudcore.files.survey import survey

MOMENTS = [datetime(2024, 3, 1, 10, tzinfo=UTC) + timedelta(hours=25 * day) for day in range(31)]
SECONDS = [moment.timestamp() for moment in MOMENTS]


def saved(folder, cells, header="Time", time=None, ignore=(), **style):
    path = folder / "t.csv"
    lines = [f"{cell};{row % 7};{row % 2}" for row, cell in enumerate(cells)]
    path.write_text("\n".join([f"{header};Amount;Class", *lines]))
    return DataFile([path], time=time, ignore=ignore, time_style=TimeStyle(**style))


def times(file):
    return read_all(file, survey(file).schema).times.tolist()


def written(pattern, hours_ahead=0):
    return [(moment + timedelta(hours=hours_ahead)).strftime(pattern) for moment in MOMENTS]


@pytest.mark.parametrize(
    ("pattern", "hours_ahead"),
    [
        ("%y/%m/%d %H:%M", 0),
        ("%d/%m/%y %H:%M", 0),
        ("%d.%m.%y, %H:%M", 0),
        ("%m/%d/%Y %I:%M:%S %p", 0),
        ("%a %d/%m/%Y %H:%M", 0),
        ("%Y%m%d%H%M%S", 0),
        ("%Y%m%d%H%M", 0),
        ("%Y%m%dT%H%M%SZ", 0),
        ("%d-%b-%y %H:%M:%S", 0),
        ("%a %b %d %H:%M:%S UTC %Y", 0),
        ("%Y-%m-%d %H:%M GMT+0200", 2),
        ("%Y-%m-%d %H:%M UTC-5", -5),
        ("%Y-%m-%d %H:%M CET+1", 1),
        ("%Y-%m-%d %I:%M %p EST-0500", -5),
        ("%y-%b-%d %H:%M", 0),
        ("%d/%m/%Y %H:%M +02:00", 2),
        ("%a %b %d %Y %H:%M:%S GMT+0200 (Central European Summer Time)", 2),
    ],
)
def test_a_format_that_the_column_shows(tmp_path, pattern, hours_ahead):
    assert times(saved(tmp_path, written(pattern, hours_ahead))) == SECONDS


DAY_NUMBERS = [45352 + (10 + 25 * day) / 24 for day in range(31)]


@pytest.mark.parametrize(
    ("cells", "question", "answer"),
    [
        (DAY_NUMBERS, "--time-unit days", {"unit": "days"}),
        (written("%Y%m%d%H"), "--time-format %Y%m%d%H", {"format": "%Y%m%d%H"}),
        (written("%y/%m/%d %H:%M")[:2], "--date-order dmy or ymd", {"order": "ymd"}),
        (written("%d%b%Y:%H.%M"), "--time-format", {"format": "%d%b%Y:%H.%M"}),
    ],
)
def test_what_it_does_not_show_is_asked_for_once(tmp_path, cells, question, answer):
    with pytest.raises(SetupError, match=question):
        times(saved(tmp_path, cells))
    told = saved(tmp_path, cells, **answer)
    expected = pytest.approx(SECONDS[: len(cells)], abs=0.001)
    assert times(told) == expected
    schema = survey(told).schema
    assert read_all(saved(tmp_path, cells), schema).times.tolist() == expected


@pytest.mark.parametrize(
    ("pattern", "header"),
    [
        ("%d/%m/%Y;%H:%M", "day;clock"),
        ("%Y;%-m;%-d;%H:%M", "Year;Month;Day;Time"),
        ("%Y;%-m;%-d;%-H;%-M", "y;m;d;h;min"),
    ],
)
def test_a_time_in_several_columns(tmp_path, pattern, header):
    file = saved(tmp_path, written(pattern), header, time=header.replace(";", ","))
    assert times(file) == SECONDS
    assert survey(file).schema.features == ("Amount",)


@pytest.mark.parametrize(
    "bad",
    ["20241301100000", "202403130930", "1769851234", "03/13/2024 10:00", "2024-03-01 10:00 CST"],
)
def test_a_time_that_breaks_the_columns_format_is_refused(tmp_path, bad):
    cells = written("%Y%m%d%H%M%S" if bad.isdigit() else "%d/%m/%Y %H:%M")
    with pytest.raises(SetupError, match="line 33, column Time"):
        times(saved(tmp_path, [*cells, bad]))


def test_a_bundles_run_of_digits_is_not_forced_on_a_shorter_one(tmp_path):
    schema = survey(saved(tmp_path, written("%Y%m%d%H%M%S"))).schema
    assert read_all(saved(tmp_path, written("%Y%m%d%H%M")), schema).times.tolist() == SECONDS


def test_a_time_that_is_ignored_or_not_needed_is_not_demanded(tmp_path):
    clocks = written("%H:%M")
    with pytest.raises(SetupError, match=r"10:00.* not a time with a date"):
        survey(saved(tmp_path, clocks))
    assert times(saved(tmp_path, clocks, ignore=("Time",))) == list(range(31))
    assert survey(saved(tmp_path, clocks), use=Use.IN_ANY_ORDER).schema.time is None
    schema = survey(saved(tmp_path, SECONDS)).schema
    for file_header in ("Time", "other"):
        file = saved(tmp_path, clocks, file_header)
        assert len(read_all(file, schema, use=Use.IN_ANY_ORDER)) == 31


@pytest.mark.parametrize("cell", ["2024-03-13 10.30", "13.03.2024 10.30.00", "13-MAR-24 10.30"])
def test_a_clock_with_dots(tmp_path, cell):
    assert (
        times(saved(tmp_path, [cell] * 3))[0]
        == datetime(2024, 3, 13, 10, 30, tzinfo=UTC).timestamp()
    )
