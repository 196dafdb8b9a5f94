import json

import yaml
from jsonschema import Draft7Validator

from fraudcore.kafka.settings import Topics
from tests.support.processes import ROOT
from tests.support.receiver import SECRET, Receiver
from tests.support.rules import rule, write_rules

DOCUMENT = yaml.safe_load((ROOT / "docs/asyncapi.yaml").read_text())
OF_HISTORY = ["history", "history-notes", "history-secret"]


def described_part(topic, record):
    """Returns where the document describes such a record, and that part of the record."""
    if topic == "dead-letters":
        return "headers", {name: value.decode() for name, value in record.headers()}
    if topic == "history":
        return "bindings/kafka/key", json.loads(record.key())
    if topic == "history-secret":
        return "payload", record.value().decode()
    return "payload", json.loads(record.value())


def assert_as_described(site, topic):
    [message] = DOCUMENT["channels"][topic]["messages"].values()
    found = [described_part(topic, record) for record in site.records(topic)]
    assert found
    for part, instance in found:
        schema = {"$ref": f"{message['$ref']}/{part}", "components": DOCUMENT["components"]}
        Draft7Validator(schema).validate(instance)
    if topic not in ("transactions", "history-secret"):
        described = DOCUMENT
        for key in schema["$ref"].split("/")[1:]:
            described = described[key]
        assert instance.keys() <= described["properties"].keys()


def test_real_output_on_every_topic_fits_the_asyncapi_document(site, scored, tmp_path):
    assert sorted(DOCUMENT["channels"]) == sorted(Topics("").all)
    rules = [rule("a", "Amount > 100"), rule("b", "Amount > 200", "suppress")]
    rules.append(rule("c", "Amount < 5", trial=True))
    site.worker("--shadow", "dnn", "--rules", write_rules(tmp_path, *rules))
    site.run("replay", scored.path, "--rate", "max", "--limit", 400)
    site.produce([b"{}"])
    site.wait_until_committed()
    with Receiver(lambda _: 400) as receiver:
        hook = ["--webhook", receiver.url, "--webhook-secret", SECRET]
        site.run("alerts", "--group", "g", "--exit-at-end", *hook, status=1)
    for topic in DOCUMENT["channels"].keys() - OF_HISTORY:
        assert_as_described(site, topic)


def test_so_does_the_output_of_a_model_with_history(site, cards):
    site.run("history", "load", cards.path, "--model", cards.model)
    site.worker("--model", cards.model)
    site.run("replay", cards.path, "--model", cards.model, "--rate", "max", "--limit", 2000)
    site.wait_until_committed()
    for topic in ("labels", "alerts", *OF_HISTORY):
        assert_as_described(site, topic)
