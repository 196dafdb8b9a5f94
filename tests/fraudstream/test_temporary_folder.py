"""A temporary folder that is really full: a tiny file system that only the command can see."""

import subprocess
from pathlib import Path

import psutil
import pytest

from fraudcore.kafka.settings import Topics
from fraudstream.demo.embedded import embedded_cluster
from tests.support.needs import program, unavailable
from tests.support.processes import COMMAND, Running, refusal


@pytest.fixture
def with_room_for(tmp_path):
    """Returns a function that makes the command, with TMPDIR a folder of the given size."""
    in_own_namespace = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*in_own_namespace, "true"], capture_output=True).returncode != 0:
        unavailable("this user may not mount a file system in a namespace of its own")

    def command(size):
        script = f'mount -t tmpfs -o size={size} tmpfs "$TMPDIR" && exec "$@"'
        return ["env", f"TMPDIR={tmp_path}", *in_own_namespace, "sh", "-c", script, "sh", *COMMAND]

    return command


def assert_names(folder, line):
    assert f"temporary folder {folder} is full" in line
    assert "TMPDIR" in line


def test_score_names_it(with_room_for, scored, tmp_path):
    assert_names(tmp_path, refusal("score", scored.path, command=with_room_for("8k")))


def test_score_names_it_when_only_the_last_buffered_bytes_do_not_fit(
    with_room_for, table, tmp_path_factory, tmp_path
):
    rows = tmp_path_factory.mktemp("rows") / "rows.csv"
    table.head(600).to_csv(rows, index=False)
    assert_names(tmp_path, refusal("score", rows, command=with_room_for("4k")))


@pytest.mark.parametrize("name", ["demo", "bench"])
def test_a_feed_that_does_not_fit_names_it(name, with_room_for, scored, tmp_path):
    line = refusal(name, "--data", scored.path, command=with_room_for("64k"))
    assert_names(tmp_path, line)


def test_replay_names_it(with_room_for, tmp_path):
    with embedded_cluster(Topics()) as kafka:
        replay = ["replay", "--synthetic", "--broker", kafka.broker]
        assert_names(tmp_path, refusal(*replay, command=with_room_for("64k")))


def test_bench_names_it_when_its_own_kafka_fills_it(java, with_room_for, scored, tmp_path):
    bench = ["bench", "--data", scored.path, "--backlog", 1_000_000]
    assert_names(tmp_path, refusal(*bench, command=with_room_for("16m")))


def test_a_worker_that_died_with_no_room_for_its_log_names_it(with_room_for, scored, tmp_path):
    with Running(
        "demo", "--data", scored.path, "--duration", 2, "--loop", command=with_room_for("4m")
    ) as demo:
        demo.until("Dashboard at")
        folder_as_the_demo_sees_it = Path(f"/proc/{demo.process.pid}/root{tmp_path}")
        with pytest.raises(OSError, match="No space"):
            (folder_as_the_demo_sees_it / "filler").write_bytes(bytes(4 << 20))
        [worker] = psutil.Process(demo.process.pid).children()
        worker.kill()
        assert demo.process.wait(30) == 2
        assert_names(tmp_path, demo.stderr)


def test_the_mend_is_named_when_no_folder_takes_even_a_byte(scored, tmp_path):
    unable_to_write = ["sh", "-c", 'ulimit -f 0 && exec "$@"', "sh", *COMMAND]
    line = refusal("score", scored.path, command=unable_to_write, env={"TMPDIR": str(tmp_path)})
    assert str(tmp_path) in line
    assert "TMPDIR" in line


def test_a_full_stdout_is_not_blamed_on_it(scored):
    redirected = ["sh", "-c", '"$@" > /dev/full', "sh", *COMMAND]
    line = refusal("score", scored.path, command=redirected)
    assert "No space left" in line
    assert "TMPDIR" not in line
