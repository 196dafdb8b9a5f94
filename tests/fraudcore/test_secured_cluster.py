"""TLS, mutual TLS, SCRAM and ACLs, against a real broker."""

import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from confluent_kafka import admin as kafka_admin

from fraudcore.kafka.settings import Topics
from fraudstream.local_kafka.node import LocalKafka, free_port
from tests.support.browser import press_when_ready, shows, sit_down
from tests.support.cards import send
from tests.support.clusters import running
from tests.support.processes import ROOT, Running, refusal, run, wait_for
from tests.support.records import fraud
from tests.support.site import Site, ask

PASSWORD = "s3cret-Passw0rd"
TOPICS = Topics("").all


def make_certificates(folder):
    def issue(name, *options):
        new = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
        subprocess.run([*new, *files, *options], cwd=folder, check=True, capture_output=True)

    issue("ca")
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"]
    issue("broker", *signed)
    issue("team", *signed)
    parts = [(folder / f"broker.{part}").read_text() for part in ("key", "crt")]
    (folder / "broker.pem").write_text("".join(parts))


def documented_acls():
    page = (ROOT / "docs/secured-clusters.md").read_text()
    acls = re.findall(r"^\| (Topic|Group|Transactional id) \| `(\S+)` \| ([\w, ]+) \|", page, re.M)
    assert acls
    return [(kind, name, op) for kind, name, ops in acls for op in ops.split(", ")]


def grant(site, user, acls):
    bindings = [
        kafka_admin.AclBinding(
            *(kind.replace(" ", "_"), name.rstrip("*"), "prefixed" if "*" in name else "literal"),
            *(f"User:{user}", "*", operation.replace("Configs", "_configs"), "allow"),
        )
        for kind, name, operation in acls
    ]
    scram = kafka_admin.ScramCredentialInfo(kafka_admin.ScramMechanism.SCRAM_SHA_512, 4096)
    login = kafka_admin.UserScramCredentialUpsertion(user, scram, PASSWORD.encode())
    for done in site.admin.create_acls(bindings).values():
        done.result()
    site.admin.alter_user_scram_credentials([login])[user].result()


@pytest.fixture(scope="module")
def secured(java, tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    make_certificates(folder)
    protocols = {"PLAINTEXT": "PLAINTEXT", "TLS": "SSL", "MUTUAL": "SSL", "SCRAM": "SASL_SSL"}
    protocols["CONTROLLER"] = "PLAINTEXT"
    at = {name: f"127.0.0.1:{free_port()}" for name in protocols}
    settings = {
        "listeners": ",".join(f"{name}://{address}" for name, address in at.items()),
        "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
        "controller.quorum.voters": f"1@{at['CONTROLLER']}",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": "ca.crt",
        "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.scram.scram-sha-512.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    tls = f"# a comment\nsecurity.protocol=SSL\nssl.ca.location={folder}/ca.crt\n"
    files = {
        "TLS": tls,
        "MUTUAL": f"{tls}ssl.certificate.location={folder}/team.crt\n"
        f"ssl.key.location={folder}/team.key\n",
        "SCRAM": f"{tls}security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\n"
        f"sasl.username=team\nsasl.password={PASSWORD}\n",
    }
    for name, text in files.items():
        (folder / name).write_text(f"bootstrap.servers={at[name]}\n{text}")
    node = LocalKafka(folder, int(at["PLAINTEXT"].split(":")[1]), settings)
    with running(node), Site(node.address, "fraud.") as site:
        for topic in TOPICS:
            site.create(topic, partitions=2)
        acls = documented_acls()
        grant(site, "team", [*acls, ("Topic", "absent.*", "Describe")])
        grant(site, "reader", [(k, n, "Describe" if op == "Write" else op) for k, n, op in acls])
        grant(site, "groupless", [acl for acl in acls if acl[0] != "Group"])
        grant(site, "untransacted", [acl for acl in acls if acl[0] != "Transactional id"])
        yield SimpleNamespace(site=site, folder=folder, at=at)


@pytest.mark.parametrize(
    ("listener", "guarantee"),
    [("TLS", "at-least-once"), ("MUTUAL", "at-least-once"), ("SCRAM", "exactly-once")],
)
def test_one_file_serves_every_command_with_the_documented_acls(
    secured, scored, listener, guarantee
):
    file = ["-F", secured.folder / listener]
    run("check", *file, "--guarantee", guarantee)
    options = ["--guarantee", guarantee, "--publish-scores", "--http", "127.0.0.1:0"]
    with Running("worker", *file, *options, "-X", "debug=conf,security") as worker:
        run("replay", scored.path, "--rate", "max", "--run-id", listener, *file)
        secured.site.wait_until_committed()
        pages = ask(worker, "/healthz")[1] + ask(worker, "/readyz")[1] + ask(worker, "/metrics")[1]
        assert worker.stop() == 0
        assert PASSWORD not in worker.stderr + pages
    alerts = run("alerts", "--exit-at-end", *file).stdout
    assert alerts.count(f'"{listener}-') == len(scored.alerts)
    with Running("dashboard", *file, "--http", "127.0.0.1:0") as dashboard:
        wait_for(lambda: f'"{listener}-' in ask(dashboard, "/list")[1])
    assert run("dead-letters", *file).stdout == ""
    assert "Resubmitted 0" in run("dead-letters", "--resubmit", *file).stdout


def test_the_desk_works_in_a_browser_with_only_the_rights_that_it_needs(secured, page):
    with Site(secured.site.broker, "desk.") as site:
        site.run("create-topics")
        read = ("alerts", "shadow-alerts", "labels", "dead-letters")
        acls = [("Topic", f"desk.{topic}", "Read") for topic in read]
        acls += [("Topic", "desk.transactions", "Describe"), ("Group", "desk.workers", "Describe")]
        grant(site, "watcher", acls)
        grant(site, "desk", [*acls, ("Topic", "desk.labels", "Write")])
        options = ["-F", secured.folder / "SCRAM", "--topic-prefix", "desk.", "--review"]
        options += ["--analyst", "first", "--http", "127.0.0.1:0"]
        said = refusal("dashboard", *options, "-X", "sasl.username=watcher")
        assert "needs Write on topic desk.labels" in said
        site.worker()
        site.produce([fraud()])
        with Running("dashboard", *options, "-X", "sasl.username=desk") as dashboard:
            sit_down(page, dashboard, "first")
            press_when_ready(page, "f")
            shows(page, saved="Saved: t-1 as fraud.", status="Live")
            assert PASSWORD not in page.content() + ask(dashboard, "/state")[1]
        assert [label["by"] for label in site.values("labels")] == ["first"]


def test_history_works_with_the_documented_acls(secured, cards):
    with Site(secured.site.broker, "cards.") as site:
        site.run("create-topics")
        acls = [
            (kind, name.replace("fraud.", "cards."), op) for kind, name, op in documented_acls()
        ]
        grant(site, "cards", acls)
        grant(site, "unhistoric", [acl for acl in acls if acl[1] != "cards.history-notes"])
        options = [
            "-F",
            secured.folder / "SCRAM",
            "--topic-prefix",
            "cards.",
            "--model",
            cards.model,
        ]
        said = refusal("check", *options, "-X", "sasl.username=unhistoric")
        assert "on topic cards.history-notes" in said
        grant(site, "unconfigured", [acl for acl in acls if acl[2] != "DescribeConfigs"])
        said = run("check", *options, "-X", "sasl.username=unconfigured").stderr
        assert "Cannot see whether cards.labels is kept long enough" in said
        options += ["-X", "sasl.username=cards"]
        assert "Cannot see" not in run("check", *options).stderr
        run("history", "load", cards.path, *options, "--until", "2025-03-02")
        worker = Running("worker", *options, "--guarantee", "exactly-once", "--publish-scores")
        with worker.until("reading partitions"):
            send(site, cards.days(60, 70))
            site.wait_until_committed()
            wait_for(site.no_transaction_is_open)
        cards.assert_scored_as_offline(site.values("scores"), cards.days(60, 70))
        assert "may write topic cards.history" in run("check", *options).stdout


def test_each_failure_is_told_apart_in_time_and_every_command_words_it_alike(secured, scored):
    scram, tls = ["-F", secured.folder / "SCRAM"], ["-F", secured.folder / "TLS"]
    failures = [
        ("Kafka is unreachable", ["--broker", f"127.0.0.1:{free_port()}"]),
        ("TLS failed", ["--broker", secured.at["TLS"], "-X", "security.protocol=SSL"]),
        ("TLS failed", [*tls, "--broker", secured.at["MUTUAL"]]),
        ("kind of TLS", ["--broker", secured.at["TLS"]]),
        ("TLS", [*tls, "--broker", secured.at["PLAINTEXT"]]),
        ("or login", [*tls, "--broker", secured.at["SCRAM"]]),
        ("Login failed", [*scram, "-X", f"sasl.password=wrong-{PASSWORD}"]),
        ("needs Describe on topic other.", [*scram, "--topic-prefix", "other."]),
        ("is missing and cannot be created", [*scram, "--topic-prefix", "absent."]),
        ("needs Write on topic fraud.", [*scram, "-X", "sasl.username=reader"]),
        ("needs Read on group fraud.workers", [*scram, "-X", "sasl.username=groupless"]),
        (
            "needs Write on transactional ids",
            [*scram, "-X", "sasl.username=untransacted", "--guarantee", "exactly-once"],
        ),
    ]
    said = []
    for words, options in failures:
        started = time.monotonic()
        said.append((words, refusal("check", *options)))
        assert time.monotonic() - started < 10
    runs = []
    for number, (words, options) in enumerate(failures):
        commands = [["worker", "--http", "off"]]
        if number in (0, 6, 7):
            commands += [["replay", scored.path], ["alerts"], ["dead-letters"]]
        runs += [(words, [*command, *options]) for command in commands]
    # Some commands wait a minute for a broker that is silent or hangs up, so they wait together.
    with ThreadPoolExecutor(8) as pool:
        said += pool.map(lambda one: (one[0], refusal(*one[1])), runs)
    for words, line in said:
        assert words in line
        assert PASSWORD not in line


def test_a_worker_exits_when_its_right_to_write_alerts_is_taken_away(secured, scored):
    site = secured.site
    grant(site, "revoked", documented_acls())
    options = ["-F", secured.folder / "SCRAM", "-X", "sasl.username=revoked", "--http", "off"]
    with Running("worker", *options).until("reading partitions") as worker:
        denial = kafka_admin.AclBinding(
            "topic", "fraud.alerts", "literal", "User:revoked", "*", "write", "deny"
        )
        site.admin.create_acls([denial])[denial].result()
        site.run("replay", scored.path, "--rate", "max")
        wait_for(lambda: not worker.alive)
        assert worker.process.returncode == 1
        assert "authorization failed" in worker.stderr.splitlines()[-1]
    assert site.committed() != site.ends()
