"""Holds the evaluator to a plain one, which takes a row at a time and has None for unknown."""

import operator
from collections import namedtuple

from hypothesis import given, settings
from hypothesis import strategies as st

from fraudcore.contract.schema import Schema
from tests.support.rules import decide_on, rule, write_rules

SCHEMA = Schema(
    ("amt", "age", "kind"), None, "amt", categories={"kind": ("a", "b")}, optional=("age", "kind")
)
LISTED = ["A", "shop one", "007", "4111 1111 1111 1111"]
# Each text is given in several spellings, by the meaning that they share.
TEXTS = {
    "a": ["a", "A", " a "],
    "b": ["b", "'B'"],
    "shop one": ["Shop One", "shop  one"],
    "7": ["7", "007", 7, 7.0],
    "4111111111111111": [4111111111111111, "4111111111111111", "4111-1111-1111-1111"],
    None: [None, "", "NULL", "n/a"],
}
MEANINGS = {spelling: meaning for meaning, spellings in TEXTS.items() for spelling in spellings}
FLAGS = {True: True, "yes": True, "0": False, "N": False, None: None, "": None}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
ARITHMETIC |= {"/": operator.truediv, "%": operator.mod}
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARISONS |= {"==": operator.eq, "!=": operator.ne}

Term = namedtuple("Term", "text of")
NUMBERS = st.sampled_from([0, 1, 2, -1, 0.5, 7, 1000])


def known(function, *terms):
    def of(row):
        values = [term.of(row) for term in terms]
        try:
            return None if None in values else function(*values)
        except ZeroDivisionError:
            return None

    return of


def number_field(name):
    def of(row):
        try:
            return float(row.get(name))
        except (TypeError, ValueError):
            return None

    # The score alone may be compared only with numbers that it can reach.
    return Term("(score * 1)" if name == "score" else name, of)


def text_field(name):
    return Term(name, lambda row: MEANINGS[row.get(name)])


def binary(table, left, sign, right):
    return Term(f"({left.text} {sign} {right.text})", known(table[sign], left, right))


def joined(word, terms):
    decisive = word == "or"

    def of(row):
        values = [term.of(row) for term in terms]
        return decisive if decisive in values else None if None in values else not decisive

    return Term("(" + f" {word} ".join(term.text for term in terms) + ")", of)


def negated(term):
    return Term(f"(not {term.text})", known(operator.not_, term))


def chained(low, middle, high):
    both = [binary(COMPARISONS, low, "<", middle), binary(COMPARISONS, middle, "<=", high)]
    return Term(f"({low.text} < {middle.text} <= {high.text})", joined("and", both).of)


def member(term, written, meanings, denied):
    word = "not in" if denied else "in"
    return Term(f"({term.text} {word} {written})", known(lambda x: (x in meanings) != denied, term))


def empty(term, denied):
    words = "is not empty" if denied else "is empty"
    return Term(f"({term.text} {words})", lambda row: (term.of(row) is None) != denied)


def text_constant(text):
    return Term(repr(text), lambda _: MEANINGS[text])


model_numbers = st.sampled_from(["amt", "age", "score"]).map(number_field)
constants = NUMBERS.map(lambda number: Term(str(number), lambda _: float(number)))
numbers = st.recursive(
    model_numbers | constants | st.just(number_field("fee")),
    lambda inner: (
        st.builds(binary, st.just(ARITHMETIC), inner, st.sampled_from(list(ARITHMETIC)), inner)
        | inner.map(lambda term: Term(f"abs({term.text})", known(abs, term)))
        | inner.map(lambda term: Term(f"(-{term.text})", known(operator.neg, term)))
    ),
    max_leaves=4,
)
texts = st.sampled_from(["kind", "shop", "city"]).map(text_field)
written_texts = st.sampled_from([one for one in MEANINGS if MEANINGS[one] and type(one) is str])
comparisons = st.one_of(
    st.builds(
        binary, st.just(COMPARISONS), numbers, st.sampled_from(list(COMPARISONS)), numbers
    ).filter(lambda term: term.text not in ("(fee == fee)", "(fee != fee)")),
    st.builds(chained, numbers, numbers, numbers),
    st.builds(
        binary,
        st.just(COMPARISONS),
        texts,
        st.sampled_from(["==", "!="]),
        texts | written_texts.map(text_constant),
    ),
    st.builds(
        lambda term, values, denied: member(term, values, values, denied),
        model_numbers | st.just(number_field("fee")),
        st.lists(NUMBERS, max_size=3),
        st.booleans(),
    ),
    st.builds(
        lambda term, values, denied: member(term, values, map_to_meanings(values), denied),
        texts,
        st.lists(written_texts, min_size=1, max_size=3),
        st.booleans(),
    ),
    st.builds(
        member,
        texts,
        st.just("listed"),
        st.just({"a", "shop one", "7", "4111111111111111"}),
        st.booleans(),
    ),
    st.builds(empty, texts | model_numbers, st.booleans()),
    st.just(Term("online", lambda row: FLAGS[row.get("online")])),
)
conditions = st.recursive(
    comparisons,
    lambda inner: (
        st.builds(joined, st.sampled_from(["and", "or"]), st.lists(inner, min_size=2, max_size=3))
        | inner.map(negated)
    ),
    max_leaves=5,
)
any_text = st.sampled_from(list(MEANINGS))
rows = st.fixed_dictionaries(
    {
        "amt": NUMBERS,
        "age": NUMBERS | st.none(),
        "kind": any_text,
        "score": st.sampled_from([0.0, 0.5, 1.0]),
    },
    optional={
        "fee": NUMBERS | NUMBERS.map(str) | st.sampled_from([None, "", "free"]),
        "shop": any_text,
        "city": any_text,
        "online": st.sampled_from(list(FLAGS)),
    },
)
entries = st.tuples(conditions, st.sampled_from(["alert", "suppress"]), st.booleans())


def map_to_meanings(values):
    return {MEANINGS[value] for value in values}


@settings(max_examples=400)
@given(st.lists(entries, min_size=1, max_size=4), st.lists(rows, min_size=1, max_size=12))
def test_columns_give_what_a_row_at_a_time_gives(tmp_path_factory, entries, rows):
    folder = tmp_path_factory.getbasetemp()
    rules = [rule(f"r{n}", term.text, *rest) for n, (term, *rest) in enumerate(entries)]
    path = write_rules(folder, *rules, listed=LISTED)
    decisions = decide_on(path, SCHEMA, rows, [row["score"] for row in rows])

    def outcome(row, also=None):
        actions = {
            then
            for number, (term, then, trial) in enumerate(entries)
            if term.of(row) and (number == also or not trial)
        }
        if row["score"] < 0.5 and "alert" not in actions:
            return "passed"
        return "suppressed" if "suppress" in actions else "alert"

    assert decisions.hits.tolist() == [
        [term.of(row) is True for row in rows] for term, *_ in entries
    ]
    assert decisions.alerts.tolist() == [outcome(row) == "alert" for row in rows]
    assert decisions.suppressed.tolist() == [outcome(row) == "suppressed" for row in rows]
    assert decisions.changed_by_trials.tolist() == [
        any(
            (outcome(row, also) == "alert") != (outcome(row) == "alert")
            for also in range(len(entries))
        )
        for row in rows
    ]
