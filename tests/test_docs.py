"""The docs' examples, typed as a reader would."""

import json
import re
import shlex
import sys
import tomllib

import joblib
import pandas as pd
import pytest
import yaml
from jsonschema import Draft7Validator
from sklearn.linear_model import LogisticRegression

from fraudcore.contract.schema import Schema
from fraudstream.cli.app import build
from tests.support.cards import QUICKLY, CardData
from tests.support.files import FEATURES
from tests.support.processes import ROOT, Running, run
from tests.support.records import decode

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
# These run until they are stopped, so each is only waited for until it says this.
AT_WORK = {
    "worker": "reading partitions",
    "dashboard": "Dashboard at",
    "replay": "Run ",
    "alerts": "transaction_id",
}
TOO_SLOW = ("bench", "broker", "compare", "demo")  # each has tests of its own


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    ours = (re.split(" [>&|]", line)[0] for line in lines if line.startswith("fraudstream "))
    return [shlex.split(line)[1:] for line in ours]


@pytest.fixture
def folder(table, tmp_path):
    """With the files that the examples name."""
    table.to_csv(tmp_path / "creditcard.csv", index=False)
    names = {"Class": "is_fraud", "Time": "booked", "Amount": "amount"}
    table.rename(columns=names).to_csv(tmp_path / "export.csv", index_label="ref")
    model = LogisticRegression(max_iter=1000).fit(table[list(FEATURES)], table.Class)
    joblib.dump(model, tmp_path / "pipeline.pkl")
    return tmp_path


def follow(page, site, folder):
    for words in commands(page):
        if words[0] in TOO_SLOW:
            continue
        where = [f"FRAUDSTREAM_BROKER={site.broker}", f"FRAUDSTREAM_TOPIC_PREFIX={site.prefix}"]
        command = ["env", *where, sys.executable, "-Pm", "fraudstream"]
        running = site.enter_context(Running(*words, command=command, cwd=folder))
        if words[0] in AT_WORK:
            running.until(AT_WORK[words[0]])
        else:
            assert running.process.wait(120) == 0, running.stderr


@pytest.mark.parametrize(
    "name",
    ["dashboard", "evaluating", "guarantee", "importing", "models", "operations", "own-data"],
)
def test_a_pages_commands_work_in_their_order(name, site, folder):
    assert commands(f"docs/{name}.md")
    follow(f"docs/{name}.md", site, folder)


def write_payments(cards, folder):
    names = {"fraud": "is_fraud", "time": "booked", "amount": "amt", "card": "cc_num"}
    cards.table.rename(columns=names).to_csv(folder / "payments.csv", index=False)


def test_the_rules_pages_commands_work_with_its_example_file(site, cards, tmp_path):
    write_payments(cards, tmp_path)
    run(*commands("docs/history.md")[0], cwd=tmp_path)
    [text] = blocks("docs/rules.md", "toml")
    (tmp_path / "rules.toml").write_text(text)
    (tmp_path / "blocked-merchants.txt").write_text(cards.table.merchant[0])
    (tmp_path / "staff-cards.txt").write_text(cards.table.card[0])
    follow("docs/rules.md", site, tmp_path)


def test_the_history_pages_commands_and_its_example_file_work(site, cards, tmp_path):
    write_payments(cards, tmp_path)
    follow("docs/history.md", site, tmp_path)
    [text] = blocks("docs/history.md", "toml")
    (tmp_path / "history.toml").write_text(text)
    own = CardData.make(tmp_path, cards.days(0, 30), "--history", tmp_path / "history.toml")
    assert "times_usual, frauds_in_category" in run("model", "show", own.model).stdout


def test_the_learning_pages_commands_work_on_a_live_feed(site, cards, tmp_path):
    write_payments(cards, tmp_path)
    run(*commands("docs/history.md")[0], "--train-until", "2025-02-01", *QUICKLY, cwd=tmp_path)
    rows = pd.read_csv(tmp_path / "payments.csv", dtype={"cc_num": str})
    site.create("transactions")
    site.produce(rows.drop(columns="is_fraud").to_json(orient="records", lines=True).splitlines())
    frauds = rows[rows.is_fraud == 1]
    known_ats = pd.to_datetime(frauds.booked) + pd.Timedelta(days=5)
    labels = pd.DataFrame({"transaction_id": frauds.ref, "fraud": 1, "known_at": known_ats})
    labels.to_csv(tmp_path / "chargebacks.csv", index=False)
    follow("docs/learning.md", site, tmp_path)


def test_the_example_feed_file_reads_the_record_that_it_describes():
    [text] = blocks("docs/feeds.md", "toml")
    record = {"event": {"reference": "r-1"}, "features": [0.5], "sum": {"minor_units": 497}}
    schema = Schema(("V1", "amount", "age"), optional=("age",))
    batch = decode([record], schema, **tomllib.loads(text))
    assert (batch.ids, batch.features[0, :2].tolist()) == (["r-1"], [0.5, 4.97])


def test_the_readme_leads_to_an_alert_in_its_python_subscriber(site, folder):
    follow("README.md", site, folder)
    [script] = blocks("README.md", "python")
    assert len(script.splitlines()) <= 10
    script = script.replace("localhost:9092", site.broker).replace("fraud.", site.prefix)
    subscriber = site.enter_context(Running(command=[sys.executable, "-c", script]))
    subscriber.until(site.values("alerts")[0]["transaction_id"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for words in commands(page):
        command = build()
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("fraudstream", words)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(), re.M)
            assert anchor in [
                heading.lower().replace(" ", "-").replace("`", "") for heading in headings
            ]


def test_the_example_messages_fit_their_schemas():
    components = yaml.safe_load((ROOT / "docs/asyncapi.yaml").read_text())["components"]
    for name, text in zip(("alert", "label"), blocks("docs/messages.md", "json"), strict=True):
        schema = {"$ref": f"#/components/messages/{name}/payload", "components": components}
        Draft7Validator(schema).validate(json.loads(text))
