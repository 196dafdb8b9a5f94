"""kagglehub is pointed at a stand-in on loopback, through a proxy setting."""

import io
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from fraudstream.local_kafka.node import free_port
from tests.support.processes import refusal, run


def environment(port, folder):
    return {
        "KAGGLE_API_ENVIRONMENT": "LOCALHOST",
        **dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{port}"),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), ""),
        **dict.fromkeys(("KAGGLEHUB_CACHE", "XDG_CACHE_HOME", "KAGGLE_CONFIG_DIR"), str(folder)),
    }


def zipped(name, content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr(name, content)
    return archive.getvalue()


@contextmanager
def stand_in(archive, headers=None, other_answer=b'{"currentVersionNumber": 3}'):
    """Serves `archive` as the download, and yields its port."""

    class Kaggle(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            wanted = "Download" in self.path
            body = archive if wanted else other_answer
            self.send_response(200)
            self.send_header("Content-Type", "application/zip" if wanted else "application/json")
            self.send_header("Content-Length", str(len(body)))
            for name, value in (headers or {}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Kaggle) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def test_the_fetched_file_is_printed_and_the_demo_then_uses_it(scored, tmp_path):
    with stand_in(zipped("creditcard.csv", scored.path.read_bytes())) as port:
        env = environment(port, tmp_path)
        path = Path(run("fetch-data", env=env).stdout.strip())
    assert path.read_bytes() == scored.path.read_bytes()
    assert f"4,000 held-out rows of {path}" in run("demo", "--duration", 1, env=env).stderr


def test_offline_it_says_how_to_pass_a_file(tmp_path):
    assert "--data" in refusal("fetch-data", env=environment(free_port(), tmp_path))


@pytest.mark.parametrize(
    ("archive", "headers", "cause"),
    [
        (zipped("creditcard.csv", "rows"), {"x-goog-hash": "md5=wrong"}, "checksum"),
        (zipped("creditcard.csv", "rows").replace(b"rows", b"oops"), {}, "CRC"),
        (zipped("other.csv", "rows"), {}, "no creditcard.csv"),
    ],
    ids=["wrong checksum", "damaged archive", "another file"],
)
def test_a_bad_download_gets_one_line(archive, headers, cause, tmp_path):
    with stand_in(archive, headers) as port:
        line = refusal("fetch-data", env=environment(port, tmp_path))
    assert cause in line
    assert "--data" in line


@pytest.mark.parametrize(
    ("tokens", "cause"),
    [
        ([], "KAGGLE_USER_SECRETS_TOKEN"),
        (["KAGGLE_USER_SECRETS_TOKEN", "KAGGLE_DATA_PROXY_TOKEN"], "out of order"),
    ],
    ids=["no credentials", "backend error"],
)
def test_a_failure_in_a_kaggle_notebook_gets_one_line(tokens, cause, tmp_path):
    failure = b'{"wasSuccessful": false, "errors": ["out of order"]}'
    with stand_in(b"", other_answer=failure) as port:
        notebook = {
            "KAGGLE_KERNEL_RUN_TYPE": "Interactive",
            "KAGGLE_DATA_PROXY_URL": f"http://127.0.0.1:{port}",
            **dict.fromkeys(tokens, "made-up"),
        }
        line = refusal("fetch-data", env=environment(port, tmp_path) | notebook)
    assert cause in line
    assert "--data" in line
