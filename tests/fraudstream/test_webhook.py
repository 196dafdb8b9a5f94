import json
import threading
import time
from collections import Counter
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook as Verifier

from fraudcore.errors import RunError, SetupError
from fraudstream.delivery import receiver as client
from fraudstream.delivery.receiver import Answer, Outcome
from fraudstream.delivery.signing import read_keys
from fraudstream.delivery.webhook import Clock, Webhook
from tests.support.processes import wait_for
from tests.support.receiver import SECRET, TOKEN, Receiver
from tests.support.records import alert


def posting(receiver, group="g"):
    return ["alerts", "--group", group, "--webhook", receiver.url, "--webhook-secret", SECRET]


def test_every_alert_reaches_a_receiver_that_fails_stalls_and_restarts(site):
    released = threading.Event()
    answers = {"a1": [500, (429, {"Retry-After": "2"})], "a2": ["stall"], "a3": [502]}

    def answer(id_):
        planned = answers[id_].pop(0) if answers.get(id_) else 200
        return released.wait(30) and 503 if planned == "stall" else planned

    site.create("alerts")
    site.produce([alert(f"a{number}") for number in range(5)], "alerts")
    with Receiver(answer) as receiver:
        bridge = site.start(*posting(receiver), "--webhook-timeout", 1)
        wait_for(lambda: len(receiver.taken) == 5)
        released.set()
    site.produce([alert("a5"), alert("a6")], "alerts")
    bridge.until("cannot be reached (Connection refused)")
    assert bridge.stop() == 0
    again = site.start(*posting(receiver)).until("cannot be reached")
    with receiver:
        wait_for(lambda: len(receiver.taken) == 7)
        assert again.stop() == 0
        site.run(*posting(receiver), "--exit-at-end")

    assert receiver.taken == [f"a{number}" for number in range(7)]
    _, limited, taken = (post for post in receiver.posts if post.headers["webhook-id"] == "a1")
    assert taken.at - limited.at >= 2
    assert "did not answer within 1 s" in bridge.stderr
    for secret in (TOKEN, str(receiver.port), SECRET[6:20]):
        assert secret not in bridge.stderr + again.stderr + bridge.stdout


def test_an_alert_in_flight_when_the_bridge_is_killed_comes_again(site):
    arrived, released = threading.Event(), threading.Event()

    def answer(id_):
        if id_ != "b" or arrived.is_set():
            return 200
        arrived.set()
        return released.wait(30) and 500

    site.create("alerts")
    site.produce(map(alert, "abc"), "alerts")
    with Receiver(answer) as receiver:
        bridge = site.start(*posting(receiver))
        assert arrived.wait(30)
        bridge.kill()
        released.set()
        site.run(*posting(receiver), "--exit-at-end")
    assert receiver.taken[-2:] == ["b", "c"]


def test_refused_alerts_block_nothing_and_are_resent_only_to_their_own_webhook(site):
    site.create("alerts")
    site.produce(map(alert, "abcd"), "alerts")
    with Receiver(lambda id_: {"a": 422, "c": 500}.get(id_, 204)) as receiver:
        assert "--resend" in site.refusal(*posting(receiver), "--exit-at-end", status=1)
        assert receiver.taken == ["b", "d"]
        listed = site.run("alerts", "--kind", "undelivered", "--exit-at-end").stdout
        assert sorted(json.loads(line)["transaction_id"] for line in listed.splitlines()) == [
            "a",
            "c",
        ]
        site.run(*posting(receiver, "other"), "--resend")
        receiver.answer = lambda id_: 400 if id_ == "a" else 200
        site.refusal(*posting(receiver), "--resend", status=1)
        receiver.answer = lambda id_: 200
        for options in (["--resend"], ["--resend"], ["--exit-at-end"]):
            site.run(*posting(receiver), *options)
    assert receiver.taken == ["b", "d", "c", "a"]
    assert site.run("alerts", "--kind", "undelivered").stdout == ""
    assert site.setting("undelivered-alerts", "retention.ms") == "-1"


def test_after_a_410_it_stops_and_the_alerts_wait(site):
    site.create("alerts")
    site.produce(map(alert, "ab"), "alerts")
    with Receiver(lambda id_: 410) as receiver:
        assert "410" in site.refusal(*posting(receiver), status=1)
        receiver.answer = lambda id_: 200
        site.run(*posting(receiver), "--exit-at-end")
    assert receiver.taken == ["a", "b"]


def test_slack_gets_records_text_only_as_plain_text(site):
    text = "<!channel> *urgent* <https://shop.example|pay> &\nRules: forged"
    fields = {"merchant": text, "carried": {"note": "<" * 5000}, "rules": ["@here"]}
    site.create("alerts")
    site.produce([json.dumps(json.loads(alert("@everyone")) | fields)], "alerts")
    with Receiver() as receiver:
        site.run(*posting(receiver)[:-2], "--webhook-format", "slack", "--exit-at-end")
    [message] = (json.loads(post.body) for post in receiver.posts)
    assert message["text"] == "Fraud alert, score 0.900, amount 1,234.50"
    assert {block["text"]["type"] for block in message["blocks"]} == {"plain_text"}
    details = message["blocks"][1]["text"]["text"]
    assert "Merchant: &lt;!channel&gt; *urgent*" in details
    assert "<" not in details
    assert "\nRules: forged" not in details
    assert len(details) <= 3000


def post_once(receiver, id_="a", secret=SECRET):
    with client.Receiver(receiver.url, read_keys(secret), 5, allow_http=False) as one:
        return one.post(id_, b"{}")


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(status):
    with (
        Receiver() as elsewhere,
        Receiver(lambda _: (status, {"Location": elsewhere.url})) as first,
    ):
        assert post_once(first).outcome is Outcome.FAILED
    assert elsewhere.posts == []


def test_retry_after_may_be_a_date_and_nonsense_is_passed_over():
    waits = []
    for header in (formatdate(time.time() + 100, usegmt=True), "soon", "9" * 400, "-5"):
        with Receiver(lambda _, header=header: (503, {"Retry-After": header})) as receiver:
            waits.append(post_once(receiver).retry_after_s)
    assert waits == [pytest.approx(100, abs=20), 0, 3600, 0]


def test_an_odd_id_stays_one_header_and_each_secret_of_a_file_signs(tmp_path):
    other = "whsec_" + "A" * 32
    (tmp_path / "secret").write_bytes(f"\ufeff{other}\r\n{SECRET}\r\n".encode())
    with Receiver() as receiver:
        post_once(receiver, "a.1\r\nX: é", str(tmp_path / "secret"))
    [post] = receiver.posts
    assert post.headers["webhook-id"] == "a%2E1%0D%0AX%3A%20%C3%A9"
    for secret in (other, SECRET):
        assert Verifier(secret).verify(post.body, post.headers) == {}


def test_a_wrong_set_up_is_refused_without_repeating_a_secret(site):
    with Receiver() as receiver:
        url = receiver.url
        mistakes = {
            f"--webhook {url} --webhook-secret {SECRET}": "needs --group",
            f"--group g --webhook {url}": "needs --webhook-secret",
            f"--group g --webhook {url} --webhook-secret {TOKEN}": "file that exists",
            f"--group g --webhook {url} --webhook-secret whsec_{TOKEN}": "base64",
            f"--group g --webhook {url[7:]} --webhook-secret {SECRET}": "whole URL",
            "--group g --resend": "need --webhook",
        }
        for options, said in mistakes.items():
            message = site.refusal("alerts", *options.split())
            assert said in message
            assert TOKEN not in message


def test_another_host_needs_https():
    # A receiver connects only when it posts, so nothing is contacted.
    with pytest.raises(SetupError, match="unencrypted"):
        client.Receiver("http://cases.invalid/", [], 5, allow_http=False)


class Scripted:
    """A webhook whose waits take no time."""

    def __init__(self, outcome_of, **options):
        self.now = 0.0
        self.posts = []
        self.aside = []
        self._outcome_of = outcome_of
        clock = Clock(lambda: self.now, self._sleep)
        self.webhook = Webhook(self._post, self._set_aside, clock=clock, **options)

    def deliver(self, ids):
        for id_ in ids:
            self.webhook.send(SimpleNamespace(alert=SimpleNamespace(transaction_id=id_)))
        self.webhook.finish()

    def _sleep(self, seconds):
        self.now += seconds

    def _post(self, received):
        id_ = received.alert.transaction_id
        self.posts.append((self.now, id_, self._outcome_of(id_, self.now)))
        return Answer(self.posts[-1][2], "failed")

    def _set_aside(self, received, cause):
        self.aside.append(received.alert.transaction_id)


@pytest.mark.parametrize("outcome", [Outcome.FAILED, Outcome.UNAVAILABLE])
def test_a_days_outage_sets_nothing_aside_and_is_not_hammered(outcome):
    script = Scripted(lambda _, now: outcome if now < 86_400 else Outcome.TAKEN)
    script.deliver("abcde")
    taken = Counter(id_ for _, id_, outcome in script.posts if outcome is Outcome.TAKEN)
    assert (taken, script.aside) == (Counter("abcde"), [])
    assert 86_400 / 30 <= len(script.posts) <= 86_400 / 20


def test_a_run_to_the_end_gives_up_with_the_alert_unfinished():
    script = Scripted(lambda *_: Outcome.FAILED, patience_s=60)
    with pytest.raises(RunError, match="The next run"):
        script.deliver("a")
    assert (len(script.webhook.unfinished()), script.aside) == (1, [])
    assert script.now <= 60


def test_many_alerts_in_a_row_that_always_fail_do_not_block_the_rest():
    bad = [f"bad-{number}" for number in range(40)]
    script = Scripted(lambda id_, _: Outcome.FAILED if id_ in bad else Outcome.TAKEN, patience_s=60)
    script.deliver([*bad, *"abcd"])
    assert (script.webhook.taken, script.aside) == (4, bad)
