"""All that can be checked of Compose, the image and the manifests without a container engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from unittest import mock

import pytest
import yaml

from fraudstream.cli.app import build
from fraudstream.local_kafka.node import LocalKafka, free_port
from tests.support.clusters import running
from tests.support.needs import program
from tests.support.processes import ROOT, Running, run, wait_for
from tests.support.site import Site, ask


def compose(**variables):
    options = ["--profile", "monitoring", "config", "--format", "json"]
    done = run(*options, command=[program("docker-compose")], cwd=ROOT, env=variables)
    return json.loads(done.stdout)["services"]


def ours(services):
    return {name: s for name, s in services.items() if s["image"].startswith("fraudstream:")}


def manifests(overlay):
    built = run("build", ROOT / "deploy/kubernetes" / overlay, command=[program("kustomize")])
    return list(yaml.safe_load_all(built.stdout))


def assert_accepted(arguments, variables):
    commands = build().commands
    known = set()
    for command in commands.values():
        for parameter in command.params:
            known.update(parameter.envvar or ())
    assert variables.keys() <= known
    with mock.patch.dict(os.environ, variables):
        commands[arguments[0]].make_context(arguments[0], arguments[1:])


def test_compose_says_only_what_the_cli_accepts_and_publishes_only_on_loopback():
    services = compose(DATA_FILE="my rows.csv", MODEL="own", RATE="max")
    assert services["replay"]["command"][1] == "/data/my rows.csv"
    assert len(ours(services)) == 4
    for service in ours(services).values():
        assert_accepted(service["command"], service["environment"])
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert not services["worker"].keys() & {"ports", "container_name"}  # or it could not scale


@pytest.mark.parametrize("overlay", ["base", "s390x"])
def test_the_manifests_build_and_say_only_what_the_cli_accepts(overlay):
    built = manifests(overlay)
    pods = [one["spec"]["template"]["spec"] for one in built if one["kind"] == "Deployment"]
    containers = [container for pod in pods for container in pod["containers"]]
    assert len(containers) == 4
    for container in containers:
        assert_accepted(container["args"], {v["name"]: v["value"] for v in container["env"]})
    assert all(("nodeSelector" in pod) == (overlay == "s390x") for pod in pods)


def test_the_images_versions_are_the_locked_ones_but_for_orjson():
    def pins(path):
        return set(re.findall(r"^\S+==\S+", path.read_text().lower().replace("_", "-"), re.M))

    assert pins(ROOT / "deploy/image.lock") - pins(ROOT / "requirements.lock") == {"orjson==3.11.9"}


@pytest.fixture
def image(tmp_path):
    """The Dockerfile's own install step, run on what .dockerignore lets through."""
    source = tmp_path / "source"
    for name in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("*.so"))
        else:
            shutil.copy(ROOT / name, source / name)
    run("-m", "venv", tmp_path / "base", command=[sys.executable])
    debians = ["numpy==1.24.4", "pandas==1.5.3"] if sys.version_info < (3, 12) else ["pandas"]
    run("install", *debians, command=[tmp_path / "base/bin/pip"])
    step = re.search(
        r"AS worker-files\nRUN (.+?)\n\n", (ROOT / "deploy/Dockerfile").read_text(), re.S
    )[1]
    step = step.replace("/source", str(source)).replace("/opt/", f"{tmp_path}/opt/")
    step = step.replace("$(py3versions -dv)", "{}.{}".format(*sys.version_info))
    run("-c", step, command=["sh"], env={"PATH": f"{tmp_path}/base/bin:{os.environ['PATH']}"})
    return [
        f"PYTHONPATH={tmp_path}/opt/fraudstream",
        tmp_path / "base/bin/python3",
        "-Pm",
        "fraudstream",
    ]


def test_composes_own_commands_and_broker_settings_raise_an_alert(java, image, tmp_path):
    ports = {port: str(free_port()) for port in ("19092", "19093", "9092", "6066", "8050")}

    def local(text):
        text = re.sub(
            r"(0\.0\.0\.0|kafka|localhost|127\.0\.0\.1):(\d+)",
            lambda found: f"127.0.0.1:{ports[found[2]]}",
            text,
        )
        return text.replace("/var/tmp", str(tmp_path)).replace(
            "/models/", f"{ROOT}/models/pretrained/"
        )

    lines = local((ROOT / "deploy/kafka.properties").read_text()).splitlines()
    node = LocalKafka(tmp_path, int(ports["9092"]))
    node.settings = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
    services = ours(compose())

    def command(name):
        variables = [
            f"{key}={local(value)}" for key, value in services[name]["environment"].items()
        ]
        return ["env", *variables, *image, *map(local, services[name]["command"])]

    def wait_until_healthy(name):
        _, _, *check = map(local, services[name]["healthcheck"]["test"])
        wait_for(
            lambda: subprocess.run([sys.executable, *check], capture_output=True).returncode == 0
        )

    with running(node), ExitStack() as stack:
        run(command=command("topics"))
        stack.enter_context(Running(command=command("worker")))
        wait_until_healthy("worker")
        stack.enter_context(Running(command=command("replay")))
        dashboard = stack.enter_context(Running(command=command("dashboard")))
        wait_until_healthy("dashboard")
        host = stack.enter_context(Site(node.address, "fraud."))
        alert = wait_for(lambda: host.values("alerts"))[0]
        wait_for(
            lambda: (
                alert["transaction_id"]
                in ask(dashboard, f"/list?search={alert['transaction_id']}")[1]
            )
        )
