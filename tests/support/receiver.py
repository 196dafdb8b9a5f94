"""A webhook's receiver on loopback. It checks signatures with the specification's own library."""

import base64
import threading
import time
from collections import namedtuple
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

from fraudstream.local_kafka.node import free_port

SECRET = "whsec_" + base64.b64encode(b"a secret that only tests use").decode()
TOKEN = "the-token-in-the-url"

Post = namedtuple("Post", "at path headers body status")


class Receiver:
    def __init__(self, answer=lambda id_: 200):
        """`answer` gives a status, or a status and headers. It may take its time."""
        self.answer = answer
        self.posts = []
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/{TOKEN}"

    def __enter__(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                at = time.monotonic()
                answer = receiver.answer(self.headers["webhook-id"])
                status, headers = answer if isinstance(answer, tuple) else (answer, {})
                receiver.posts.append(Post(at, self.path, dict(self.headers), body, status))
                with suppress(OSError):
                    self.send_response(status)
                    for header in headers.items():
                        self.send_header(*header)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def taken(self):
        """The ids of the alerts that got a 2xx. Each has to be signed."""
        posts = [post for post in self.posts if post.status < 300]
        return [Webhook(SECRET).verify(post.body, post.headers)["transaction_id"] for post in posts]
