import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import pytest
from confluent_kafka import Producer, TopicPartition

from fraudstream.delivery.pipe_readers import is_waited_on
from tests.support.processes import COMMAND, Running, run, wait_for
from tests.support.records import alert
from tests.support.terminal import terminal


def ids(text):
    return [json.loads(line)["transaction_id"] for line in text.splitlines()]


def test_subscribers_started_before_the_topic_exists_each_get_every_alert(site):
    options = [[], ["--group", site.prefix], ["--group", site.prefix]]
    subscribers = [site.start("alerts", *one).until("does not exist yet") for one in options]
    site.create("alerts", partitions=3)
    for partition in range(3):
        site.produce([alert(f"a{partition}")], "alerts", partition=partition)
    for subscriber in subscribers:
        subscriber.until("transaction_id", count=3)
        assert subscriber.stop() == 0
        assert sorted(ids(subscriber.stdout)) == ["a0", "a1", "a2"]


def test_a_group_resumes_where_it_stopped(site):
    site.create("alerts")
    for batch in (["a", "b"], [], ["c"]):
        site.produce(map(alert, batch), "alerts")
        assert ids(site.run("alerts", "--group", site.prefix, "--exit-at-end").stdout) == batch
    groups = {group.group_id for group in site.admin.list_consumer_groups().result().valid}
    assert site.prefix not in groups  # another subscriber may go by that name


def test_a_group_is_told_of_alerts_that_were_deleted_before_it_read_them(site):
    site.create("alerts")
    site.produce([alert("a")], "alerts")
    site.run("alerts", "--group", site.prefix, "--exit-at-end")
    site.produce(map(alert, "bcd"), "alerts")
    [deleted] = site.admin.delete_records([TopicPartition(site.prefix + "alerts", 0, 3)]).values()
    deleted.result()
    done = site.run("alerts", "--group", site.prefix, "--exit-at-end")
    assert ids(done.stdout) == ["d"]
    assert "RECORDS LOST: 2 of" in done.stderr


def test_filters_repeats_junk_and_aborted_alerts(site):
    site.create("alerts")
    site.produce([alert("old")], "alerts", timestamp=int(time.time() - 7200) * 1000)
    site.produce([alert("low", 0.4), b"junk", b"{}", alert("new"), alert("new")], "alerts")
    site.produce([alert("deep")[:-1] + f', "x": {"[" * 1000}{"]" * 1000}}}'], "alerts")
    producer = Producer(site.config | {"transactional.id": site.prefix})
    producer.init_transactions(30)
    producer.begin_transaction()
    producer.produce(site.prefix + "alerts", alert("aborted"))
    producer.flush(30)
    producer.abort_transaction(30)

    def shown(*options):
        return ids(site.run("alerts", "--exit-at-end", *options).stdout)

    assert shown("--from-beginning") == ["old", "low", "new"]
    assert shown("--since", "1h") == ["low", "new"]
    assert shown("--since", "2001-01-01", "--min-score", 0.5) == ["old", "new"]


def test_a_terminal_gets_the_last_few_as_a_table_in_which_text_stays_text(site):
    site.create("alerts")
    site.produce([alert(f"n{number}.") for number in range(50)], "alerts")
    with terminal() as (stdout, screen):
        site.start("alerts", stdout=stdout)
        wait_for(lambda: "n49." in screen())
        site.produce([alert("[red]\x1b[2J\nforged")], "alerts")
        wait_for(lambda: r"[red]\x1b[2J\nforged" in screen())
        assert "TRANSACTION" in screen()
        assert "1,234.50" in screen()
        assert "n10." not in screen()


# Each prints the alerts that it has finished, and dies over the one whose id it is given.
SCRIPTS = {
    "python": [
        sys.executable,
        "-c",
        "import json, sys, time\n"
        "for line in sys.stdin:\n"
        "    if json.loads(line)['transaction_id'] == sys.argv[1]: time.sleep(3); sys.exit(1)\n"
        "    print(line, end='', flush=True)",
    ],
    "shell": [
        "bash",
        "-c",
        'while read -r line; do [[ $line == *\\"$0\\"* ]] && exit $(sleep 3); echo "$line"; done',
    ],
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_that_dies_gets_the_alert_it_had_and_all_after_it_on_the_next_run(site, script):
    sent = [f"a{number}" for number in range(55)]
    site.create("alerts")
    site.produce(map(alert, sent), "alerts")
    subscriber = shlex.join([*COMMAND, "alerts", "--group", "g", "--exit-at-end", *site.options])

    def bridge(dies_over, status):
        pipeline = f"{subscriber} | {shlex.join([*SCRIPTS[script], dies_over])}; exit $PIPESTATUS"
        return ids(run(command=["bash", "-c", pipeline], status=status).stdout)

    assert bridge(dies_over="a5", status=1) == sent[:5]
    assert bridge(dies_over="a54", status=1) == sent[5:54]
    assert bridge(dies_over="none", status=0) == ["a54"]
    assert bridge(dies_over="none", status=0) == []


def test_a_shell_that_is_busy_with_pipes_of_its_own_is_never_taken_for_waiting():
    script = "read -r line; echo busy; while true; do x=$(echo a); done"
    with (
        Running(command=["bash", "-c", script], stdin=subprocess.PIPE) as shell,
        shell.process.stdin as pipe,
    ):
        wait_for(lambda: is_waited_on(pipe.fileno()))
        os.write(pipe.fileno(), b"line\n")
        shell.until("busy")
        assert not any(is_waited_on(pipe.fileno()) for _ in range(200))


def test_a_reader_that_cannot_be_seen_waiting_gets_its_last_alert_again(site):
    site.create("alerts")
    site.produce(map(alert, "abcd"), "alerts")

    def read_from_a_socket(count, status):
        ours, theirs = socket.socketpair()
        with theirs:
            subscriber = site.start("alerts", "--group", "g", "--exit-at-end", stdout=theirs)
        with ours, ours.makefile("rb", buffering=0) as lines:
            text = b"".join(islice(lines, count)).decode()
        assert subscriber.process.wait(30) == status
        return ids(text)

    assert read_from_a_socket(2, status=1) == ["a", "b"]
    assert read_from_a_socket(9, status=0)[-3:] == ["b", "c", "d"]
    assert read_from_a_socket(9, status=0) == ["d"]


def test_nothing_is_committed_that_a_full_disk_did_not_take(site):
    site.create("alerts")
    site.produce(map(alert, "ab"), "alerts")
    options = ["alerts", "--group", "g", "--exit-at-end"]
    with Path("/dev/full").open("w") as full:
        assert site.start(*options, stdout=full).process.wait(30) != 0
    assert ids(site.run(*options).stdout) == ["a", "b"]


def test_a_running_group_is_told_when_retention_overtakes_it(site):
    site.create("alerts")
    site.produce([alert("a")], "alerts")
    subscriber = site.start("alerts", "--group", "g").until('"a"')
    subscriber.signal(signal.SIGSTOP)
    # A fetch that was under way may still bring the first of these.
    for id_ in "bcdef":
        site.produce([alert(id_)], "alerts")
    site.delete_before(5, "alerts")
    subscriber.signal(signal.SIGCONT)
    subscriber.until('"f"')
    assert f"RECORDS LOST: {6 - len(ids(subscriber.stdout))} of" in subscriber.stderr


def test_a_group_starts_afresh_on_a_topic_that_was_made_again(site):
    for batch in ("ab", "cde"):
        site.create("alerts")
        site.produce(map(alert, batch), "alerts")
        assert ids(site.run("alerts", "--group", "g", "--exit-at-end").stdout) == list(batch)
        site.delete("alerts")


def test_a_low_score_is_kept_if_a_rule_raised_it(site):
    site.create("alerts")
    by_rule = json.dumps(json.loads(alert("rule", 0.1)) | {"rules": ["blocked"]})
    site.produce([alert("low", 0.1), by_rule], "alerts")
    assert ids(site.run("alerts", "--exit-at-end", "--min-score", 0.5).stdout) == ["rule"]
