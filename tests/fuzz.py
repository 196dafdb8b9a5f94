"""`make fuzz`: damaged and random input for the C code, history blocks and rules, under sanitizers.

A case is made from its number alone, so `--first N --cases 1` runs a failed one again.
"""

import argparse
import logging
import random
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import orjson
from aiokafka.partitioner import murmur2
from confluent_kafka import Message

from fraudcore.contract.derived import Derived
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from models.engines import trees
from models.engines.swaps import Swaps
from models.history.cards import Cards, Outcomes
from models.history.events import AMOUNT, CARD, FIELDS, ID, OFFSET, TIME
from models.history.kernels import windows
from models.history.plans import MEASURES, plan_for
from models.history.tokens import Tokens, partition_hashes
from stream.decode import gather
from stream.history.blocks import Heading, Stretch, write_blocks
from stream.history.notes import Note
from stream.history.partition import Partition
from stream.history.restoring import Restore, RestorePoint
from stream.history.saved import SavedHistory
from tests.support.brute_force import MOST_EVENTS
from tests.support.records import Record, decode
from tests.support.rules import decide_on, write_rules
from tests.support.sanitizers import sanitized_python

ODD_NUMBERS = [0.0, -0.0, 1e-320, 1e308, -1e308, 2.0**63, np.inf, -np.inf, np.nan]
DERIVED = tuple(
    Derived(f"f{number}", measure, 10.0 ** (number % 4), field="shop" if number >= 9 else None)
    for number, measure in enumerate(MEASURES)
)
WITH_HISTORY = Schema((), card="card", derived=DERIVED)
SOUND_RULE = "amt > 5 and ( shop in blocked or kind == 'a' ) and abs ( score - 1 ) < 2"
RULE_WORDS = (
    "amt shop kind score blocked abs min max ( ) ( ) [ ] , and or not in is empty == != < >= + - "
    "* / 0 1.5 -1e400 99999999999999999999 'a' \"b c\" ` ' . true None \\ \n é \0 ** % if lambda"
)


def damaged(content, dice):
    content = bytearray(content)
    for _ in range(dice.choice([0, 1, 1, 2, 8])):
        at, other = (dice.randrange(len(content) + 1) for _ in range(2))
        length = dice.choice([1, 1, 8, 64])
        replacements = [b"", dice.randbytes(length), b"\xff" * length, bytes(length)]
        content[at : at + length] = dice.choice([*replacements, content[other : other + length]])
    return bytes(content)


def numbers(shape, dice, odd_share=0.05):
    generator = np.random.default_rng(dice.getrandbits(32))
    usual = generator.normal(size=shape).round(1) * dice.choice([1, 100])
    return np.where(
        generator.random(shape) < odd_share, generator.choice(ODD_NUMBERS, shape), usual
    )


def events(count, dice):
    generator = np.random.default_rng(dice.getrandbits(32))
    rows = np.zeros((count, FIELDS + 1), np.uint64)
    rows[:, OFFSET] = np.arange(count)
    for column in (CARD, ID, FIELDS):
        rows[:, column] = generator.integers(dice.choice([2, 30, 2**62]), size=count)
    times = numbers(count, dice, dice.choice([0, 0.05])) + np.arange(count) * dice.choice([0, 9])
    rows[:, TIME] = times.view(np.uint64)
    rows[:, AMOUNT] = numbers(count, dice).view(np.uint64)
    return rows


def fuzz_trees(dice):
    """A forest is refused as it loads, or else the kernel agrees with NumPy."""
    width, tree_count = dice.randint(1, 6), dice.randint(1, 12)
    children = [[node, node] for node in range(tree_count)]
    leaves = list(range(tree_count))
    for _ in range(dice.choice([0, 10, 600])):
        parent = leaves.pop(dice.choice([-1, dice.randrange(len(leaves))]))
        children[parent] = pair = [len(children), len(children) + 1]
        children += [[node, node] for node in pair]
        leaves += pair
    count = len(children)
    cut_nodes = np.array(dice.choices(range(count), k=dice.choice([0, 9])), int)
    arrays = {
        "roots": np.arange(tree_count),
        "children": np.array(children),
        "feature": np.array(dice.choices(range(width), k=count)),
        "value": numbers(count, dice, odd_share=0),
        "adds_in_float32": np.array(dice.random() < 0.3),
        "cut_nodes": cut_nodes,
        "cuts": numbers(len(cut_nodes), dice),
    }
    victim = arrays[dice.choice(["roots", "children", "feature", "cut_nodes"])]
    if victim.size and dice.random() < 0.3:
        victim.flat[dice.randrange(victim.size)] = dice.choice(
            [-1, 0, dice.randrange(count), 2**31]
        )
    thresholds = numbers(count, dice, dice.choice([0, 0.05]))
    try:
        in_c = trees.Trees(arrays, thresholds, width)
    except ValueError:
        return
    with mock.patch.object(trees, "kernel", None):
        in_numpy = trees.Trees(arrays, thresholds, width)
    x = numbers((dice.choice([0, 1, 9, 300]), width), dice)
    assert in_c.sum_leaves(x).tolist() == in_numpy.sum_leaves(x).tolist()
    swaps = Swaps(x, numbers(width, dice), np.array(dice.choices(range(3), k=width)), 3)
    error = 1e-3 if arrays["adds_in_float32"] else 1e-9
    with mock.patch.object(trees, "_FEW_TRIALS", -1):
        in_the_kernel = in_c.sum_swaps(swaps)
    np.testing.assert_allclose(in_the_kernel, swaps.try_each(in_c.sum_leaves), atol=error)


def fuzz_windows(dice):
    cards, frauds = Cards(WITH_HISTORY), windows.Store(1, 0.0)
    plan = plan_for(DERIVED, None, WITH_HISTORY.compared)
    added = 0
    for _ in range(dice.randint(1, 4)):
        rows = events(dice.choice([0, 5, 700]), dice)
        table = np.zeros((len(rows), len(DERIVED)))
        cards.add(rows, plan, table, Outcomes.blank(len(rows)))
        assert ((table[:, 0] >= 0) & (table[:, 0] <= MOST_EVENTS)).all()
        added += len(rows)
        assert cards.store.keys <= cards.store.events <= added
        keys, times = rows[:, CARD].copy(), rows[:, TIME].copy().view(np.float64)
        for key, id_, moment in zip(keys.tolist(), rows[:, ID].tolist(), times, strict=True):
            frauds.put_fraud(key or 1, id_, moment, *dice.choices([1.0, *ODD_NUMBERS], k=2))
        frauds.measure_frauds(keys, times, plan_for(DERIVED[:9], None), table, len(DERIVED))


def fuzz_hashes(dice):
    texts = [dice.randbytes(dice.randrange(40)).decode(errors="ignore") for _ in range(9)]
    tokens = Tokens(dice.randbytes(16))
    hashed, card_hashes = tokens.of(texts), partition_hashes(texts)
    assert (hashed == 0).tolist() == [not text for text in texts]
    assert len(set(hashed.tolist())) == len(set(texts))
    expected = [murmur2(text.encode()) & 0x7FFFFFFF if text else 0 for text in texts]
    assert (card_hashes >> 32).tolist() == expected
    assert len(tokens.encrypt(card_hashes, hashed)) == len(texts)


def fuzz_gathering(dice):
    """The kernel and Python take the same records, and read the same values from them."""

    def value(depth):
        if depth and dice.random() < 0.4:
            keys = dice.choices(["a", "A", "b", "c", "b.c", "0", "id", "payload", "data"], k=4)
            inside = {key: value(depth - 1) for key in keys}
            return dice.choice([inside, list(inside.values())])
        return dice.choice([1.5, 7, 2**63, "8", "x", "", None, True])

    schema = Schema(("a", "b.c", "c.0"), optional=("b.c", "c.0"))
    documents = [{"a": 1, "b": {"c": value(1)}, dice.choice("aAc"): value(3)} for _ in range(30)]
    records = [Record(damaged(orjson.dumps(document), dice)) for document in documents]
    feed = {"omits_nulls": dice.random() < 0.5}
    in_c = decode(records, schema, ["b"], **feed)
    with mock.patch.object(gather, "kernel", None):
        in_python = decode(records, schema, ["b"], **feed)
    assert len(in_c) + len(in_c.refused) == len(records)
    np.testing.assert_equal((in_c.features, in_c.fields), (in_python.features, in_python.fields))


def fuzz_blocks(dice):
    """Whatever the topic holds, a restore ends, and reading goes on no later than the commit."""
    heading = Heading.of(WITH_HISTORY, epoch=0, log="in/id", writer="workers/live")
    rows = events(200, dice)
    blocks = []
    for _ in range(dice.randint(1, 5)):
        first, end = sorted(dice.choices([0, 0, 50, 120, 200], k=2))
        keys, values = write_blocks(Stretch(heading, first, end, rows[first:end]), 4000)
        for key, value in zip(keys, values, strict=True):
            key = damaged(key, dice) if dice.random() < 0.2 else key
            blocks.append(Message("history", key=key, value=damaged(value, dice)))
    saved, partition = SavedHistory(heading), Partition(WITH_HISTORY, heading)
    commit = dice.randrange(250)
    with suppress(SetupError):
        saved.add(blocks)
        restore = Restore(partition, 0, saved, Note(secret="", partitions=1), Tokens())
        list(restore.steps(RestorePoint(commit, readable_from=dice.randint(0, commit))))
        assert 0 <= partition.next_offset <= commit


def fuzz_rules(dice):
    """A rules file is refused with a message, or else it gives each transaction a decision."""
    words = SOUND_RULE.split()
    for _ in range(dice.randint(0, 3)):
        at = dice.randrange(len(words))
        words[at : at + dice.randint(0, 2)] = dice.choices(
            RULE_WORDS.split(" "), k=dice.randint(0, 2)
        )
    schema = Schema(("amt", "kind"), None, "amt", categories={"kind": ("a", "b")})
    documents = [{"amt": 9, "kind": "a", "shop": shop} for shop in ("x", 4.5, None, {})]
    with tempfile.TemporaryDirectory() as folder:
        path = write_rules(Path(folder), " ".join(words), blocked=["x", "4.5", "y z"])
        victim = dice.choice([path, path.with_name("blocked.txt"), None])
        if victim:
            victim.write_bytes(damaged(victim.read_bytes(), dice))
        elif words == SOUND_RULE.split():
            assert decide_on(path, schema, documents).alerts.all()
        with suppress(SetupError):
            assert decide_on(path, schema, documents).alerts.shape == (len(documents),)


TARGETS = {
    "trees": fuzz_trees,
    "windows": fuzz_windows,
    "hashes": fuzz_hashes,
    "gathering": fuzz_gathering,
    "blocks": fuzz_blocks,
    "rules": fuzz_rules,
}


def fuzz(name, first, cases, seconds):
    deadline = time.monotonic() + seconds
    done = 0
    while done < cases and time.monotonic() < deadline:
        # A sanitizer ends the process at once, so the number has to be out before the case runs.
        print(f"\r{name} {first + done}", end=" ", file=sys.stderr, flush=True)
        TARGETS[name](random.Random(first + done))
        done += 1
    return done


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TARGETS, action="append")
    parser.add_argument("--first", type=int, default=0, help="the first case's number")
    parser.add_argument("--cases", type=int, default=10**9, help="at most, for each target")
    parser.add_argument("--seconds", type=int, default=60, help="at most, for each target")
    parser.add_argument("--here", action="store_true", help="use the kernels as they are built")
    asked = parser.parse_args()
    names = asked.only or list(TARGETS)
    if asked.here:
        logging.disable()
        for name in names:
            print(f"{name}: {fuzz(name, asked.first, asked.cases, asked.seconds)} cases")
        return
    with tempfile.TemporaryDirectory() as folder:
        python = sanitized_python(Path(folder))
        timeout_s = len(names) * asked.seconds + 240
        print(python("-m", "tests.fuzz", "--here", *sys.argv[1:], timeout=timeout_s).stdout, end="")


if __name__ == "__main__":
    main()
