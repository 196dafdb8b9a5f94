"""The history kernel, held to a brute-force version."""

import math
import random
import time
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fraudcore.contract.derived import OF_A_FIELD, Derived
from fraudcore.contract.schema import Schema
from fraudcore.errors import BadRecordError
from models.history import frauds
from models.history.cards import Cards, Outcomes
from models.history.deriver import Deriver
from models.history.events import make_events
from models.history.plans import MEASURES
from models.history.tokens import Tokens, partition_hashes
from models.history.transactions import Transactions
from tests.support.brute_force import (
    MOST_EVENTS,
    Purchase,
    Verdict,
    card_features,
    fraud_features,
)
from tests.support.needs import program
from tests.support.processes import run

DAY = 86_400
TOKENS = Tokens(bytes(range(16)))


def schema_with(windows, frauds_by=None):
    derived = [
        Derived(
            f"{name} {window}",
            name,
            window,
            frauds_by,
            field="shop" if name in OF_A_FIELD else None,
        )
        for name, window in product(MEASURES, windows)
        if not (frauds_by and name in OF_A_FIELD)
    ]
    return Schema((), card="card", merchant="shop", derived=tuple(derived))


def transactions_of(purchases):
    _, cards, shops, times, amounts = map(list, zip(*purchases, strict=True))
    keys = {"card": TOKENS.of(cards), "shop": TOKENS.of(shops)}
    return Transactions(np.array(times, float), np.array(amounts, float), keys)


def add(cards, schema, purchases, batch=10**9, from_file=False):
    deriver = Deriver(schema)
    ids = TOKENS.of([purchase.id for purchase in purchases])
    events = make_events(schema, transactions_of(purchases), ids, from_file=from_file)
    table, outcomes = deriver.blank_table(len(events)), Outcomes.blank(len(events))
    for first in range(0, len(events), batch):
        part = slice(first, first + batch)
        cards.add(events[part], deriver.card_plan, table[part], outcomes[part])
    return table, outcomes


def assert_as_brute_force(schema, purchases, batch=10**9):
    cards = Cards(schema)
    table, outcomes = add(cards, schema, purchases, batch)
    expected = np.array(card_features(purchases, schema.derived))
    promised = ~outcomes.reaches_forgotten
    np.testing.assert_allclose(table[promised], expected[promised], rtol=1e-12, atol=1e-9)
    return cards, outcomes


amounts = st.sampled_from([0.0, 1.5, 1.5, -20.0, 7.25, 300.0, math.nan])
shops = st.sampled_from(["a", "b", "c", ""])
purchases = st.builds(
    Purchase,
    id=st.integers(0, 60).map(str),
    card=st.sampled_from(["1", "1", "2", ""]),
    merchant=shops,
    time=st.integers(0, 25) | st.sampled_from([-1e15, 4e9, 1e30]),
    amount=amounts,
)


@given(st.lists(purchases, min_size=1, max_size=80), st.integers(1, 40))
def test_late_tied_repeated_and_wild_times_give_the_brute_force_features(purchases, batch):
    _, outcomes = assert_as_brute_force(schema_with([1, 5, 1000]), purchases, batch)
    assert not outcomes.reaches_forgotten.any()


def test_a_hot_card_sees_its_latest_arrivals_and_a_repeat_sees_what_it_saw_at_first():
    dice = random.Random(1)
    purchases = []
    for number in range(2000):
        id_ = number - dice.randrange(MOST_EVENTS + 50) if dice.random() < 0.1 else number
        time_ = number + dice.randrange(-30, 30)
        purchases.append(Purchase(str(id_), "1", dice.choice("ab"), time_, dice.randrange(40)))
    wanted = ("count", "median", "same", "since last")
    derived = tuple(one for one in schema_with([100, 1e6]).derived if one.measure in wanted)
    schema = Schema((), card="card", merchant="shop", derived=derived)
    cards, outcomes = assert_as_brute_force(schema, purchases, batch=77)
    assert outcomes.is_repeat.sum() > 100
    assert cards.store.events < 3 * MOST_EVENTS


def months_of_purchases(days, cards_a_day=100, start=0):
    """Half of the cards come back, and the others are never seen again."""
    dice = random.Random(2)
    purchases = []
    for number in range(days * cards_a_day):
        card = dice.randrange(60) if number % 2 else f"once {number}"
        time_ = start + number * DAY / cards_a_day
        purchases.append(Purchase(str(number), str(card), dice.choice("abc"), time_, number % 50))
    return purchases


def test_old_events_expire_without_changing_a_feature_and_memory_stays_flat():
    schema = schema_with([2 * DAY])
    purchases = months_of_purchases(80)
    cards, outcomes = assert_as_brute_force(schema, purchases)
    assert not outcomes.reaches_forgotten.any()
    earlier, _ = assert_as_brute_force(schema, purchases[:2000])
    assert cards.store.events < 600
    assert cards.store.bytes < 1.2 * earlier.store.bytes


def test_a_transaction_too_late_to_find_its_history_is_marked():
    purchases = months_of_purchases(30)
    purchases += [
        Purchase("late", "7", "a", 29.1 * DAY, 1),
        Purchase("later", "8", "a", 9 * DAY, 1),
    ]
    _, outcomes = assert_as_brute_force(schema_with([2 * DAY]), purchases)
    assert np.flatnonzero(outcomes.reaches_forgotten).tolist() == [len(purchases) - 1]
    assert outcomes.lateness_s[-1] > 10 * DAY


@pytest.mark.parametrize("wild_cards", [1, 100], ids=["one card", "a whole producer"])
def test_times_far_in_the_future_expire_nothing(wild_cards):
    purchases = months_of_purchases(10, start=time.time() - 10 * DAY)
    wild = [Purchase(f"w{n}", str(n % wild_cards), "a", 4e9 + n, 1) for n in range(400)]
    purchases[950:950] = wild
    _, outcomes = assert_as_brute_force(schema_with([2 * DAY]), purchases)
    assert not outcomes.reaches_forgotten.any()


def test_a_files_row_that_comes_again_on_the_stream_under_another_id_counts_once():
    schema = schema_with([100])
    rows = [Purchase(f"row {n}", "1", "a", n // 2, 5.0) for n in range(6)]
    stream = [Purchase(f"id {n}", "1", "a", n // 2, 5.0) for n in range(2, 9)]
    cards = Cards(schema)
    add(cards, schema, rows, from_file=True)
    table, _ = add(cards, schema, stream)
    assert table[:, 0].tolist() == [2, 3, 4, 5, 6, 7, 8]


verdicts = st.builds(
    Verdict,
    id=st.integers(0, 8).map(str),
    known_at=st.integers(0, 20),
    is_fraud=st.booleans(),
    merchant=shops,
    amount=amounts,
)


@given(st.lists(verdicts, max_size=30))
def test_labels_in_any_order_count_from_a_minute_after_they_were_known_until_replaced(verdicts):
    schema = schema_with([3, 1000], frauds_by="shop")
    known = frauds.KnownFrauds(["shop"])
    for one in verdicts:
        keys = (TOKENS.of_one(one.merchant),)
        known.learn(int(one.id), frauds.KnownLabel(one.known_at, one.is_fraud, one.amount, keys))
    purchases = [Purchase("", "", shop, now, 0) for shop, now in product("ab", range(59, 85))]
    deriver = Deriver(schema)
    table = deriver.blank_table(len(purchases))
    deriver.measure_frauds(known, transactions_of(purchases), table)
    expected = [
        fraud_features(verdicts, one.merchant, one.time, schema.derived) for one in purchases
    ]
    np.testing.assert_allclose(table, expected, rtol=1e-12, atol=1e-9)


def test_an_id_that_a_producer_gives_every_label_costs_bounded_time():
    known = frauds.KnownFrauds(["shop"])
    for known_at in range(32):
        known.learn(1, frauds.KnownLabel(known_at, True, 5.0, (7,)))
    with pytest.raises(BadRecordError, match="32 labels"):
        known.learn(1, frauds.KnownLabel(99, True, 5.0, (7,)))


def test_ratios_the_hour_and_the_weekday():
    derived = (
        Derived("hour", "hour"),
        Derived("weekday", "weekday"),
        Derived("wait", "since last", 100, unit_s=60, hidden=True),
        Derived("speed", "ratio", ratio=("Amount", "wait")),
    )
    # This is 23:59:59 UTC on Sunday 3 January 2027.
    times = np.array([1_799_020_799.0, 1_799_020_800, 1_799_020_800])
    table = np.full((3, 4), np.nan)
    table[1:, 2] = [30, 0]
    transactions = Transactions(times, np.full(3, 8.0), {})
    inputs = Deriver(Schema((), card="c", derived=derived)).finish(
        np.empty((3, 0)), transactions, table
    )
    np.testing.assert_array_equal(inputs, [[23, 6, np.nan], [0, 0, 16], [0, 0, np.nan]])


@pytest.mark.parametrize("text", ["7", "12345678", "4000123412341234", "Café on the corner 12"])
def test_a_token_is_openssls_siphash(text):
    options = ["-macopt", f"hexkey:{TOKENS.secret.hex()}", "-macopt", "size:8", "SIPHASH"]
    expected = run("mac", *options, command=[program("openssl")], input=text).stdout
    assert TOKENS.of_one(text).to_bytes(8, "little").hex() == expected.strip().lower()


def test_sealed_homes_differ_under_each_secret_and_open_only_with_theirs():
    cards = ["4000123412341234", "596"]
    card_hashes, other = partition_hashes(cards), Tokens(bytes(16))
    encrypted = TOKENS.encrypt(card_hashes, TOKENS.of(cards))
    assert not np.isin(encrypted, [card_hashes, other.encrypt(card_hashes, other.of(cards))]).any()
    assert (TOKENS.encrypt(encrypted, TOKENS.of(cards)) == card_hashes).all()


def daily_frauds(days, *, first_cleared=False):
    known = frauds.KnownFrauds(["merchant"])
    for id_, day in enumerate(days):
        if first_cleared:
            known.learn(id_, frauds.KnownLabel(86_400 * day - 3600, False, 1.0, (7,)))
        known.learn(id_, frauds.KnownLabel(86_400 * day, True, 1.0, (7,)))
    return known


def test_labels_cover_a_window_even_if_each_fraud_was_first_cleared():
    known = daily_frauds(range(100), first_cleared=True)
    assert known.coverage.covers(86_400 * np.array([20, 90]), 86_400 * 30).tolist() == [False, True]


def test_one_label_from_the_far_future_does_not_hide_that_labels_have_dried_up():
    known = daily_frauds([*range(100), 3650])
    assert known.coverage.covers(86_400 * np.array([99, 200]), 86_400 * 30).tolist() == [
        True,
        False,
    ]


def test_a_window_that_holds_a_hole_in_the_labels_is_not_covered():
    known = daily_frauds([day + hour / 24 for day in range(200) for hour in range(20)])
    with_hole = daily_frauds(
        [day + hour / 24 for day in [*range(100), *range(120, 200)] for hour in range(20)]
    )
    days = np.array([99, 103, 105, 121, 149, 151])
    assert known.coverage.covers(86_400 * days, 86_400 * 30).all()
    is_covered = with_hole.coverage.covers(86_400 * days, 86_400 * 30)
    assert days[is_covered].tolist() == [99, 103, 151]


@pytest.mark.parametrize(
    "days",
    [
        range(0, 100, 7),
        [*range(60), *range(63, 100, 7)],
        [first + day for first in range(0, 100, 14) for day in range(3)],
    ],
    ids=["weekly", "daily and then weekly", "three days in a fortnight"],
)
def test_labels_that_come_in_a_rhythm_cover_the_days_between(days):
    known = daily_frauds([day + part / 1000 for day in days for part in range(200)])
    assert known.coverage.covers(86_400 * np.arange(31, 106), 86_400 * 30).all()
    assert not known.coverage.covers(86_400 * np.array([125]), 86_400 * 30).any()
