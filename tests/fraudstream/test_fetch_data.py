"""kagglehub is pointed at a stand-in on loopback, through a proxy setting."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from fraudstream.local_kafka.node import free_port
from tests.support.processes import refusal, run


def environment(port, folder):
    return {
        "KAGGLE_API_ENVIRONMENT": "LOCALHOST",
        **dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{port}"),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), ""),
        **dict.fromkeys(("KAGGLEHUB_CACHE", "XDG_CACHE_HOME", "KAGGLE_CONFIG_DIR"), str(folder)),
    }


def test_the_fetched_file_is_printed_and_the_demo_then_uses_it(scored, tmp_path):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.write(scored.path, "creditcard.csv")

    class Kaggle(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            wanted = "Download" in self.path
            body = archive.getvalue() if wanted else b'{"currentVersionNumber": 3}'
            self.send_response(200)
            self.send_header("Content-Type", "application/zip" if wanted else "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Kaggle) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = environment(server.server_port, tmp_path)
        path = Path(run("fetch-data", env=env).stdout.strip())
        server.shutdown()
    assert path.read_bytes() == scored.path.read_bytes()
    assert f"4,000 held-out rows of {path}" in run("demo", "--duration", 1, env=env).stderr


def test_offline_it_says_how_to_pass_a_file(tmp_path):
    assert "--data" in refusal("fetch-data", env=environment(free_port(), tmp_path))
