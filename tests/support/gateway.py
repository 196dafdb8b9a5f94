"""A gateway in front of a registry, on loopback. It wants TLS and a login, and can be broken.

It also gives each schema a GUID, as Confluent's registry does from version 8 and Apicurio does not.
"""

import base64
import json
import ssl
import threading
import urllib.error
import urllib.request
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.processes import run

LOGIN = "reader:s3cret-Passw0rd"


def guid_of(schema_id):
    return uuid.UUID(int=schema_id)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.fault == "hang up":
            return
        status, body = self.answer()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def answer(self):
        if self.server.fault:
            return self.server.fault, b"<html>Nothing here</html>"
        if self.headers["Authorization"] != "Basic " + base64.b64encode(LOGIN.encode()).decode():
            return 401, json.dumps({"error_code": 401, "message": "Unauthorized"}).encode()
        path = self.path
        if path.startswith("/schemas/guids/"):
            guid = path.removeprefix("/schemas/guids/").partition("?")[0]
            path = f"/schemas/ids/{uuid.UUID(guid).int}"
        try:
            with urllib.request.urlopen(self.server.registry_url + path, timeout=20) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read()

    def log_message(self, *_):
        pass


@contextmanager
def running_gateway(registry_url, folder):
    """Set its `fault` to an HTTP status, or to "hang up". A client needs its `options`."""
    certificate, key = folder / "gateway.crt", folder / "gateway.key"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=gateway -addext"
    files = ["-keyout", key, "-out", certificate]
    run(*request.split(), "subjectAltName=IP:127.0.0.1", *files, command=["openssl"])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.registry_url = registry_url
        server.fault = None
        server.options = ["--schema-registry", f"https://127.0.0.1:{server.server_port}"]
        server.options += ["-X", f"schema.registry.ssl.ca.location={certificate}"]
        server.options += ["-X", f"schema.registry.basic.auth.user.info={LOGIN}"]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
