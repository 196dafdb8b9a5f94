"""The index and the claims, with no broker."""

import itertools
import math
from contextlib import closing
from dataclasses import replace

import pytest

from fraudcore.contract.messages import Alert, Label, ModelIdentity, Token
from fraudcore.kafka.settings import Kafka, Topics
from fraudstream.dashboard.desk.claims import CLAIM_S, Claims, Seat
from fraudstream.dashboard.index import adding, cases, lists
from fraudstream.dashboard.index.comparisons import compare_models
from fraudstream.dashboard.index.database import connect, empty, own_index_file, set_fact
from fraudstream.dashboard.index.outcomes import count_outcomes, find_cutoffs
from tests.support.browser import iso

LIVE, SHADOW = ModelIdentity("live", "1", 100), ModelIdentity("shadow", "2", 100)


@pytest.fixture
def index(tmp_path):
    with own_index_file(tmp_path, Kafka()) as path, closing(connect(path)) as database:
        yield database


def alert(index, id_, at=1000, kind="live", **changes):
    one = Alert(transaction_id=id_, score=0.9, model=LIVE, amount=10, scored_at=iso(at))
    adding.add_alerts(index, kind, [(replace(one, transaction_time=500, **changes), 1000 * at)])


def label(index, id_, at=1000, fraud=True, time=500, **changes):
    one = Label(id_, fraud, 10, time, synthetic=False, decided_at=iso(at), **changes)
    adding.add_labels(index, [adding.NewLabel(one, 1000 * at, known_at=at)])


def summary(index, settled_at=math.inf, delay_s=10, since=0):
    return count_outcomes(index, find_cutoffs(index, settled_at, delay_s, trained=[]), since)


def comparisons(index, delay_s=10, since=0):
    return compare_models(index, find_cutoffs(index, math.inf, delay_s, trained=[]), since)


def counts(index, **options):
    return {name: count for name, count in summary(index, **options)["counts"].items() if count}


def test_an_outcome_waits_for_the_scoring_and_the_delay_and_a_late_label_corrects_it(index):
    alert(index, "both"), label(index, "both"), alert(index, "alert"), label(index, "label")
    alert(index, "alert")
    assert counts(index, settled_at=1009) == {"caught": 1, "pending": 2}
    assert counts(index, settled_at=1010) == {"caught": 1, "presumed": 1, "missed": 1}
    assert counts(index, delay_s=None) == {"caught": 1, "pending": 1, "missed": 1}
    label(index, "alert", at=900_000)
    assert summary(index)["amounts"] == {"caught": 20, "missed": 10}
    assert counts(index, since=800_000) == {"caught": 1}


def test_a_replay_makes_only_its_own_unlabelled_alerts_false(index):
    label(index, "replayed fraud", source="replay")
    alert(index, "replayed", at=1005), alert(index, "live", at=2000)
    alert(index, "replayed with history", at=1005, replay="lap")
    assert counts(index, delay_s=None) == {"missed": 1, "presumed": 1, "pending": 2}


def test_the_order_of_reading_changes_nothing(index):
    steps = [
        lambda: alert(index, "a", compared_with=SHADOW),
        lambda: alert(index, "a", kind="shadow", model=SHADOW, compared_with=LIVE),
        lambda: label(index, "a", at=1001, fraud=False, source="review"),
        lambda: label(index, "a", at=1002, source="chargeback"),
        lambda: label(index, "a", at=1003, fraud=False, source="review"),
    ]
    for order in itertools.permutations(steps):
        empty(index)
        for step in order:
            step()
        [pair] = comparisons(index)
        assert (pair["live_caught"], pair["shadow_caught"], pair["shadow_alone"]) == (1, 1, 0)
        assert (counts(index), cases.count_cases(index)) == ({"caught": 1}, 0)
        limits = find_cutoffs(index, math.inf, 10, [])
        for name in ("shadow", "missed"):
            assert lists.search_list(index, lists.Search(list=name), limits)["rows"] == []


def test_rules_count_for_neither_side_of_a_comparison(index):
    alert(index, "by a rule", score=0.1, threshold=0.5, compared_with=SHADOW)
    alert(index, "held back", kind="suppressed", compared_with=SHADOW)
    alert(index, "held back", kind="shadow", model=SHADOW, compared_with=LIVE)
    alert(index, "refused by the shadow")
    [pair] = comparisons(index)
    assert (pair["live_alerts"], pair["shadow_alerts"], pair["live_alone"]) == (1, 1, 0)


def test_a_comparison_keeps_its_frauds_as_long_as_its_false_alerts(index):
    alert(index, "fraud", compared_with=SHADOW), label(index, "fraud")
    alert(index, "false", compared_with=SHADOW)
    [pair] = comparisons(index, delay_s=5000, since=4000)
    assert (pair["live_caught"], pair["live_false"]) == (1, 1)


def test_a_later_model_does_not_excuse_an_earlier_ones_miss(index):
    alert(index, "before the swap")
    alert(index, "after it", at=2000, model=ModelIdentity("next", "3", 400))
    label(index, "late", at=3000, time=300), label(index, "seen by both", at=3000, time=50)
    assert counts(index) == {"presumed": 2, "missed": 1, "training": 1}


def test_a_fraud_whose_alert_may_have_been_deleted_is_not_called_missed(index):
    set_fact(index, "lacks_old_alerts", True)
    alert(index, "the oldest kept")
    for id_, time in (("older", 499), ("undated", None), ("newer", 501)):
        label(index, id_, at=1005, time=time)
    assert counts(index) == {"presumed": 1, "unknown": 2, "missed": 1}


def test_an_unmatched_chargeback_is_missed_only_once_it_must_have_been_scored(index):
    alert(index, "the first")
    label(index, "early", at=1005, time=None, source="unmatched chargeback")
    label(index, "later", at=1011, time=None, source="unmatched chargeback")
    assert counts(index) == {"presumed": 1, "unknown": 1, "missed": 1}


def test_a_replays_answer_leaves_the_alert_to_be_reviewed(index):
    alert(index, "a"), label(index, "a", source="replay")
    assert cases.count_cases(index) == 1
    label(index, "a", at=1001, fraud=False, source="review")
    assert (cases.count_cases(index), counts(index)) == (0, {"caught": 1})


def test_what_is_forgotten_leaves_its_case_and_the_search(index):
    card = Token("1" * 16)
    alert(index, "old", card=card), alert(index, "new", at=2000, card=card)
    adding.forget_before(index, 1500)
    [key] = cases.first_keys(index, 5)
    assert cases.summarise_case(index, key)["at_risk"] == 10
    assert index.execute("SELECT count(*) FROM words").fetchone()[0] == 1


def test_each_prefix_and_each_running_dashboard_has_a_private_index(tmp_path):
    with own_index_file(tmp_path, Kafka()) as first, own_index_file(tmp_path, Kafka()) as second:
        assert first != second
        assert first.stat().st_mode & 0o077 == 0
    with own_index_file(tmp_path, Kafka(topics=Topics("other."))) as other:
        assert other not in (first, second)
    with own_index_file(tmp_path, Kafka()) as again:
        assert again == first


def test_a_claim_lapses_unless_it_is_renewed():
    now = 0
    claims = Claims(clock=lambda: now)
    first, second = Seat("first", "1"), Seat("second", "2")
    assert claims.take_first(first, "ab") == "a"
    now = CLAIM_S - 1
    assert claims.take_first(first, "a") == "a"
    now += CLAIM_S - 1
    assert claims.take_first(second, "ab") == "b"
    now += 1
    assert claims.take_first(second, "ab") == "a"
