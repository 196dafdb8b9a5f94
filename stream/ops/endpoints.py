"""The worker's three HTTP pages."""

from contextlib import AbstractContextManager

from fraudcore.web import Reply, Route, serve
from stream.ops import DEFAULT_HTTP
from stream.ops.health import Health
from stream.ops.metrics import Metrics


def serve_endpoints(
    health: Health, metrics: Metrics, address: str | None
) -> AbstractContextManager[str]:
    """Yields the server's URL."""
    routes = [
        Route("/healthz", lambda _: _verdict(health.why_dead())),
        Route("/readyz", lambda _: _verdict(health.why_unready())),
        Route("/metrics", lambda _: metrics.page()),
    ]
    return serve(routes, address, DEFAULT_HTTP)


def _verdict(trouble: str | None) -> Reply:
    if trouble:
        return Reply(f"{trouble}\n".encode(), status=503)
    return Reply(b"ok\n")
