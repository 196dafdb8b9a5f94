"""Stands before a real broker, and has it turn a producer's first batch away but take its second.

A broker does that when it becomes a partition's leader between the two.
"""

import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress

_PRODUCE = 0


class _Connection(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.broker) as broker:
            threading.Thread(target=self._pass_answers_on, args=[broker], daemon=True).start()
            while request := self._next_request():
                topic = self.server.topic
                is_batch = struct.unpack_from(">h", request, 4)[0] == _PRODUCE and topic in request
                if is_batch and not self.server.has_first_batch.is_set():
                    self.server.has_first_batch.set()
                    # No topic has this name, which is an error that the client tries again after.
                    request = request.replace(topic, topic.upper()) + self._next_request()
                broker.sendall(request)

    def _next_request(self):
        size = self.rfile.read(4)
        return size + self.rfile.read(int.from_bytes(size))

    def _pass_answers_on(self, broker):
        with suppress(OSError):
            while answer := broker.recv(65_536):
                self.request.sendall(answer)


@contextmanager
def misdirecting(port, broker_port, topic):
    """Yields an event, which is set once the first batch is waiting for the next request."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", port), _Connection) as server:
        server.daemon_threads = True
        server.broker, server.topic = ("127.0.0.1", broker_port), topic.encode()
        server.has_first_batch = threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.has_first_batch
        finally:
            server.shutdown()
