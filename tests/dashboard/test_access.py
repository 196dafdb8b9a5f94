"""Who may give a verdict. The proxy and the other site are the tests' own, on loopback."""

import http.client
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    address,
    press_when_ready,
    review_link,
    send_alerts,
    shows,
    start_dashboard,
)
from tests.support.processes import refusal, wait_for

SECRET = "0123456789abcdef0123456789abcdef"
VERDICT = {"tab": "1", "alerts": {"a": 0}, "fraud": True}
JSON = ("Content-Type", "application/json")


def send(url, method, path, headers=(), body=b""):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    connection.putrequest(method, path)
    for name, value in (*headers, ("Content-Length", len(body))):
        connection.putheader(name, value)
    connection.endheaders(body)
    reply = connection.getresponse()
    return reply.status, reply.getheaders(), reply.read()


def post_verdict(url, *headers, **changes):
    return send(url, "POST", "/verdict", headers, json.dumps(VERDICT | changes).encode())[0]


@contextmanager
def serving(answer):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, content = answer(self, body)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_OPTIONS = respond

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def test_on_loopback_only_a_link_that_was_printed_can_write(page, site):
    send_alerts(site, ("a", {}))
    dashboard = start_dashboard(site, "--review", "--analyst", "first")
    url = address(dashboard)
    token = ("X-Fraudstream-Token", review_link(dashboard, "first").partition("token=")[2])
    page.goto(f"{url}/#view=desk")
    expect(page.locator("#no-case")).to_contain_text("open the link that the command has printed")
    assert post_verdict(url, JSON) == 403
    assert post_verdict(url, JSON, (token[0], "guess"), ("X-Forwarded-User", "first")) == 403
    assert post_verdict(url, token, ("Content-Type", "text/plain")) == 403
    assert post_verdict(url, token, JSON, ("Sec-Fetch-Site", "same-site")) == 403
    assert post_verdict(url, token, JSON, note="x" * 2001) == 400
    wait_for(lambda: post_verdict(url, token, JSON, alerts={"unknown": 0}) == 404)
    assert site.values("labels") == []
    assert post_verdict(url, token, JSON) == 200
    assert post_verdict(url, token, JSON, fraud=False) == 409  # It has not seen the first.
    assert [label["by"] for label in site.values("labels")] == ["first"]


def test_behind_a_proxy_neither_a_way_round_nor_another_site_can_write(page, site, tmp_path):
    (tmp_path / "secret").write_text(f"{SECRET}\n")
    send_alerts(site, ("a", {}))
    url = address(start_dashboard(site, "--review", "--proxy-secret", tmp_path / "secret"))
    proof, user = ("X-Fraudstream-Token", SECRET), ("X-Forwarded-User", "signed-in")
    assert post_verdict(url, JSON, user) == send(url, "GET", "/list", [user])[0] == 403
    assert post_verdict(url, JSON, proof) == 403
    assert post_verdict(url, JSON, proof, ("X-Forwarded-User", "claimed"), user) == 403
    answered = []

    def proxy(request, body):
        kept = [one for one in request.headers.items() if one[0] not in ("Host", "Content-Length")]
        reply = send(url, request.command, request.path, [*kept, proof, user], body)
        answered.append((request.command, request.path, reply[0]))
        return reply

    def other_site(*_):
        return 200, [("Content-Type", "text/html")], b"<p>Another site"

    with serving(proxy) as proxy_port, serving(other_site) as other_port:
        front = f"http://127.0.0.1:{proxy_port}"
        page.goto(f"http://localhost:{other_port}")
        script = "([url, options]) => fetch(url, options).then(() => null, () => null)"
        for options in ({"mode": "no-cors"}, {"headers": dict([JSON])}):
            options |= {"method": "POST", "body": json.dumps(VERDICT)}
            page.evaluate(script, [f"{front}/verdict", options])
        assert answered == [("POST", "/verdict", 403), ("OPTIONS", "/verdict", 405)]
        assert ("X-Frame-Options", "DENY") in send(front, "GET", "/")[1]
        assert site.values("labels") == []

        page.goto(f"{front}/#view=desk")
        press_when_ready(page, "f")
        shows(page, saved="Saved: a as fraud.")
    assert [label["by"] for label in site.values("labels")] == ["signed-in"]


@pytest.mark.parametrize("options", [["--http", "0.0.0.0:0"], ["--host-name", "desk.example"]])
def test_a_shared_desk_is_refused_without_a_proxy(options):
    assert "--proxy-secret" in refusal("dashboard", "--review", *options)
