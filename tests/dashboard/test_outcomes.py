"""The page's outcomes and comparisons, in a real browser, over real Kafka."""

import re
import time

from playwright.sync_api import expect

from tests.support.browser import address, send_alerts, send_label, shows, visit
from tests.support.files import Scored
from tests.support.processes import Running, run

DAY_S = 86_400


def compared(page, number=0):
    return page.locator(".comparison").nth(number).locator("tbody td")


def alert_counts(live, shadow):
    return [str(len(one)) for one in (live, shadow, live - shadow, shadow - live)]


def listed(page, name):
    page.get_by_role("button", name=name).click()
    return page.locator("#rows .id")


def test_outcomes_wait_for_the_workers_and_then_agree_with_score(page, site, table, scored):
    visit(page, site, "--label-delay", 1)
    site.run("replay", scored.path, "--rate", "max", "--run-id", "r")
    frauds, shadow = set(table.index[table.Class == 1]), Scored.of(scored.path, "--model", "dnn")
    shows(page, lag="4,000", pending=len(frauds), missed=0)
    site.worker("--shadow", "dnn")
    caught, false = frauds & scored.alerts, scored.alerts - frauds
    shows(page, caught=len(caught), missed=len(frauds - caught), false=len(false), pending=0, lag=0)
    amounts = [table.Amount[list(rows)].sum() for rows in (caught, frauds)]
    shows(page, value="{:,.2f} of {:,.2f}".format(*amounts), model="forest", dead=0)
    expect(page.locator("#synthetic")).to_be_hidden()
    judged = [caught, frauds & shadow.alerts, false, shadow.alerts - frauds]
    figures = alert_counts(scored.alerts, shadow.alerts) + [str(len(rows)) for rows in judged]
    expect(compared(page)).to_have_text([*figures, "0", "0"])

    lists = {"Missed frauds": frauds - caught, "Shadow only": shadow.alerts - scored.alerts}
    for name, rows in lists.items():
        assert 0 < len(rows) <= 50
        expect(listed(page, name)).to_have_count(len(rows))
        expect(listed(page, name).filter(has_text=f"r-{min(rows)}").first).to_be_visible()
        assert set(listed(page, name).all_inner_texts()) == {f"r-{row}" for row in rows}


def test_a_chargeback_three_days_after_its_alert_is_caught_and_never_false(page, site):
    send_alerts(site, ("late", {}), sent_s=time.time() - 3 * DAY_S)
    send_alerts(site, ("unreviewed", {}), sent_s=time.time() - 3600)
    visit(page, site)
    expect(page.locator("#rows .outcome")).to_have_text(["no label yet"] * 2)
    expect(page.locator("#figures")).to_be_hidden()
    send_label(site, "late")
    send_label(site, "never alerted", amount=5)
    shows(page, caught=1, missed=1, false=0, pending=1, value="1,234.50 of 1,239.50")
    expect(page.locator("#rows .outcome")).to_have_text(["no label yet", "fraud"])


def test_a_comparison_has_only_what_its_two_models_scored(page, site, table, scored):
    """It needs no labels, and no wait for them."""
    unlabelled = scored.path.with_name("unlabelled.csv")
    table.drop(columns="Class").to_csv(unlabelled, index=False)
    visit(page, site, "--label-delay", 3600)
    expected = {}
    for shadow in ("dnn", None, "ensemble"):
        worker = site.worker(*(["--shadow", shadow] if shadow else []))
        site.run("replay", unlabelled, "--rate", "max")
        site.wait_until_committed()
        assert worker.stop() == 0
        if shadow:
            alerts = Scored.of(scored.path, "--model", shadow).alerts
            expected[shadow] = alert_counts(scored.alerts, alerts)
    titles = page.locator(".comparison h2")
    expect(titles).to_have_text(["Live against shadow", "An earlier comparison"])
    for number, shadow in enumerate(("ensemble", "dnn")):
        expect(page.locator(".comparison thead").nth(number)).to_contain_text(shadow)
        expect(compared(page, number)).to_have_text(expected[shadow])


def test_a_shadow_trained_on_later_rows_leaves_the_live_outcomes(
    page, site, table, scored, tmp_path
):
    table.assign(Time=table.Time + 10**6).to_csv(tmp_path / "later.csv", index=False)
    quickly = ["--model", "logistic", "--threshold", "0.5"]
    run("train", tmp_path / "later.csv", *quickly, "--out", tmp_path / "later")
    visit(page, site)
    site.worker("--shadow", tmp_path / "later")
    site.run("replay", scored.path, "--rate", "max")
    frauds = set(table.index[table.Class == 1])
    caught = frauds & scored.alerts
    shows(page, caught=len(caught), missed=len(frauds - caught), false=len(scored.alerts - frauds))
    expect(page.locator(".comparison")).to_contain_text("that either was trained on")


def test_rows_of_the_training_period_are_kept_out(page, site, table, tmp_path):
    table.assign(Time=5).to_csv(tmp_path / "rows.csv", index=False)
    site.worker()
    visit(page, site, "--label-delay", 1)
    site.run("replay", tmp_path / "rows.csv", "--rate", "max")
    site.wait_until_committed()
    expect(page.locator("#outcomes-note")).to_contain_text("training period are kept out")
    shows(page, caught=0, missed=0, false=0, pending=0)


def test_the_demo_ends_on_the_terminals_figures_and_says_so(page, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with Running("demo", "--duration", 15, "--http", "127.0.0.1:0") as demo:
        page.goto(address(demo))
        expect(page.locator("#synthetic")).to_be_visible()
        expect(page.locator("#rate")).to_have_text(re.compile(r"^(\d{3}|1,\d{3})$"))
        expect(page.locator("#show-desk")).to_be_visible()
        shows(page, model="forest", status="Live")
        shows(page, status="Finished")
        assert demo.process.wait(30) == 0
        final = dict(re.findall(r"^(?:frauds )?(caught|missed|false)\D+(\d+)$", demo.stdout, re.M))
    assert len(final) == 3
    shows(page, **final, pending=0, status="Finished")
    expect(page.locator("#notice")).to_contain_text("The demo has finished")
    expect(page.locator("#trouble")).to_be_hidden()
