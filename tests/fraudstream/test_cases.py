import pytest

from fraudstream.dashboard import cases as module
from fraudstream.dashboard.cases import Case, Cases


def alert(cases, id_, at, role="live", time=500):
    return cases.note_alert(id_, role, Case(at, at, time, amount=10))


def label(cases, id_, at, time=500):
    cases.note_label(id_, Case(at, at, time, amount=10, fraud=True))


def test_an_outcome_waits_for_the_scoring_and_the_label_delay_and_a_late_label_corrects_it():
    cases = Cases(since=0, label_delay_s=10)
    alert(cases, "both", 100), label(cases, "both", 101)
    alert(cases, "alert", 100), label(cases, "label", 100)
    for settled, expected in ((109, ["pending"] * 3), (110, ["caught", "false", "missed"])):
        cases.settled_through = settled
        assert [cases.outcome(id_) for id_ in ("both", "alert", "label")] == expected
    label(cases, "alert", 900)
    assert cases.summary()["figures"]["value"] == {"caught": 20, "missed": 10}


def test_no_labels_means_no_outcomes_and_a_repeat_counts_once():
    cases = Cases(since=0, label_delay_s=10)
    cases.settled_through = 1000
    assert [alert(cases, "a", 100), alert(cases, "a", 100)] == [True, False]
    assert (cases.outcome("a"), cases.summary()["figures"]) == (None, None)
    label(cases, "b", 100)
    assert cases.summary()["figures"]["false"] == 1


def test_the_training_period_and_the_edge_of_the_window_are_kept_out():
    cases = Cases(since=0, label_delay_s=10)
    cases.settled_through, cases.trained_until = 1000, 499
    label(cases, "trained", 100, time=499), label(cases, "its alert came before the window", 9)
    figures = cases.summary()["figures"]
    assert (figures["training"], figures["missed"]) == (1, 0)


def test_forgetting_bounds_memory_and_invents_no_outcome(monkeypatch):
    monkeypatch.setattr(module, "MOST_CASES", 100)
    cases = Cases(since=0, label_delay_s=1)
    cases.settled_through = 10_000
    for note in (alert, label):  # as when alerts are read far ahead of their labels
        for number in range(1000):
            note(cases, f"t{number}", 100 + number + (0.5 if note is label else 0))
            cases.forget_before(0)
    figures = cases.summary()["figures"]
    assert 80 < figures["caught"] <= 100
    assert figures["missed"] == figures["false"] == 0


@pytest.mark.parametrize("label_is_read_first", [True, False])
def test_the_shadows_first_alert_counts_even_if_its_label_was_sent_before_it(label_is_read_first):
    cases = Cases(since=0, label_delay_s=1)
    cases.settled_through = 100
    notes = [
        lambda: cases.note_alert("a", "shadow", Case(10.001, 11, None)),
        lambda: cases.note_label("a", Case(10, 10, None, fraud=True)),
    ]
    for note in reversed(notes) if label_is_read_first else notes:
        note()
    assert cases.summary()["shadow"]["shadow"]["alerts"] == 1
