"""The same raw values, as a file's cells and as a record's fields, mean the same."""

import csv
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.formats.header import HEADER_WITHIN_LINES
from fraudcore.files.rows import read_all
from tests.support.records import decode

CATEGORIES = {
    "shop": ("jewels", "Café", "01", "1.5"),
    "present": ("TRUE", "FALSE"),
    "country": ("NA", "ZA"),
    "sex": ("F", "M"),
}
SCHEMA = Schema(
    ("sum", "age", "online", *CATEGORIES),
    time=None,
    categories=CATEGORIES,
    optional=("age", "shop", "country"),
    flags=("online",),
    currencies=("$",),
)
SOUND = {"sum": 1.5, "age": 2, "online": 0, "shop": "01", "present": True}
SOUND |= {"country": "ZA", "sex": "M"}
UNSEEN = -1


def from_record(row):
    """Returns the features, or the field that was refused and the complaint."""
    batch = decode([row], SCHEMA, decimal=".")
    if batch.refused:
        _, name, complaint = str(batch.refused[0][1]).split(" ", 2)
        return name, complaint.removesuffix(" A --feed file can say so, with its key `decimal`.")
    return (batch.features[0] + 0).tolist()  # Adding 0 makes -0 the 0 that it equals.


def from_file(path):
    try:
        return (read_all(DataFile([path], decimal="."), SCHEMA).features[-1] + 0).tolist()
    except SetupError as error:
        name, _, rest = str(error).partition(", column ")[2].partition(": ")
        return name, rest[rest.rindex('" is ' if '" is ' in rest else " is ") :].lstrip('" ')


def as_cell(value):
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


WORDS = "NULL null None NA n/a nan NaN - true FALSE t F yes N 1 0 01 1.0 1.50 '1' 'jewels' CAFÉ za"
numbers = st.floats() | st.integers(-(10**40), 10**40) | st.integers(-2, 2)
written_numbers = st.builds(
    str.format,
    st.sampled_from(["{}", " {} ", "'{}'", "{:,}", "${}", "({})", "+{}", "0{}", "{}e2", "{}x"]),
    numbers,
)
values = (
    st.none()
    | st.booleans()
    | numbers
    | written_numbers
    | st.sampled_from(["", " ", "inf", "1_0", "1,5", "\\N", "1e999", *WORDS.split()])
    | st.text("01.,-+eE $'\"a", max_size=5)
)


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(SCHEMA.features), values, min_size=1, max_size=2))
def test_a_file_and_a_record_give_the_same_features_or_the_same_refusal(tmp_path_factory, changes):
    row = SOUND | changes
    folder = tmp_path_factory.getbasetemp()
    (folder / "row.jsonl").write_text(json.dumps(row))
    # The row comes after those that are read with the header, so pandas reads its numbers.
    cells = [map(as_cell, one.values()) for one in [SOUND] * HEADER_WITHIN_LINES + [row]]
    with (folder / "row.csv").open("w") as file:
        csv.writer(file).writerows([row, *cells])

    expected = from_record(row)
    np.testing.assert_equal(from_file(folder / "row.jsonl"), expected)
    in_a_cell = from_file(folder / "row.csv")
    np.testing.assert_equal(in_a_cell, from_record({name: as_cell(row[name]) for name in row}))
    if isinstance(expected, tuple):
        assert in_a_cell[0] == expected[0]
    else:
        np.testing.assert_equal(in_a_cell, expected)


@pytest.mark.parametrize(
    ("name", "spellings", "expected"),
    [
        ("present", [True, 1, 1.0, "1", "true", " T ", "yes", "'Y'"], 0),
        ("present", [False, 0, "0.0", "-0.0", "f", "No"], 1),
        ("online", [True, "TRUE", "yes", "t", 1, "'1'"], 1),
        ("online", [False, "N", "0"], 0),
        ("shop", ["jewels", "'jewels'", '"JEWELS"', "jewels\u00a0", "jewels\0"], 0),
        ("shop", ["Café", "cafe\u0301"], 1),
        ("shop", ["01", "1", 1, 1.0, "001", "'01'"], 2),
        ("shop", [1.5, "1.50"], 3),
        ("shop", [None, "", "NULL", "n/a", "-", "\\N", "NA", math.nan], math.nan),
        ("shop", ["bread", "10", True], UNSEEN),
        ("country", ["NA", "na"], 0),
        ("country", [None, "NULL"], math.nan),
        ("sex", [0, False, "no"], UNSEEN),
        ("age", [None, "", "-", "NULL"], math.nan),
        ("sum", [1234.5, "1234.5", "$1,234.50", "'1234.5'", "1.2345e3"], 1234.5),
    ],
)
def test_equal_values_in_other_spellings_are_equal(name, spellings, expected):
    for spelling in spellings:
        features = from_record(SOUND | {name: spelling})
        np.testing.assert_equal(features[SCHEMA.features.index(name)], expected, str(spelling))


def test_a_bundle_that_lists_two_spellings_of_a_value_keeps_them_apart():
    schema = Schema(("a",), categories={"a": ("1", "01", "NULL", "'x'")})
    batch = decode([{"a": value} for value in ("1", "01", "NULL", None, "x")], schema)
    assert batch.features.ravel().tolist() == [0, 1, 2, 2, 3]


def test_a_feed_has_to_say_what_a_lone_comma_means():
    schema = Schema(("a",))
    [(_, error)] = decode([{"a": "1,234"}], schema).refused
    assert "decimal or a thousands mark" in str(error)
    assert decode([{"a": "1,234"}], schema, decimal=".").features.tolist() == [[1234]]
    batch = decode([{"a": "1,234"}, {"a": 2.5}], schema, decimal=",")
    assert batch.features.tolist() == [[1.234], [2.5]]


def test_a_feed_may_have_only_the_currency_of_training_or_of_its_feed_file():
    records = [SOUND | {"sum": text} for text in ("$5", "¥500")]
    batch = decode(records, SCHEMA)
    assert batch.features[:, 0].tolist() == [5]
    assert "its key `currency`" in str(batch.refused[0][1])
    assert decode(records, SCHEMA, currency="¥").features[:, 0].tolist() == [500]


def test_json_lines_are_opened_and_spelled_as_records_are(tmp_path):
    schema = Schema(("city_pop", "b"), time=None, optional=("city_pop", "b"))
    lines = [{"city_pop": 1}, {"op": "c", "after": {"cityPop": 7, "b": 2}}]
    path = tmp_path / "t.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)))
    features = read_all(DataFile([path], omits_nulls=True), schema).features
    np.testing.assert_equal(features, [[1, math.nan], [7, 2]])
    np.testing.assert_equal(features, decode(lines, schema, omits_nulls=True).features)
    path.write_text("\n".join(map(json.dumps, [*lines, {"other": {"b": 2}}])))
    with pytest.raises(SetupError, match="line 3: it has none of the fields"):
        read_all(DataFile([path], omits_nulls=True), schema)
