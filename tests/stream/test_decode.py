import json
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudcore.contract.schema import Schema
from models.bundle import load
from models.rules.decisions import Decisions
from stream.decide import decide
from stream.decode import gather
from stream.score import score
from tests.support.files import FEATURES
from tests.support.records import Record, decode, transaction

SCHEMA = Schema(FEATURES)
CLEAN = json.loads(transaction())


@pytest.mark.parametrize(
    ("payload", "reason", "words"),
    [
        (b'{"id": "t', "not_json", "broken"),
        (b"", "not_json", "broken"),
        (b'{"id": "\xff"}', "not_json", "not UTF-8"),
        (None, "tombstone", "no value"),
        (b"[" + transaction() + b"]", "not_object", "not an object"),
        (b"[" * 100_000 + b"]" * 100_000, "not_json", "nested too deeply"),
        (b"\0\0\0\0\x07\x06t-1", "not_json", "Avro or Protobuf"),
        (b"Obj\x01\x04", "not_json", "Avro, but without"),
        (b"9000,1.78,0.29", "not_json", "line of CSV"),
        (transaction(V9=...), "missing_field", "V9"),
        (transaction(V9=None), "missing_field", "V9"),
        (transaction(V9=""), "missing_field", "V9"),
        (transaction(V9=True), "not_a_number", "V9 is a boolean"),
        (transaction(V9="high"), "not_a_number", "V9 is text"),
        (transaction(V9="nan"), "not_a_number", "V9 is NaN"),
        (transaction(V9="1_0"), "not_a_number", "V9 is text"),
        (transaction(V9="1,5"), "not_a_number", "V9 is text"),
        (transaction(V9="1" * 500_000 + "x"), "not_a_number", "V9 is text"),
        (transaction(V9=[1]), "not_a_number", "V9 is an array"),
        (transaction(V9=float("nan")), "not_a_number", "V9 is NaN"),
        (transaction(V9=float("-inf")), "out_of_range", "V9"),
        (transaction(V9=3.5e38), "out_of_range", "V9"),
        (transaction(V9="1e999"), "out_of_range", "V9"),
        (transaction(V9=10**400), "out_of_range", "V9"),
        (transaction(Amount=..., amount=1, AMOUNT=2), "ambiguous_field", "Amount"),
        (transaction(id=True), "bad_id", "id"),
        (transaction(id=10**30), "bad_id", "id"),
        (transaction(id="x" * 257), "bad_id", "id"),
        (transaction(id="\ud800"), "bad_id", "id"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_refused_with_its_reason_between_good_neighbours(payload, reason, words):
    records = [
        Record(transaction(id="a", V1=1)),
        Record(payload),
        Record(transaction(id="b", V1=2)),
    ]
    batch = decode(records, SCHEMA)
    [(record, error)] = batch.refused
    assert (record, error.reason) == (records[1], reason)
    assert words in str(error)
    assert (batch.ids, batch.features[:, 0].tolist()) == (["a", "b"], [1, 2])


@pytest.mark.parametrize(
    "payload",
    [
        json.dumps(dict(reversed(CLEAN.items()))).encode(),
        json.dumps({name: str(value) for name, value in CLEAN.items()}).encode(),
        json.dumps({name.swapcase(): value for name, value in CLEAN.items()}).encode(),
        transaction(merchant={"name": "x"}, note=float("nan"), __faust={"ns": "os.system"}),
        b"\0\0\0\0\x2a" + transaction(),
        b"\xef\xbb\xbf" + transaction() + b"\r\n",
    ],
    ids=["order", "strings", "case", "extras", "registry", "bom"],
)
def test_forms_that_real_producers_send_decode_as_the_clean_one(payload):
    batch = decode([Record(payload)], SCHEMA)
    assert (batch.ids, batch.features.tolist()) == (["t-1"], [[0.5] * 29])


@pytest.mark.parametrize(
    ("given_id", "expected"),
    [
        (0, "0"),
        (2**63 + 1, "9223372036854775809"),
        (12.0, "12"),
        *((none, "in-3-7-1700000000000") for none in (..., None, "")),
    ],
)
def test_ids(given_id, expected):
    assert decode([Record(transaction(id=given_id))], SCHEMA).ids == [expected]


@pytest.mark.parametrize("kernel", [gather.kernel, None])
def test_rows_stay_in_their_places_through_a_large_batch_of_mixed_forms(kernel):
    forms = (int, str, lambda row: "bad")
    records = [{"id": row, "a": forms[row % 7 % 3](row), "b": str(row)} for row in range(1000)]
    with mock.patch.object(gather, "kernel", kernel):
        batch = decode(records, Schema(("a", "b")), carry=["b"])
    sound = [row for row in range(1000) if row % 7 % 3 != 2]
    assert batch.features.tolist() == [[row, row] for row in sound]
    assert batch.ids == batch.fields["b"] == [str(row) for row in sound]


def test_a_score_that_is_not_finite_is_refused():
    engine = mock.Mock(score=lambda x: np.array([0.1, np.nan, np.inf]))
    records = [Record(transaction(id=name)) for name in "abc"]
    batch, scores = score(decode(records, SCHEMA), replace(load("dnn"), engine=engine))
    assert (batch.ids, scores.tolist()) == (["a"], [0.1])
    assert [error.reason for _, error in batch.refused] == ["no_score"] * 2


def alert_for(batch):
    decisions = Decisions.without_rules(np.array([True]))
    [alert] = decide(batch, np.array([1.0]), decisions, load("forest")).raised
    return alert


@pytest.mark.parametrize("time", [..., None, {"a": 1}, "x" * 999, "\ud800", float("nan"), 10**400])
def test_a_useless_time_does_not_cost_the_alert(time):
    batch = decode([Record(transaction(Time=time))], SCHEMA)
    alert = alert_for(batch)
    assert (alert.transaction_time, alert.amount) == (None, 0.5)


def test_a_time_in_nanoseconds_keeps_every_digit():
    batch = decode([Record(transaction(Time=1_700_000_000_123_456_789))], SCHEMA)
    alert = alert_for(batch)
    assert alert.transaction_time == 1_700_000_000_123_456_789


SCHEMAS = [
    Schema(("a", "b"), id=id_, categories=categories, optional=optional)
    for id_, categories in ((None, {}), ("c", {"b": ("x", "Yes", "0")}))
    for optional in ((), ("b",))
]
numbers = st.floats(-1e38, 1e38) | st.integers(-(2**63), 2**63)
anything = st.recursive(
    st.none()
    | st.sampled_from(["", "x", "X ", "Yes", "NA"])
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.text(max_size=5)
    | numbers.map(str),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)
objects = st.fixed_dictionaries(
    {"a": numbers, "b": numbers | anything}, optional={"id": st.text() | anything, "A": anything}
) | st.dictionaries(st.sampled_from(["id", "ID", "a", "b", "B", "c"]), anything)
payloads = objects.map(lambda fields: json.dumps(fields).encode()) | st.binary() | st.none()


@settings(max_examples=300)
@given(st.lists(payloads, max_size=6), st.sampled_from(SCHEMAS))
def test_every_record_is_decoded_or_refused_alike_in_c_and_in_python(payloads, schema):
    records = [Record(payload, at) for at, payload in enumerate(payloads)]

    def outcome():
        batch = decode(records, schema)
        assert np.isfinite(batch.features[:, 0 if schema.optional else slice(None)]).all()
        assert len(batch.ids) + len(batch.refused) == len(records)
        return batch.ids, batch.features.tobytes(), [(r.at, str(e)) for r, e in batch.refused]

    assert gather.kernel is not None
    in_c = outcome()
    with mock.patch.object(gather, "kernel", None):
        assert outcome() == in_c


@given(st.lists(st.tuples(numbers, numbers), max_size=5), st.sampled_from([str, lambda x: x]))
def test_numbers_arrive_to_the_last_digit(rows, written):
    records = [Record(json.dumps({"id": "t", "b": written(b), "a": a}).encode()) for a, b in rows]
    expected = [[float(a), float(b)] for a, b in rows]
    assert decode(records, Schema(("a", "b"))).features.tolist() == expected


@pytest.mark.parametrize(
    ("value", "optional", "expected"),
    [
        (b"NaN", ("b",), [[1, np.nan]]),
        (b"NaN", (), [[1, 0]]),
        (b"true", (), [[1, 1]]),
        (b"false", (), [[1, -1]]),
        (b"[1]", (), "not_a_category"),
        (b'"new"', (), [[1, -1]]),
    ],
)
def test_categories(value, optional, expected):
    schema = Schema(("a", "b"), categories={"b": ("nan", "TRUE")}, optional=optional)
    batch = decode([Record(b'{"a": 1, "b": %b}' % value)], schema)
    found = batch.refused[0][1].reason if batch.refused else batch.features
    np.testing.assert_equal(found, expected)


def test_deep_nesting_in_an_optional_feature_is_refused():
    payload = b'{"a": %b}' % (b"[" * 1010 + b"]" * 1010)
    [(_, error)] = decode([Record(payload)], Schema(("a",), optional=("a",))).refused
    assert error.reason == "not_a_number"
