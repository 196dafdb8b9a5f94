import signal
import socket

import psutil
import pytest

from fraudstream.local_kafka.node import free_port
from tests.support.processes import Running, refusal
from tests.support.site import Site


def test_it_keeps_data_listens_on_loopback_only_and_leaves_no_orphan(java, tmp_path):
    port = free_port()
    for lives, ending in enumerate((signal.SIGINT, signal.SIGKILL), 1):
        with Running("broker", "--port", port, "--dir", tmp_path) as broker:
            broker.until("Kafka is ready", timeout_s=120)
            site = Site(f"127.0.0.1:{port}", "kept.")
            if lives == 1:
                site.create("transactions")
            site.produce([b"1"])
            assert site.values("transactions") == [1] * lives
            [kafka] = psutil.Process(broker.process.pid).children()
            listening = [c for c in kafka.net_connections() if c.status == "LISTEN"]
            assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
            broker.signal(ending)
            assert broker.process.wait(30) == (0 if ending == signal.SIGINT else -9)
            assert psutil.wait_procs([kafka], 10)[0] or kafka.status() == "zombie"


@pytest.mark.parametrize("present", [[], ["java"]])
def test_a_missing_program_gets_one_line_on_what_to_install(java, tmp_path, present):
    for name in present:
        (tmp_path / name).symlink_to(java[0])
    env = {
        "PATH": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path),
        "JAVA_HOME": "",
        "KAFKA_HOME": "",
    }
    said = refusal("broker", "--port", free_port(), "--dir", tmp_path / "data", env=env)
    assert ("install maven" if present else "Java 17") in said


def test_a_busy_port_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "--port" in refusal("broker", "--port", busy.getsockname()[1], "--dir", tmp_path)


def test_another_kafkas_folder_is_left_alone(tmp_path):
    (tmp_path / "kafka.properties").write_text("mine")
    assert "--dir" in refusal("broker", "--port", free_port(), "--dir", tmp_path)
    assert (tmp_path / "kafka.properties").read_text() == "mine"
