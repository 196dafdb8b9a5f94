"""Workers die, freeze, come and go under load."""

import re
import signal

from tests.support.faults import with_and_without_scores
from tests.support.processes import wait_for

pytestmark = with_and_without_scores

RESUMES_WITHIN_S = {"at-least-once": 15, "exactly-once": 30}


def test_killed_again_and_again(site, scored, guarantee):
    worker, replay = site.worker("--guarantee", guarantee), site.load(scored)
    site.wait_until_committed()
    for _ in range(3):
        worker.kill()
        worker = site.worker("--guarantee", guarantee, wait=False)
        site.wait_until_committed(RESUMES_WITHIN_S[guarantee])
    site.settle(replay, scored, duplicates_allowed=guarantee == "at-least-once")


def test_scaling_up_and_down_repeats_nothing(site, scored, guarantee):
    replay, workers = site.load(scored), []
    for _ in range(3):
        workers.append(site.worker("--guarantee", guarantee))
        site.wait_until_committed()
    for worker in workers[:2]:
        assert worker.stop(timeout_s=10) == 0
    site.settle(replay, scored, duplicates_allowed=False)
    assert site.committed() == site.ends()


def test_a_frozen_worker_commits_nothing_for_partitions_that_it_lost(site, scored, guarantee):
    frozen, other = (site.worker("--guarantee", guarantee) for _ in range(2))
    replay = site.load(scored)
    site.wait_until_committed()
    frozen.signal(signal.SIGSTOP)
    site.wait_until_committed(RESUMES_WITHIN_S[guarantee])
    site.settle(replay, scored, duplicates_allowed=guarantee == "at-least-once")
    assert other.stop() == 0  # so that a stale commit would stay to be seen
    ends, joins = site.ends(), frozen.stderr.count("reading partitions")
    frozen.signal(signal.SIGCONT)

    def rejoined():
        assert site.committed() == ends
        return frozen.stderr.count("reading partitions") > joins

    wait_for(rejoined)
    assert set(re.findall(r"backlog (\d+)", frozen.stderr)[joins:]) == {"0"}
    assert frozen.stop() == 0
    assert guarantee == "at-least-once" or site.audit(scored).duplicates == 0


def test_sigterm_in_a_backlog_drains_and_repeats_nothing(site, scored, guarantee):
    replay = site.load(scored, rate=20_000)
    wait_for(lambda: sum(site.ends().values()) > 40_000)
    assert site.worker("--guarantee", guarantee).stop(timeout_s=10) == 0
    site.worker("--guarantee", guarantee)
    site.settle(replay, scored, duplicates_allowed=False)
