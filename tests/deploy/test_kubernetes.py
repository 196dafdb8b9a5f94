"""How the built manifests keep the trial apart from real traffic, and what Kafka may delete."""

import os
from unittest import mock

import pytest
import yaml

from fraudcore.kafka.settings import DEFAULT_PREFIX, Topics
from fraudstream.cli.app import build
from tests.support.needs import program
from tests.support.processes import ROOT, run

REAL = Topics()


@pytest.fixture(scope="module", params=["base", "s390x"])
def built(request):
    """Maps each kind to its manifests' specs, by name."""
    folder = ROOT / "deploy/kubernetes" / request.param
    kinds = {}
    for one in yaml.safe_load_all(run("build", folder, command=[program("kustomize")]).stdout):
        kinds.setdefault(one["kind"], {})[one["metadata"]["name"]] = one.get("spec")
    return kinds


@pytest.fixture
def trial_pod(built):
    return built["Deployment"]["fraudstream-trial"]["template"]


@pytest.fixture
def trial_commands(trial_pod):
    """Maps each command that the trial runs to its options, as the CLI reads them."""
    commands = {}
    for container in trial_pod["spec"]["containers"]:
        name, *arguments = container["args"]
        variables = {variable["name"]: variable["value"] for variable in container["env"]}
        with mock.patch.dict(os.environ, variables):
            commands[name] = build().commands[name].make_context(name, arguments).params
    return commands


@pytest.fixture
def trial(trial_commands):
    return Topics(trial_commands["replay"]["topic_prefix"] or DEFAULT_PREFIX)


def test_the_trial_has_a_prefix_and_a_worker_of_its_own(trial, trial_commands):
    assert not trial.prefix.startswith(REAL.prefix)
    assert trial_commands.keys() == {"replay", "worker", "alerts"}
    assert {options["topic_prefix"] for options in trial_commands.values()} == {trial.prefix}


def test_the_trials_user_may_do_what_its_commands_need_and_no_more(built, trial, trial_pod):
    volumes = {volume["name"]: volume for volume in trial_pod["spec"]["volumes"]}
    user = built["KafkaUser"][volumes["user"]["secret"]["secretName"]]
    granted = {}
    for acl in user["authorization"]["acls"]:
        resource = acl["resource"]
        assert resource.get("patternType", "literal") == "literal"
        assert not resource["name"].startswith(REAL.prefix)
        granted[resource["type"], resource["name"]] = set(acl["operations"])
    assert granted == {
        ("topic", trial.transactions): {"Read", "Write"},
        ("topic", trial.labels): {"Write"},
        ("topic", trial.alerts): {"Read", "Write"},
        ("topic", trial.dead_letters): {"Write"},
        ("group", trial.workers_group): {"Read"},
    }


def test_the_trials_topics_exist_and_cannot_fill_a_disk(built, trial):
    names = built["KafkaTopic"].keys() - set(REAL.all)
    assert names == {trial.transactions, trial.labels, trial.alerts, trial.dead_letters}
    most_bytes = 0
    for name in names:
        topic = built["KafkaTopic"][name]
        config = topic["config"]
        assert config["retention.bytes"] > 0
        most_bytes += topic["partitions"] * (config["retention.bytes"] + config["segment.bytes"])
    assert most_bytes <= 2 << 30


def test_real_topics_are_kept_for_a_stated_time_whatever_their_size(built):
    kept_ms = dict.fromkeys(REAL.all, 7 * 86_400_000)
    kept_ms[REAL.history] = 60 * 86_400_000
    kept_ms |= dict.fromkeys(REAL.of_cases, 400 * 86_400_000)
    kept_ms |= dict.fromkeys([REAL.history_notes, REAL.history_secret, REAL.undelivered_alerts], -1)
    for name in REAL.all:
        config = built["KafkaTopic"][name]["config"]
        assert config["retention.bytes"] == -1
        assert config["retention.ms"] == kept_ms[name]


def test_nothing_takes_the_trials_worker_for_a_real_one(built, trial_commands, trial_pod):
    # The Prometheus rules sum over every worker that is scraped, so this one serves no metrics.
    assert trial_commands["worker"]["http"] == "off"
    assert "annotations" not in trial_pod["metadata"]
    real_labels = built["Deployment"]["fraudstream-worker"]["selector"]["matchLabels"]
    assert not real_labels.items() <= trial_pod["metadata"]["labels"].items()
