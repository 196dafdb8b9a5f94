"""A real browser on the dashboard, and messages as a team's own producers would write them."""

import json
import re
from contextlib import contextmanager
from datetime import UTC, datetime

from playwright.sync_api import expect, sync_playwright

from tests.support.needs import program
from tests.support.records import alert

expect.set_options(timeout=30_000)


@contextmanager
def open_browser():
    """Yields a function that opens a page. No page may raise, or ask for anything from outside."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        trouble = []

        def note_request(request):
            if not request.url.startswith(("http://127.0.0.1:", "http://localhost:")):
                trouble.append(request.url)

        def open_page(**options):
            page = browser.new_page(**options)
            page.on("pageerror", lambda error: trouble.append(error))
            page.on("request", note_request)
            return page

        yield open_page
        browser.close()
        assert not trouble


def address(process):
    process.until("Dashboard at")
    return re.search(r"Dashboard at (\S+)", process.stdout + process.stderr)[1]


def review_link(process, name):
    process.until(f"Review as {name} at")
    return re.search(rf"Review as {name} at (\S+)", process.stdout + process.stderr)[1]


def start_dashboard(site, *options):
    return site.start("dashboard", "--http", "127.0.0.1:0", *options)


def visit(page, site, *options):
    dashboard = start_dashboard(site, *options)
    page.goto(address(dashboard))
    expect(page.locator("#lag")).to_have_text(re.compile(r"\d"))
    return dashboard


def sit_down(page, dashboard, name):
    page.goto(review_link(dashboard, name))
    expect(page.locator("#person")).to_have_text(f"Reviewing as {name}")


def press_when_ready(page, key):
    expect(page.locator("#fraud")).to_be_enabled()
    page.keyboard.press(key)


def shows(page, **figures):
    for name, figure in figures.items():
        expect(page.locator(f"#{name}")).to_have_text(str(figure))


def iso(moment_s):
    return datetime.fromtimestamp(moment_s, UTC).isoformat()


def send_alerts(site, *changes, topic="alerts", sent_s=None):
    """Each alert is given as its id, with the fields in which it is not an ordinary one."""
    if not site.partitions(topic):
        site.create(topic, config={"retention.ms": "-1"})
    sent_s = sent_s or datetime.now(UTC).timestamp()
    values = [alert(id_, scored_at=iso(sent_s), **fields) for id_, fields in changes]
    site.produce(values, topic, timestamp=int(1000 * sent_s))


def of_card(digits, amount, **fields):
    card = {"token": digits * 4, "display": f"…{digits}"}
    return {"card": card, "amount": amount, "merchant": "shop", **fields}


def send_label(site, id_, **fields):
    site.produce([json.dumps({"transaction_id": id_, "fraud": True} | fields)], "labels", key=id_)
