"""Reading and searching alerts, in a real browser, over real Kafka."""

import http.client
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.support.browser import address, of_card, send_alerts, shows, visit
from tests.support.records import fraud

MARKUP = "<img src=x onerror=alert(1)>"
LONG_NAMES = ["oldbalanceOriginatingAccountBeforeTransfer", "oldbalanceOriginatingAccountAfterFees"]


def reason(feature, value):
    return {"feature": feature, "value": value, "contribution": 0.25}


def ordinary(count, name="t"):
    return [(f"{name}-{number}", {}) for number in range(count)]


def test_an_open_alert_stays_where_it_is_with_the_focus(page, site):
    send_alerts(site, *ordinary(60))
    visit(page, site)
    summary = page.locator("summary", has_text="t-55")
    summary.focus()
    page.keyboard.press("Enter")
    expect(page.locator("#trouble")).to_be_visible()
    place = summary.bounding_box()
    send_alerts(site, *ordinary(400, "later"))
    shows(page, newest="Show 100+ newer")
    assert summary.bounding_box() == place
    expect(summary).to_be_focused()
    page.reload()
    expect(page.locator("details[open] .id")).to_have_text("t-55")
    page.click("#newest")
    expect(page.locator("details .id").first).to_have_text("later-399")


def test_an_old_alert_is_found_by_any_of_its_words_and_filters_outlast_a_reload(page, site):
    old = {"amount": 77_001.5, "score": 0.95, "reasons": [reason("distance", -1234.5678)]}
    send_alerts(site, ("Old-One", old), ("of a card", of_card("9876", 1)), *ordinary(1000))
    visit(page, site)
    ids = page.locator("details .id")
    for search in ("old-one", "-1,234.57", "1234.5678", "77,001.50", "dist", '"forest" distance'):
        page.fill("#search", "nothing OR *")
        expect(page.locator("#no-rows")).to_have_text("Nothing matches.")
        page.fill("#search", search)
        expect(ids).to_have_text(["Old-One"])
    page.fill("#search", "4000 0000 0000 9876")
    expect(ids).to_have_text(["of a card"])
    assert "4000" not in page.url.partition("#")[2]
    page.fill("#search", "forest")
    expect(ids).to_have_count(50)
    page.click("#older")
    expect(ids).to_have_count(100)
    page.fill("#min_score", "0.92")
    page.fill("#min_amount", "5000")
    expect(ids).to_have_text(["Old-One"])
    ids.click()
    page.reload()
    expect(page.locator("details[open] .value")).to_have_text("-1,234.57")
    expect(ids).to_have_count(1)
    assert page.input_value("#min_amount") == "5000"


def test_carried_fields_are_shown_and_found_and_stay_text(page, site):
    site.worker("--carry", "merchant")
    dashboard = visit(page, site)
    site.produce([fraud(id=MARKUP, merchant=f"Café Zoë {MARKUP}")] * 2 + [fraud(), b"junk"])
    site.produce([b"junk", b"[]"], "alerts")
    expect(page.locator("details")).to_have_count(2)
    shows(page, dead=1)
    page.fill("#search", "cafe zoe")
    expect(page.locator("details .id")).to_have_text([MARKUP])
    expect(page.locator("summary")).to_contain_text(f"Café Zoë {MARKUP}")
    page.click("summary")
    expect(page.locator(".facts dt")).to_have_text("merchant")
    expect(page.locator("img")).to_have_count(0)

    expect(page.locator("#show-desk")).to_be_hidden()
    for method, path, host, status in (
        ("POST", "/verdict", "localhost", 404),
        ("GET", "/list", "rebound.example", 403),
        ("GET", "/list?rows=1000000", "localhost", 400),
    ):
        connection = http.client.HTTPConnection(urlsplit(address(dashboard)).netloc)
        connection.request(method, path, headers={"Host": host})
        assert connection.getresponse().status == status


def test_a_phone_shows_whole_names_labelled_figures_and_times_with_zones(new_page, site):
    reasons = [reason(name, 181_000.25) for name in LONG_NAMES]
    fields = {"reasons": reasons, "transaction_time": "2026-03-09 14:05:00"}
    send_alerts(site, ("x" * 200, fields), sent_s=1_790_000_000)
    page = new_page(viewport={"width": 360, "height": 740}, timezone_id="Europe/Paris")
    visit(page, site, "--window", "9000d")
    page.click("summary")
    expect(page.locator(".name")).to_have_text(LONG_NAMES)
    is_cut = "nodes => nodes.some(node => node.scrollWidth > node.clientWidth)"
    assert not page.locator(".name, .who, html").evaluate_all(is_cut)
    expect(page.locator("summary .amount")).to_have_text("Amount 1,234.50")
    assert (
        page.locator("summary .label").first.evaluate("n => getComputedStyle(n).clipPath") == "none"
    )
    expect(page.locator("summary .time")).to_contain_text("9 Mar 2026, 14:05:00 UTC")
    expect(page.locator("summary .time")).to_contain_text("2026, 16:13:20 CEST")
