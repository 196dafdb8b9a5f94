"""What each release wrote opens whole. write_fixtures.py made the folders beside this file."""

import csv
import json
from contextlib import closing
from pathlib import Path

import pytest
from confluent_kafka import Consumer, TopicCollection, TopicPartition

from tests.support.processes import run, wait_for
from tests.support.site import ask

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/records.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def records(release):
    return json.loads((release / "records.json").read_text())


def values(records):
    return [json.loads(record["value"]) for record in records]


def by_id(messages):
    return {message["transaction_id"]: message for message in messages}


def put_back(site, records, topic):
    site.create(topic)
    for record in records[topic]:
        headers = [tuple(header) for header in record["headers"]]
        site.produce([record["value"]], topic, key=record["key"], headers=headers)


@pytest.mark.parametrize("kind", ["forest", "dnn", "ensemble"])
def test_a_bundle_scores_and_describes_itself_as_it_did(release, kind):
    model = ["--model", release / kind]
    before = list(csv.DictReader((release / f"{kind}-scores.csv").read_text().splitlines()))
    now = list(csv.DictReader(run("score", release / "rows.csv", *model).stdout.splitlines()))
    assert len(before) == 40
    for old, new in zip(before, now, strict=True):
        assert float(new.pop("score")) == pytest.approx(float(old.pop("score")), abs=1e-12)
        assert new.items() >= old.items()

    manifest = json.loads((release / kind / "manifest.json").read_text())
    assert json.loads(run("model", "show", *model, "--json").stdout) == manifest
    # The first line names the engine, which depends on the processor.
    card = (release / f"{kind}-card.txt").read_text().splitlines()[1:]
    shown = run("model", "show", *model).stdout
    # A card writes a date where the first release gave its seconds.
    shown = shown.replace("up to 2024-03-04 18:23:00", "up to time 1709576580")
    assert set(map(str.rstrip, card)) <= set(shown.splitlines())


def test_alerts_and_labels_still_have_every_field_with_the_same_value(site, release, records):
    options = ["--model", release / "forest", "--carry", "channel"]
    site.run("replay", release / "rows.csv", "--rate", "max", *options)
    site.worker(*options)
    site.wait_until_committed()
    for topic in ("alerts", "labels"):
        before, now = by_id(values(records[topic])), by_id(site.values(topic))
        assert now.keys() == before.keys()
        for id_, old in before.items():
            assert now[id_].keys() >= old.keys()
            if topic == "alerts":
                assert now[id_]["source"].keys() >= old["source"].keys()
            # Reasons that lowered the score have given their places to those that raised it.
            raised = [one for one in old.get("reasons", []) if one["contribution"] > 0]
            for earlier, later in zip(
                raised, now[id_].get("reasons", [])[: len(raised)], strict=True
            ):
                assert later.items() >= earlier.items()
            assert all(one["contribution"] > 0 for one in now[id_].get("reasons", []))
            for name in old.keys() - {"scored_at", "source", "reasons"}:
                assert now[id_][name] == old[name]


def test_stored_alerts_and_labels_are_read_whole(site, records):
    put_back(site, records, "alerts")
    put_back(site, records, "labels")
    shown = site.run("alerts", "--exit-at-end").stdout.splitlines()
    assert by_id(map(json.loads, shown)) == by_id(values(records["alerts"]))

    # The window has to reach back to the day on which the alerts were written.
    options = ["--http", "127.0.0.1:0", "--window", 400_000, "--label-delay", 0.1]
    dashboard = site.start("dashboard", *options)
    alerted, frauds = (by_id(values(records[topic])).keys() for topic in ("alerts", "labels"))

    def outcomes():
        rows = json.loads(ask(dashboard, "/list")[1])["rows"]
        return {row["id"]: row["outcome"] for row in rows}

    expected = {id_: "caught" if id_ in frauds else "presumed" for id_ in alerted}
    wait_for(lambda: outcomes() == expected, explain=outcomes)


def test_stored_dead_letters_are_listed_and_resubmitted(site, records):
    put_back(site, records, "dead-letters")
    whole, cut = records["dead-letters"]
    printed = site.run("dead-letters", "--show-payloads").stdout.splitlines()
    listed = [(one["reason"], one["cut"], one["payload"]) for one in map(json.loads, printed)]
    assert listed == [("not_a_number", False, whole["value"]), ("not_json", True, cut["value"])]

    site.refusal("dead-letters", "--resubmit", status=1)  # It has only the start of the second.
    [record] = site.records("transactions")
    assert (record.key().decode(), record.value().decode()) == (whole["key"], whole["value"])
    headers = {name: value.decode() for name, value in record.headers()}
    for name in ("trace", "fraudstream.origin_id"):
        assert headers[name] == dict(whole["headers"])[name]


def test_a_group_goes_on_from_its_stored_commit(site, release):
    site.create("transactions")
    site.produce([b"{}"] * 5)
    topic = site.prefix + "transactions"
    topic_id = site.admin.describe_topics(TopicCollection([topic]))[topic].result().topic_id
    stored = (release / "commit-metadata.json").read_text()
    metadata = stored.replace(json.loads(stored)["topic_id"], str(topic_id))
    with closing(Consumer(site.config | {"group.id": site.prefix + "workers"})) as consumer:
        consumer.commit(offsets=[TopicPartition(topic, 0, 3, metadata)], asynchronous=False)

    dashboard = site.start("dashboard", "--http", "127.0.0.1:0")
    state = wait_for(lambda: json.loads(ask(dashboard, "/state")[1])["state"])
    models = state["workers"]["models"]
    assert {model.pop("role"): model for model in models} == json.loads(stored)["models"]
    assert "backlog 2." in site.worker().stderr
