"""Records as teams' feeds lay them out. These need no broker."""

import base64
import gc
import json
import tomllib
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudcore.contract.feed_file import read_feed_file
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from stream.decode import gather
from tests.support.records import decode

SCHEMA = Schema(("dev_01", "Amount"), optional=("dev_01",))
ROW = {"id": "t", "dev_01": 3.1, "Amount": 40}
CHANGE = {"before": None, "after": ROW, "op": "c", "source": {"db": "cards"}}
EVENT = {"specversion": "1.0", "id": "e", "source": "/", "type": "paid"}


def refusal(record, schema=SCHEMA, **feed):
    [(_, error)] = decode([record], schema, **feed).refused
    return f"{error.reason}: {error}"


@pytest.mark.parametrize(
    "record",
    [
        {"schema": {"type": "struct", "fields": []}, "payload": ROW},
        {"schema": {"type": "string"}, "payload": json.dumps(ROW)},
        CHANGE,
        CHANGE | {"after": json.dumps(ROW)},
        {"payload": CHANGE},
        {"schema": None, "payload": CHANGE | {"op": "r"}},
        EVENT | {"data": ROW},
        EVENT | {"data": {"schema": None, "payload": CHANGE}},
        EVENT | {"data_base64": base64.b64encode(json.dumps(ROW).encode()).decode()},
        json.dumps(ROW),
        b"\1" + bytes(16) + json.dumps(CHANGE).encode(),
        ROW | {"payload": {"Amount": 1}, "op": "c", "after": 5, "specversion": "1"},
        ROW | {"__deleted": "false"},
        {"ID": "t", "Dev-01": 3.1, " amount": 40},
    ],
)
def test_a_record_opens_with_no_setting(record):
    batch = decode([ROW, record, record, ROW], SCHEMA)
    assert (batch.ids, batch.features.tolist()) == (["t"] * 4, [[3.1, 40]] * 4)


def test_a_change_that_leaves_no_row_is_not_scored():
    assert refusal({"before": ROW, "after": None, "op": "d"}).startswith("deletion")
    for mark in ("true", True):
        assert refusal(ROW | {"__deleted": mark}).startswith("deletion")
        assert refusal({"schema": None, "payload": ROW | {"__deleted": mark}}).startswith(
            "deletion"
        )


def test_an_absent_field_is_refused_where_an_empty_one_is_not():
    for empty in (None, ""):
        assert np.isnan(decode([ROW | {"dev_01": empty}], SCHEMA).features[0, 0])
    assert "dev_01 is absent. If the feed leaves" in refusal({"Amount": 40})
    assert np.isnan(decode([{"Amount": 40}], SCHEMA, omits_nulls=True).features[0, 0])
    assert "Amount is absent" in refusal({"dev_01": 1}, omits_nulls=True)


def test_a_record_with_no_feature_at_all_is_refused_even_if_nulls_are_omitted():
    schema = Schema(("a", "b"), optional=("a", "b"))
    assert 'a = "x.a"' in refusal({"x": {"a": 1}}, schema, omits_nulls=True)
    assert len(decode([{"a": None}], schema, omits_nulls=True)) == 1


def test_paths_array_places_and_scales():
    schema = Schema(("card.age", "V1", "amt", "cents"), optional=("card.age",))
    fields = {"V1": "pca.1", "amt": {"path": "sum.minor", "scale": 0.01}, "cents": "sum.minor"}
    rest = {"pca": [7, 8], "sum": {"minor": 497}}
    cards = [{"Card": {"Age": 3}}, {"card.age": "3"}, {"card": None}]
    batch = decode([card | rest for card in cards], schema, fields=fields)
    np.testing.assert_equal(batch.features, [[age, 8, 4.97, 497] for age in (3, 3, np.nan)])


def test_names_that_differ_by_more_than_their_spelling_are_kept_apart():
    schema = Schema(("V11", "a_b", "ab"))
    assert decode([{"ab": 3, "A_B": 2, "v11": 1}], schema).features.tolist() == [[1, 2, 3]]
    assert "V11 is absent" in refusal({"V1_1": 1, "a_b": 2, "ab": 3}, schema)
    assert "ab is absent" in refusal({"V11": 1, "a_b": 2}, schema)


@pytest.mark.parametrize(
    "record",
    [
        {"features": {"dev_01": 3.1}, "Amount": 40},
        {"payload": {"device": {"dev": {"01": 3.1}}, "sums": [{"amount": 40}]}},
        {"features": [3.1, 40]},
        {"features": [9000, 3.1, 40]},
    ],
)
def test_the_feed_file_that_a_dead_letter_gives_reads_the_record(record):
    feed = tomllib.loads(refusal(record).partition("--feed file: ")[2])
    assert decode([record], SCHEMA, **feed).features.tolist() == [[3.1, 40]]


@pytest.mark.parametrize(
    ("record", "advice"),
    [
        ({"dev_01": 1, "ammount": 1}, "If it is ammount, give that path"),
        ({"dev_1": 1, "Amount": 1}, "If it is dev_1, give that path"),
        ({"dev_01": 1, "fee": {"amount": 1}, "sum": {"amount": 2}}, "fee.amount or sum.amount"),
        ({"a": {"dev_01": 1, "amount": {"value": 1}}}, "Amount may be a.amount.value"),
        (ROW | {"Amount": "12,5"}, "with its key `decimal`"),
    ],
)
def test_a_cause_names_the_likely_mend(record, advice):
    assert advice in refusal(record)


@pytest.mark.parametrize("record", [{"a": {"Amount": 1}, "card": {"id": 1}}, {"card": ROW}])
def test_a_cards_id_is_never_offered_as_the_transactions(record):
    assert "card.id" not in refusal(record)


def test_a_cloud_events_own_id_can_be_the_transactions():
    assert decode([EVENT | {"data": ROW}], SCHEMA, fields={"id": "ce_id"}).ids == ["e"]


def test_a_small_record_cannot_take_much_memory():
    decimal = {"name": "org.apache.kafka.connect.data.Decimal", "field": "Amount"}
    schema = {"type": "struct", "fields": [decimal | {"parameters": {"scale": str(-(10**15))}}]}
    records = [
        {"schema": schema, "payload": ROW | {"Amount": "AQ=="}},
        {"k" * 20_000: [0] * 20_000},
    ]
    records += [ROW | {f"{number}{'k' * 20_000}": 0} for number in range(200)]
    values = [json.dumps(record).encode() for record in records]
    tracemalloc.start()
    assert len(decode(values, SCHEMA).refused) == 2
    gc.collect()
    kept_bytes, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept_bytes < 1_000_000
    assert peak_bytes < 20_000_000


def test_advice_does_not_repeat_a_card_number_that_is_a_key():
    assert "4111" not in refusal({"4111111111111111": ROW})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("topics = 'a'", "topics is no key"),
        ("[fields]\na = b.c", "line 2.*not in quotes"),
        ("[fields]\nomits_nulls = true", "omits_nulls has to go above"),
        ("[fields]\na = { path = 'b', scale = 0 }", "fields.a.scale"),
        ("topic = 'a b'", "topic"),
    ],
)
def test_a_mistake_in_a_feed_file_is_named(tmp_path, text, message):
    (tmp_path / "feed.toml").write_text(text)
    with pytest.raises(SetupError, match=message):
        read_feed_file(tmp_path / "feed.toml")


keys = st.sampled_from(["a", "A", "b", "B", "a.b", "0", "payload", "after", "op", "schema", "id"])
nested = st.recursive(
    st.none() | st.integers(0, 9) | st.sampled_from(["1", "x", "{}"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=200)
@given(st.lists(st.dictionaries(keys, nested, max_size=4), max_size=4), st.booleans())
def test_nested_records_are_read_alike_in_c_and_in_python(records, omits_nulls):
    schema = Schema(("a.b", "b.0"), optional=("a.b", "b.0"))

    def outcome():
        batch = decode(records, schema, carry=["a"], omits_nulls=omits_nulls)
        refusals = [str(error) for _, error in batch.refused]
        return batch.ids, batch.features.tobytes(), batch.fields, refusals

    in_c = outcome()
    with mock.patch.object(gather, "kernel", None):
        assert outcome() == in_c
