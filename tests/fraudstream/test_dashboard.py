"""The page, in a real browser, over real Kafka."""

import http.client
import json
import re
import signal
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from fraudstream.local_kafka.node import LocalKafka, free_port
from models.bundle import load
from tests.support.clusters import running
from tests.support.files import Scored
from tests.support.needs import program
from tests.support.processes import Running
from tests.support.records import as_transactions
from tests.support.site import Site

expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page, trouble = browser.new_page(), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or trouble.append(r.url))
        yield page
        browser.close()
        assert not trouble


def address(process):
    process.until("Dashboard at")
    return re.search(r"Dashboard at (\S+)", process.stdout + process.stderr)[1]


def visit(page, site):
    dashboard = site.start("dashboard", "--http", "127.0.0.1:0", "--label-delay", 1)
    page.goto(address(dashboard))
    expect(page.locator("#status")).to_contain_text("Live")
    return dashboard


def shows(page, **figures):
    for name, figure in figures.items():
        expect(page.locator(f"#{name}")).to_have_text(str(figure))


def test_outcomes_wait_for_the_workers_and_then_agree_with_score(page, site, table, scored):
    visit(page, site)
    site.run("replay", scored.path, "--rate", "max")
    frauds, shadow = set(table.index[table.Class == 1]), Scored.of(scored.path, "--model", "dnn")
    shows(page, lag="4,000", pending=len(frauds), missed=0)
    site.worker("--shadow", "dnn")
    caught, false = frauds & scored.alerts, scored.alerts - frauds
    shows(page, caught=len(caught), missed=len(frauds - caught), false=len(false), pending=0, lag=0)
    shows(
        page,
        value=f"{table.Amount[list(caught)].sum():,.2f} of {table.Amount[list(frauds)].sum():,.2f}",
    )
    shows(page, model="forest", dead=0)
    expect(page.locator("#synthetic")).to_be_hidden()
    expect(page.locator("#compared tr").first.locator("td").last).to_have_text(
        str(len(shadow.alerts))
    )

    page.reload()
    rows = page.locator("details:visible")
    expect(rows).to_have_count(len(scored.alerts))
    page.fill("#min-score", "0.9")
    page.fill("#min-amount", "50")
    expect(rows).to_have_count(
        len([r for r in caught | false if scored.scores[r] >= 0.9 and table.Amount[r] >= 50])
    )
    page.fill("#min-score", "")
    page.fill("#min-amount", "")
    alert = max(site.values("alerts"), key=lambda alert: len(alert["transaction_id"]))
    page.fill("#search", alert["transaction_id"].upper())
    expect(rows).to_have_count(1)
    rows.click()
    expect(rows.locator(".feature")).to_have_text(
        [reason["feature"] for reason in alert["reasons"]]
    )
    widths = [bar.bounding_box()["width"] for bar in rows.locator("i").all()]
    assert widths == sorted(widths, reverse=True)
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_no_labels_no_outcomes_and_a_records_text_stays_text(page, site, table, scored):
    site.worker()
    dashboard = visit(page, site)
    expect(page.locator("#model-note")).to_have_text(load("forest").hash)  # before any alert
    markup = "<img src=x onerror=alert(1)>"
    fraud = json.loads(as_transactions(table)[min(scored.alerts)]) | {"id": markup}
    site.produce([json.dumps(fraud)] * 2)
    site.produce([b"junk"])
    site.produce([b"junk", b"[]"], "alerts")
    site.wait_until_committed()
    shows(page, dead=1)
    expect(page.locator("details .id")).to_have_text([markup])
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("#figures")).to_be_hidden()
    for method, host, status in (("POST", "localhost", 405), ("GET", "rebound.example", 403)):
        connection = http.client.HTTPConnection(urlsplit(address(dashboard)).netloc)
        connection.request(method, "/state", headers={"Host": host})
        assert connection.getresponse().status == status


def test_rows_of_the_training_period_are_kept_out(page, site, table, tmp_path):
    table.assign(Time=5).to_csv(tmp_path / "rows.csv", index=False)
    site.worker()
    visit(page, site)
    site.run("replay", tmp_path / "rows.csv", "--rate", "max")
    site.wait_until_committed()
    expect(page.locator("#outcomes-note")).to_contain_text("training period are kept out")
    shows(page, caught=0, missed=0, false=0, pending=0)


def test_it_says_when_it_has_lost_the_broker_and_recovers(page, java, tmp_path):
    with running(LocalKafka(tmp_path, free_port())) as [node], Site(node.address) as site:
        dashboard = visit(page, site)
        node.process.send_signal(signal.SIGSTOP)
        expect(page.locator("#trouble")).to_contain_text("Lost the broker")
        node.process.send_signal(signal.SIGCONT)
        expect(page.locator("#trouble")).to_be_hidden()
        assert dashboard.stop() == 0
        expect(page.locator("#trouble")).to_contain_text("does not answer")


def test_the_demo_starts_it_and_marks_the_feed_synthetic(page, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with Running("demo", "--loop") as demo:
        page.goto(address(demo))
        expect(page.locator("#synthetic")).to_be_visible()
        expect(page.locator("#rate")).to_have_text(re.compile(r"^(\d{3}|1,\d{3})$"))
        shows(page, model="forest")
