import json
import signal
import subprocess
import sys

import numpy as np
import pytest

from tests.support.files import row_of
from tests.support.processes import refusal, wait_for
from tests.support.site import confirmed_rows


def sent(site):
    """Records by row number."""
    return dict(sorted((row_of(r.key().decode()), r) for r in site.records("transactions")))


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "zip"])
def test_every_value_arrives_exactly_and_labels_travel_apart(site, table, tmp_path, ending):
    table.to_csv(tmp_path / f"rows.{ending}", index=False)
    done = site.run("replay", tmp_path / f"rows.{ending}", "--rate", "max", "--run-id", "R")
    assert "4,000 rows" in done.stderr.splitlines()[0]
    rows = table.drop(columns="Class").to_dict("index")
    arrived = [json.loads(record.value()) for record in sent(site).values()]
    lap = arrived[0]["_replay"]
    assert arrived == [{"_replay": lap, "id": f"R-{row}", **fields} for row, fields in rows.items()]
    assert sorted(site.values("labels"), key=lambda label: row_of(label["transaction_id"])) == [
        {
            "transaction_id": f"R-{row.Index}",
            "fraud": True,
            "amount": row.Amount,
            "transaction_time": row.Time,
            "synthetic": False,
            "source": "replay",
            "withdrawn": False,
            **dict.fromkeys(["known_at", "card", "merchant", "by", "note", "decided_at"]),
            "replay": lap,
            "fields": {},
        }
        for row in table[table.Class == 1].itertuples()
    ]
    assert len(site.partitions("transactions")) == 12


@pytest.mark.parametrize("pace", [("--rate", 1000), ("--speed", 500)])
def test_rows_keep_to_their_schedule_through_a_pause(site, scored, pace):
    replay = site.start("replay", scored.path, *pace)
    wait_for(lambda: sum(site.ends().values()))
    replay.signal(signal.SIGSTOP)
    with pytest.raises(AssertionError):
        wait_for(lambda: not replay.alive, timeout_s=1)
    replay.signal(signal.SIGCONT)
    assert replay.process.wait(60) == 0
    assert "about 4 s" in replay.stderr
    sent_ms = np.array([record.timestamp()[1] for record in sent(site).values()])
    lateness_ms = sent_ms - sent_ms[0] - np.arange(4000)  # both paces make a row a millisecond
    assert lateness_ms.max() > 900
    assert lateness_ms.min() > -200
    assert np.median(lateness_ms[-200:]) < 200


def test_held_out_rows_are_those_after_the_models_training(site, table, tmp_path):
    table.assign(Time=145_237 + table.index).to_csv(tmp_path / "rows.csv", index=False)
    options = ["replay", tmp_path / "rows.csv", "--rate", "max", "--limit", 30]
    assert " 0 of them" in site.run(*options, "--rows", "held-out").stderr
    assert list(sent(site)) == list(range(10, 40))
    assert " 10 of them" in site.run(*options).stderr


def test_every_run_and_lap_has_ids_of_its_own_and_ctrl_c_gives_the_count(site):
    site.run("replay", "--synthetic", "--limit", 50, "--rate", "max")
    replay = site.start("replay", "--synthetic", "--limit", 50, "--loop", "--rate", "max")
    wait_for(lambda: sum(site.ends().values()) > 1000)
    replay.signal(signal.SIGINT)
    assert replay.process.wait(30) == 0
    values = site.values("transactions")
    assert len({value["id"] for value in values}) == 50 + confirmed_rows(replay.stderr)
    assert all(value["synthetic"] is True for value in values)


def test_an_interrupted_replay_exits_1_and_says_how_far_it_got(site, scored):
    replay = site.start("replay", scored.path, "--rate", 100)
    wait_for(lambda: sum(site.ends().values()))
    replay.signal(signal.SIGINT)
    assert replay.process.wait(30) == 1
    assert confirmed_rows(replay.stderr) == sum(site.ends().values())


def test_a_bad_line_stops_it_before_anything_is_sent(site, scored, tmp_path):
    (tmp_path / "cut.csv").write_bytes(scored.path.read_bytes()[:-100])
    assert "line 4001" in site.refusal("replay", tmp_path / "cut.csv", "--rate", "max")
    assert site.values("transactions") == []


def test_a_broker_off_loopback_needs_a_prefix(tmp_path):
    # The file is absent, so that nothing would be contacted even if the guard were gone.
    said = refusal("replay", tmp_path / "absent.csv", "--broker", "kafka.invalid:9092")
    assert "--topic-prefix" in said


INTERRUPTED_OFTEN = """
import signal, sys
from fraudcore.kafka.sender import Sender
from fraudcore.kafka.settings import Kafka
from fraudstream.cli.interrupt import interrupt

sender = Sender(Kafka(sys.argv[1]), record_limit=100_000, linger_ms=0)
signal.signal(signal.SIGALRM, interrupt)
for _ in range(300):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.005)
        while True:
            sender.send_all(sys.argv[2], ["key"], [b"value"])
    except KeyboardInterrupt:
        pass
"""


def test_ctrl_c_while_a_report_is_read_is_still_ctrl_c(site):
    site.create("transactions")
    command = [sys.executable, "-c", INTERRUPTED_OFTEN, site.broker, site.prefix + "transactions"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert ended.returncode == 0, ended.stderr
