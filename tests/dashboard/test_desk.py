"""The review desk, in real browsers, over real Kafka."""

import os
import signal
import time
from datetime import datetime
from pathlib import Path

from playwright.sync_api import expect
from selenium import webdriver
from selenium.webdriver.common.by import By

from fraudstream.local_kafka.node import LocalKafka, free_port
from tests.support.browser import (
    of_card,
    press_when_ready,
    review_link,
    send_alerts,
    send_label,
    shows,
    sit_down,
    start_dashboard,
)
from tests.support.clusters import running
from tests.support.needs import program
from tests.support.processes import wait_for
from tests.support.site import Site

NOTE = "Card <b>holder</b> of 4242 4242 4242 4242 says no"


def open_desk(site):
    """The cards' sums, and not their largest alerts, put them in the order 1111, 2222, lone."""
    send_alerts(
        site,
        ("a", of_card("1111", 300)),
        ("b", of_card("1111", -300)),
        ("c", of_card("1111", 300, rules=["blocked shop"], threshold=0.95)),
        ("d", of_card("2222", 800)),
        ("lone", {"amount": 5}),
    )
    return start_dashboard(site, "--review", "--analyst", "first", "--analyst", "second")


def title(page):
    return page.locator(".case-title h2")


def verdicts(site):
    labels = sorted(
        site.values("labels"), key=lambda one: (one["decided_at"], one["transaction_id"])
    )
    return [(one["transaction_id"], None if one["withdrawn"] else one["fraud"]) for one in labels]


def test_verdicts_go_by_single_keys_to_kafka_and_can_be_undone(page, site):
    sit_down(page, open_desk(site), "first")
    assert "token" not in page.url
    expect(page.locator("#queue b")).to_have_text(["900.00", "800.00", "5.00"])
    expect(page.locator(".picked .why")).to_contain_text("“blocked shop”, which raised the alert")
    press_when_ready(page, "j")
    page.keyboard.press("v")
    shows(page, saved="Saved: b as genuine.")
    expect(page.locator(".earlier")).to_contain_text("Genuine by first")

    expect(page.locator(".picked .id")).to_have_text("a")
    page.keyboard.type(NOTE)  # Its letters are no keys, even with no N before them.
    page.reload()
    expect(page.locator("#note")).to_have_value(NOTE)
    press_when_ready(page, "f")
    page.keyboard.press("f")  # A second press must not reach the next case.
    expect(title(page)).to_have_text("Card …2222")
    assert verdicts(site) == [("b", False), ("a", True), ("c", True)]
    label = next(one for one in site.values("labels") if one["fraud"])
    assert (label["by"], label["source"], label["merchant"]) == ("first", "review", "shop")
    assert label["card"] == {"token": "1111" * 4, "display": "…1111"}
    assert label["note"] == "Card <b>holder</b> of **** **** **** 4242 says no"
    for name in ("decided_at", "known_at"):
        assert abs(datetime.fromisoformat(label[name]).timestamp() - time.time()) < 60

    page.reload()
    press_when_ready(page, "u")
    expect(title(page)).to_have_text("Card …1111")
    expect(page.locator(".picked q")).to_have_text(label["note"])
    expect(page.locator(".case-title")).to_contain_text("600.00 at risk in 2 open alerts")
    assert verdicts(site)[3:] == [("a", None), ("c", None)]
    page.click("#show-overview")
    shows(page, caught=0, false=1, pending=4)
    page.get_by_role("button", name="Verdicts").click()
    page.fill("#search", "first holder")
    expect(page.locator("#rows .outcome")).to_have_text(["fraud", "fraud"])


def test_two_analysts_get_different_cases_and_an_abandoned_one_returns(new_page, site):
    dashboard = open_desk(site)
    first, second, same_link = new_page(), new_page(), new_page()
    for page, name, case in (
        (first, "first", "Card …1111"),
        (second, "second", "Card …2222"),
        (same_link, "second", "lone"),
    ):
        sit_down(page, dashboard, name)
        expect(title(page)).to_have_text(case)
    second.locator("#queue button", has_text="with first").click()
    expect(second.locator("#case")).to_contain_text("first has this case")
    expect(second.locator("#fraud")).to_be_disabled()

    first.reload()
    expect(title(first)).to_have_text("Card …1111")
    second.keyboard.press("s")
    expect(title(second)).to_have_text("Card …2222")
    first.goto("about:blank")
    press_when_ready(same_link, "g")
    expect(title(same_link)).to_have_text("Card …1111")


def test_a_chargeback_overrides_a_verdict_and_a_rebuilt_index_agrees(page, site):
    dashboard = open_desk(site)
    sit_down(page, dashboard, "first")
    press_when_ready(page, "g")
    shows(page, saved="Saved: 3 alerts as genuine.")
    send_label(site, "a", known_at="2020-01-01", source="chargeback")
    send_label(site, "d", source="chargeback")
    expect(page.locator("#queue b")).to_have_text(["5.00"])
    page.keyboard.press("u")
    expect(page.locator("#saved")).to_contain_text("Not saved. A chargeback")

    assert dashboard.stop() == 0
    indexes = list(Path(os.environ["FRAUDSTREAM_INDEX"]).glob("*.sqlite"))
    max(indexes, key=lambda path: path.stat().st_mtime).write_text("not a database")
    again = start_dashboard(site, "--review", "--analyst", "first").until("Rebuilding the index")
    sit_down(page, again, "first")
    expect(page.locator("#queue b")).to_have_text(["5.00"])
    page.click("#show-overview")
    shows(page, caught=2, false=2, pending=1)


def test_a_note_a_key_and_an_undo_reach_only_the_case_that_they_are_for(page, site):
    sit_down(page, open_desk(site), "first")
    page.fill("#note", "about 1111")
    page.click("#show-overview")
    page.locator("summary", has_text="lone").click()
    page.get_by_text("Open its case").click()
    expect(title(page)).to_have_text("lone")
    press_when_ready(page, "f")
    expect(title(page)).to_have_text("Card …1111")

    slowly = {"offline": False, "latency": 300, "downloadThroughput": -1, "uploadThroughput": -1}
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", slowly)
    press_when_ready(page, "s")
    page.keyboard.press("f")
    expect(title(page)).to_have_text("Card …2222")
    press_when_ready(page, "g")
    shows(page, saved="Saved: d as genuine.")
    assert [label["note"] for label in site.values("labels")] == [None, None]

    send_label(site, "d")
    page.locator("#show-overview").click()
    shows(page, caught=2)
    page.click("#show-desk")
    page.click("#undo")
    expect(page.locator("#saved")).to_contain_text("Not saved. A chargeback")
    page.click("#undo")
    expect(page.locator("#saved")).to_contain_text("the verdict on lone is withdrawn")


def test_late_or_odd_messages_neither_backdate_a_verdict_nor_stop_the_desk(page, site):
    long_ago = time.time() - 20 * 86_400
    send_alerts(site, ("on time", {"transaction_time": long_ago, "amount": 9000}), sent_s=long_ago)
    origin = {"topic": "t", "partition": 0, "offset": "9" * 30, "timestamp": 0}
    odd = [("vast", {"source": origin}), ("no score", {"score": "NaN"})]
    odd += [("wild", {"transaction_time": 1e300, "amount": 8000})]
    send_alerts(site, *odd, *[(f"late-{n}", {"transaction_time": long_ago}) for n in range(20)])
    site.create("labels", partitions=3)
    unfinished = site.open_transaction("labels", b"{}")
    sit_down(page, start_dashboard(site, "--review", "--analyst", "first"), "first")
    for id_ in ("on time", "wild"):
        press_when_ready(page, "f")
        shows(page, saved=f"Saved: {id_} as fraud.")
    unfinished.abort_transaction()
    for label in wait_for(lambda: len(labels := site.values("labels")) == 2 and labels):
        assert abs(datetime.fromisoformat(label["known_at"]).timestamp() - time.time()) < 60


def test_a_verdict_is_not_shown_as_saved_unless_the_broker_has_it(page, java, tmp_path):
    with running(LocalKafka(tmp_path, free_port())) as [node], Site(node.address) as site:
        sit_down(page, open_desk(site), "first")
        page.fill("#note", "kept")
        node.process.send_signal(signal.SIGSTOP)
        page.click("#fraud")
        shows(page, saved="Saving…")
        expect(page.locator("#saved")).to_contain_text("Not confirmed, though it may yet arrive")
        expect(title(page)).to_have_text("Card …1111")
        assert page.input_value("#note") == "kept"
        node.process.send_signal(signal.SIGCONT)
        page.locator("#queue button", has_text="lone").click()
        expect(title(page)).to_have_text("lone")
        press_when_ready(page, "g")
        shows(page, saved="Saved: lone as genuine.")
        assert ("lone", False) in verdicts(site)


def test_the_desk_works_in_firefox(site):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    service = webdriver.FirefoxService(program("geckodriver"))
    with webdriver.Firefox(options, service) as firefox:

        def wait_until_shown(selector, text):
            script = "return document.querySelector(arguments[0])?.innerText ?? ''"
            wait_for(lambda: text in firefox.execute_script(script, selector))

        firefox.get(review_link(open_desk(site), "first"))
        wait_until_shown("#person", "first")
        firefox.find_element(By.ID, "show-overview").click()
        wait_until_shown("#rows", "lone")
        firefox.find_element(By.ID, "search").send_keys("2222")
        wait_until_shown("#rows .id", "d")
        firefox.find_element(By.ID, "show-desk").click()
        wait_until_shown(".case-title", "900.00 at risk")
        wait_for(firefox.find_element(By.ID, "fraud").is_enabled)
        webdriver.ActionChains(firefox).send_keys(
            "n", "stolen", webdriver.Keys.ENTER, "f"
        ).perform()
        wait_until_shown(".case-title", "Card …2222")
    assert verdicts(site) == [("a", True), ("b", True), ("c", True)]
    assert {label["note"] for label in site.values("labels")} == {"stolen"}
