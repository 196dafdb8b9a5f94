"""Rules and lists as people write and save them."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudcore.contract.derived import Derived
from fraudcore.contract.rule_values import read_texts
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from models.rules.file import read_rules
from models.rules.lists import read_list
from models.rules.names import Names
from models.rules.rulebook import Rulebook
from tests.support.rules import decide_on, rule, write_rules

CARD = "4111111111111111"
PLAIN = Schema(("amt",), None, "amt", "is_fraud")
SCHEMA = replace(
    PLAIN,
    features=("amt", "category"),
    categories={"category": ("grocery", "travel")},
    card="cc_num",
    merchant="merchant",
    derived=(Derived("card_count_1h", "count", 3600),),
).inputs


def compiled(path, fields=("state",), **options):
    return Rulebook(read_rules(path), Names(SCHEMA, lambda: fields, **options))


def refusal(path, **options):
    with pytest.raises(SetupError) as caught:
        compiled(path, **options)
    return str(caught.value)


def hits(path, *documents, **feed):
    return decide_on(path, PLAIN, [{"amt": 1} | one for one in documents], **feed).hits.tolist()


@pytest.mark.parametrize(
    ("when", "column", "said"),
    [
        ("amt > 5 and merchnt in blocked", 13, "The nearest is merchant."),
        ("amount > 5", 1, "The nearest is amt."),
        ("card_count_24h > 5", 1, "The nearest is card_count_1h."),
        ("stat == 'TX'", 1, "The nearest is state."),
        ("merchant in blockd", 13, "The nearest is blocked."),
        ("merchant == blocked", 13, "belongs after `in`"),
        ("category == travel", 13, "in quotes"),
        ("is_fraud == 1", 1, "the label"),
        ("amt = 5", 5, "Compare with =="),
        ("amt > 5 AND score > 0", 9, "lower case"),
        ("amt > 5 && score > 0", 9, "as words"),
        ("state == \u201cTX\u201d", 10, "straight quotes"),
        ("amt > '5'", 7, "only ==, != and in"),
        ("state == ''", 10, "is empty"),
        ("state == None", 10, "is empty"),
        ("amt != 'high'", 8, "compared with a number"),
        ("merchant not in 'blocked'", 17, "without quotes"),
        ("score > 80", 9, "from 0 to 1"),
        ("amt in [1,000, 2,000]", 9, "as 1000"),
        ("amt between 1 and 5", 5, "a range"),
        ("amt", 1, "no condition"),
        ("amt > 5 and merchant", 13, "no condition"),
        ("'TX' in blocked", 1, "only a field"),
        ("state == 'é' and amt ** 9 > 1", 18, "not allowed"),
    ],
)
def test_a_mistake_is_reported_with_its_rule_and_place(tmp_path, when, column, said):
    message = refusal(write_rules(tmp_path, rule("the one", when), blocked=[]))
    assert f'rules.toml, rule "the one", at column {column} of `when`' in message
    assert said in message


@pytest.mark.parametrize(
    "when",
    [
        "open('made', 'w') > 0",
        "amt.real() > 0",
        "(lambda: 1)() > 0",
        "[x for x in blocked] == 1",
        "(amt := 5) > 1",
        "f'{amt}' == 'a'",
        "amt[0] > 1",
        "9 ** 9 ** 9 > amt",
        "1 << 99999999999 > amt",
        "'a' * 9999999999 == state",
        "amt > 1,000",
        "amt > 1) or (amt > 2",
        "-" * 3000 + "amt > 1",
        "(" * 1500 + "amt > 1" + ")" * 1500,
        "amt + " * 600 + "1 > 1",
        "amt > 1 or " * 400 + "amt > 1",
        "amt > 1e999",
        "amt > \0",
    ],
    ids=lambda when: when[:20].replace("\0", ""),
)
def test_code_and_unbounded_work_are_refused(tmp_path, monkeypatch, when):
    monkeypatch.chdir(tmp_path)
    assert 'rule "rule 0"' in refusal(write_rules(tmp_path, when, blocked=[]))
    assert not (tmp_path / "made").exists()


WORDS = "amt state blocked score empty field abs true and or not in is ( ) [ ] , . + - / == < 1 'a'"


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*WORDS.split(), "\n", "#", "é"]), max_size=9))
def test_any_words_are_either_refused_or_can_be_applied(tmp_path_factory, words):
    path = write_rules(tmp_path_factory.getbasetemp(), " ".join(words), blocked=["a"])
    with suppress(SetupError):
        assert hits(path, {"state": "a"}) in ([[True]], [[False]])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "has no [[rule]]"),
        ("[rule]\nname = 'a'", "double brackets"),
        ("[[rules]]\nname = 'a'", "The nearest is rule."),
        ("[[rule]]\nname = 'a'\nwhen = 'amt > 1'", 'then = "alert"'),
        (
            "[[rule]]\nname = 'a'\nwhen = 'amt > 1'\nthen = 'alert'\ntrail = true",
            "nearest is trial",
        ),
        ("[[rule]]\nname = 'a'\nwhen = 'amt > 1'\nthen = 'alert'\ntrial = 'no'", "true or false"),
        ("[[rule]]\nname = 'a'\nwhen = 'amt > 1'\nthen = 'alert'\n" * 2, "earlier rule"),
        ("[[rule]]\nname = 'a'\nwhen = 'amt >", "not TOML"),
        ("rule = []\n[lists]\nblocked = 'gone.txt'", "No such file"),
        ("rule = []\n[lists]\nblocked = 'pipe'", "not a file"),
        (f"rule = []\n[lists]\nstaff = '{CARD}'", 'values as ["a", "b"]'),
        (f"[[rule]]\nname = 'block {CARD}'\nwhen = 'amt > 1'\nthen = 'alert'", "no card number"),
        (f"[[rule]]\nname = 'a'\nwhen = 'cc_num = {CARD}'\nthen = 'alert'", "Compare with =="),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, text, said):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "rules.toml").write_text(text)
    message = refusal(tmp_path / "rules.toml")
    assert said in message
    assert CARD not in message


def test_a_field_that_no_record_has_had_is_doubted_on_a_stream_and_refused_for_a_table(tmp_path):
    path = write_rules(tmp_path, "merch_lat > 5", "field('stat') == 'TX'", "category == 'travl'")
    first, second, third = compiled(path).doubts
    assert "has merch_lat" in first
    assert "has stat," in second
    assert "The nearest is travel." in third
    assert "merch_lat is no field" in refusal(path, knows_every_field=True)


@pytest.mark.parametrize(
    "content",
    [
        b"Smith, Jones\n00420\n4111111111111111",
        b"\xef\xbb\xbfSmith, Jones\r\n420\r\n\r\n4111 1111 1111 1111\r\n",
        b'value\r"SMITH, JONES"\r420.0\r""\r\'4111111111111111\r',
        b"\xc2\xa0\n\xe2\x80\x8bSmith, Jones\n''\n\xef\xbb\xbf420\n4111111111111111\n",
        b"# blocked on Tuesday\n  Smith,\xc2\xa0Jones \t\n420\n4111-1111-1111-1111\n",
    ],
)
def test_a_list_as_people_save_it_matches_as_a_clean_one_does(tmp_path, content):
    path = write_rules(tmp_path, "key in blocked", blocked=[])
    (tmp_path / "blocked.txt").write_bytes(content)
    values = ["Smith, Jones", 420, int(CARD), CARD, "Smith", 42, int(CARD) + 1, "", None]
    assert hits(path, *({"key": value} for value in values)) == [[True] * 4 + [False] * 5]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("a\nb\n".encode("utf-16"), "not UTF-8"),
        (b"a\n\0\0\0\0", "not yet whole"),
        (b"a\n\n4.11111E+15\n", "line 3: it has been rounded"),
        (b"".join(b"41111111111%04d0\n" % number for number in range(9)), "has been rounded"),
        (b"card,added\n4111111111111111,2026-01-31\n", "several columns"),
        (b"a;\nb;\n", "several columns"),
        (b"a\nb\tadded on Tuesday\n", "line 2: it has several columns"),
        (b"4111111111111111 # Tuesday\n", "beside a card's number"),
        (b'"4,111,111,111,111,111"\n', "thousands marks"),
        (b"4111 11** **** 1111\n", "masked"),
        (b'="4111111111111111"\n', "formula"),
        (b"1\n" * 2_000_001, "the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_list_that_could_match_nothing_is_refused(tmp_path, content, said):
    path = write_rules(tmp_path, "cc_num in blocked", blocked=[])
    (tmp_path / "blocked.txt").write_bytes(content)
    message = refusal(path)
    assert said in message
    assert "11111" not in message


def test_a_million_cards_match_exactly_and_an_added_one_gives_a_fresh_readings_result(tmp_path):
    cards = range(4 * 10**18, 4 * 10**18 + 2_000_000, 2)
    path = write_rules(tmp_path, "cc_num in blocked", blocked=[card + 1 for card in cards])
    before = read_rules(path)
    with (tmp_path / "blocked.txt").open("a") as file:
        file.write(f"{cards[0]}\n")
    after, fresh = read_rules(path, before), read_rules(path)
    assert before.version != after.version == fresh.version
    tried = range(cards[0], cards[0] + 50_000)
    expected = [card % 2 == 1 or card == cards[0] for card in tried]
    for file in (after, fresh):
        assert file.lists["blocked"].has(read_texts(tried)).tolist() == expected


@given(st.lists(st.text("01aZ .'-", max_size=6) | st.integers(-5, 2**63) | st.booleans()))
def test_a_values_code_does_not_depend_on_its_neighbours_or_on_a_quick_path(values):
    padded = [f" {value} " for value in values]
    assert read_texts(values).tolist() == read_texts(padded, remember=False).tolist()
    assert read_texts(values).tolist() == [read_texts([value])[0] for value in values]


def test_nested_renamed_and_scaled_fields_are_read_as_the_feed_file_says(tmp_path):
    whens = ["device.os == 'ios'", "fee > 4", "field('items.0.sku') == 7", "device is empty"]
    record = {"device": {"OS": "iOS"}, "cents": 450, "items": [{"sku": "7"}]}
    fields = {"fee": {"path": "cents", "scale": 0.01}}
    assert hits(write_rules(tmp_path, *whens), record, {"cents": 300}, fields=fields) == [
        [True, False],
        [True, False],
        [True, False],
        [False, True],
    ]


@pytest.mark.parametrize(("omits_nulls", "gaps"), [(False, 2), (True, 1)])
def test_an_absent_or_unreadable_field_is_counted_and_an_empty_one_not(tmp_path, omits_nulls, gaps):
    path = write_rules(tmp_path, "fee > 1")
    documents = [{"amt": 1} | one for one in ({"fee": 2}, {"fee": None}, {"fee": "free"}, {})]
    decisions = decide_on(path, PLAIN, documents, omits_nulls=omits_nulls)
    assert decisions.gaps == {"fee": gaps}
    assert decisions.alerts.tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    "kind", [{"flags": ("chip",)}, {"categories": {"chip": ("N", "Y")}}], ids=["number", "category"]
)
def test_a_models_yes_or_no_feature_equals_any_word_for_it(tmp_path, kind):
    path = write_rules(tmp_path, "chip == 'Y'", "chip != 'yes'", "chip in [0]", "chip")
    documents = [{"chip": value} for value in ("Y", True, 1, "no")]
    found = decide_on(path, replace(PLAIN, features=("chip",), **kind), documents).hits.tolist()
    yes, no = [True, True, True, False], [False, False, False, True]
    assert found == [yes, no, no, yes]


def test_a_cards_number_needs_no_quotes(tmp_path):
    path = write_rules(tmp_path, f"pan == {CARD}", f"pan in [{CARD}000, 4000000000000000]")
    pans = ["4111 1111 1111 1111", f"{CARD}000", f"{CARD}001", 4 * 10**15]
    assert hits(path, *({"pan": pan} for pan in pans)) == [
        [True, False, False, False],
        [False, True, False, True],
    ]


def test_too_many_names_are_refused(tmp_path):
    whens = [f"field('f{number}') > 1" for number in range(501)]
    assert "over 500 names" in refusal(write_rules(tmp_path, *whens))


def test_a_list_is_emptied_only_on_purpose(tmp_path):
    path = write_rules(tmp_path, "merchant in blocked", blocked=["a", "b"])
    before = read_rules(path)
    (tmp_path / "blocked.txt").write_text("")
    with pytest.raises(SetupError, match="failed export"):
        read_rules(path, before)
    (tmp_path / "blocked.txt").write_text("\n")
    assert "0 in list blocked" in read_rules(path, before).summary


@given(st.lists(st.lists(st.sampled_from(["a", "A", "007", "b c", ""]), min_size=1), min_size=2))
def test_a_changed_list_is_read_as_a_fresh_one_is(versions):
    earlier = None
    for lines in versions:
        content = "\n".join(lines).encode() or b"\n"
        earlier = read_list(Path("list"), content, earlier)
        assert (
            earlier.values.codes.tolist() == read_list(Path("list"), content).values.codes.tolist()
        )


@pytest.mark.parametrize("ending", [b"\r", b"\r\n"])
def test_a_toml_file_may_have_any_line_ending(tmp_path, ending):
    path = write_rules(tmp_path, "amt > 0")
    path.write_bytes(path.read_bytes().replace(b"\n", ending))
    assert hits(path, {}) == [[True]]


def test_a_batch_too_large_for_one_table_gets_the_same_hits(tmp_path):
    path = write_rules(tmp_path, *(f"amt > {limit}" for limit in range(1000)))
    amounts = [row % 1001 for row in range(4500)]
    found = hits(path, *({"amt": amount} for amount in amounts))
    assert found == [[amount > limit for amount in amounts] for limit in range(1000)]
