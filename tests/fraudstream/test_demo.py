import re
import shlex
import signal

import psutil
import pytest

from models.bundle import load
from tests.support.processes import Running, run, wait_for


@pytest.fixture(autouse=True)
def nothing_fetched(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def summary(text):
    return {
        k: int(n.replace(",", "")) for k, n in re.findall(r"^([a-z ]+?) +([\d,]+)$", text, re.M)
    }


def test_the_synthetic_demo_says_so_and_its_subscribe_command_works():
    with Running("demo", "--duration", 2, "--loop") as demo:
        demo.until("(synthetic)")
        subscribe = shlex.split(re.search(r"  (\S+ alerts --broker .*)", demo.stderr)[1])
        assert '"synthetic": true' in run("--exit-at-end", command=subscribe).stdout
        children = psutil.Process(demo.process.pid).children(recursive=True)
        demo.signal(signal.SIGINT)
        assert demo.process.wait(30) == 0
        figures = summary(demo.stdout)
        assert figures["sent"] == figures["scored"] > 0
        assert figures["alerts"] == figures["frauds caught"] + figures["false alerts"] > 0
        assert "no measure of the model" in demo.stdout
        assert not any(child.is_running() for child in children)


def test_the_demo_of_cards_alerts_on_their_history():
    output = run("demo", "--cards", "--duration", 4).stdout
    figures = summary(output)
    assert figures["sent"] == figures["scored"] > 3000
    assert figures["frauds caught"] > figures["false alerts"]
    assert re.search(r"card_\w+.*\(synthetic\)", output)
    assert figures["by rules alone"] > 0
    assert "[card testing]" in output


def test_the_real_held_out_rows_all_survive_the_embedded_broker_at_full_speed(kaggle):
    test = load("forest").manifest.test
    assert summary(run("demo", "--data", kaggle, "--duration", 0.01).stdout) == {
        "sent": 56_962,
        "scored": 56_962,
        "alerts": test.tp + test.fp,
        "frauds caught": test.tp,
        "frauds missed": test.fn,
        "false alerts": test.fp,
    }


def test_it_exits_1_if_its_worker_dies():
    with Running("demo").until("(synthetic)") as demo:
        [worker] = psutil.Process(demo.process.pid).children()
        worker.kill()
        assert demo.process.wait(30) == 1
        assert "The worker exited" in demo.stderr


def test_on_a_cluster_it_removes_its_topics_and_group_even_when_killed(site, scored):
    def leftovers():
        groups = [group.group_id for group in site.admin.list_consumer_groups().result().valid]
        names = [*site.admin.list_topics(timeout=10).topics, *groups]
        return [name for name in names if name.startswith(site.prefix)]

    done = site.run("demo", "--data", scored.path, "--duration", 1)
    assert summary(done.stdout)["alerts"] == len(scored.alerts)
    assert leftovers() == []
    demo = site.start("demo").until("(synthetic)")
    assert all(".demo-" in name for name in wait_for(leftovers))
    demo.kill()
    wait_for(lambda: not leftovers())
