"""What the page says when something is wrong, in a real browser, over real Kafka."""

import signal

from playwright.sync_api import expect

from fraudstream.local_kafka.node import LocalKafka, free_port
from models.bundle import load
from tests.support.browser import send_alerts, shows, visit
from tests.support.clusters import running
from tests.support.records import fraud
from tests.support.site import Site

COUNT_CHANGES = """node => {
    window.changes = 0;
    new MutationObserver(() => window.changes++).observe(node, {childList: true, subtree: true});
}"""


def test_a_banner_says_when_nothing_is_scoring_and_stays_in_view(page, site, scored):
    worker = site.worker()
    visit(page, site)
    shows(page, status="Live")
    expect(page.locator("#model-note")).to_have_text(load("forest").hash)  # It has no alert yet.
    assert worker.stop() == 0
    expect(page.locator("#trouble")).to_contain_text("Nothing is scoring")

    worker = site.worker()
    site.load(scored)
    shows(page, status="Live")
    expect(page.locator("details")).to_have_count(50)
    page.locator("#status").evaluate(COUNT_CHANGES)
    for _ in range(3):
        expect(page.locator("details .id").first).not_to_have_text(
            page.locator("details .id").first.inner_text()
        )
    assert page.evaluate("window.changes") == 0

    worker.signal(signal.SIGSTOP)
    page.locator("details").last.scroll_into_view_if_needed()
    expect(page.locator("#trouble")).to_contain_text("Transactions waiting")
    expect(page.locator("#trouble")).to_be_in_viewport()
    shows(page, status="Not scoring", rate=0)


def test_a_mistyped_group_is_never_shown_as_live(page, site):
    site.worker()
    visit(page, site, "--group", "wrokers")
    assert page.inner_text("#status") != "Live"
    expect(page.locator("#trouble")).to_contain_text("group wrokers has no worker")
    expect(page.locator("#trouble")).to_contain_text("check --group")


def test_refused_records_are_not_scored_ones(page, site):
    site.worker()
    visit(page, site)
    site.produce([b"junk"] * 1500)
    expect(page.locator("#rate-note")).to_contain_text("refused")
    assert page.inner_text("#rate") == "0"
    expect(page.locator("#trouble")).to_contain_text("All of the latest records were refused")
    shows(page, dead="1,500")
    site.produce([fraud(id=f"t-{number}") for number in range(200)])
    shows(page, status="Live")


def test_it_survives_a_lost_broker_and_one_that_comes_back_empty(page, java, tmp_path):
    port = free_port()
    with Site(f"127.0.0.1:{port}") as site:
        with running(LocalKafka(tmp_path / "first", port)) as [node]:
            send_alerts(site, *[(f"old-{number}", {}) for number in range(30)])
            dashboard = visit(page, site)
            expect(page.locator("details")).to_have_count(30)
            node.process.send_signal(signal.SIGSTOP)
            expect(page.locator("#trouble")).to_contain_text("Lost the broker")
            node.process.send_signal(signal.SIGCONT)
            expect(page.locator("#trouble")).not_to_contain_text("Lost the broker")
        with running(LocalKafka(tmp_path / "second", port)), Site(site.broker, site.prefix) as new:
            new.worker()
            new.produce([fraud(id="new")])
            expect(page.locator("details .id")).to_have_text(["new"])
            shows(page, status="Live")
            assert dashboard.stop() == 0
            expect(page.locator("#trouble")).to_contain_text("does not answer")
