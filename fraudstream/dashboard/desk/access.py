"""Tells who has sent a request. No cookie counts, since a browser sends those for any site."""

import hmac
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from http import HTTPStatus

from fraudcore.web import Request
from fraudstream.dashboard.desk import RefusedError

TOKEN_HEADER = "X-Fraudstream-Token"
_LONGEST_NAME = 200


class Links:
    """Each analyst has a token, which is in a link that the command prints."""

    def __init__(self, names: Iterable[str]) -> None:
        self._tokens = {name: secrets.token_urlsafe(24) for name in names}

    def links(self, url: str) -> dict[str, str]:
        """A browser sends what follows the # to no server, so it reaches no log."""
        return {name: f"{url}/#view=desk&token={token}" for name, token in self._tokens.items()}

    def admit(self, request: Request) -> None:
        """Anyone on this machine may read."""

    def person(self, request: Request) -> str:
        for name, token in self._tokens.items():
            if _holds(request, token):
                return name
        raise RefusedError(
            HTTPStatus.FORBIDDEN, "To review, open the link that the command has printed."
        )


@dataclass(frozen=True)
class Proxy:
    """It names the user in one header, and proves in another that the request came through it."""

    user_header: str
    secret: str = field(repr=False)

    def links(self, url: str) -> dict[str, str]:
        return {}

    def admit(self, request: Request) -> None:
        if not _holds(request, self.secret):
            raise RefusedError(HTTPStatus.FORBIDDEN, "This page is served only through its proxy.")

    def person(self, request: Request) -> str:
        self.admit(request)
        # With two names, the proxy has added its own to one that the visitor sent.
        match request.header_values(self.user_header):
            case [name] if is_a_name(name):
                return name
        raise RefusedError(
            HTTPStatus.FORBIDDEN, f"The proxy has to name one user, in {self.user_header}."
        )


Access = Links | Proxy


def is_a_name(text: str) -> bool:
    return 0 < len(text.strip()) <= _LONGEST_NAME and text.isprintable()


def refuse_other_sites(request: Request) -> None:
    """A proxy adds its headers to whatever a signed-in browser sends, from any site.

    Another site can send JSON only if this server consents beforehand, which it never does.
    """
    is_json = request.header_values("Content-Type") == ["application/json"]
    is_own = request.header_values("Sec-Fetch-Site") in ([], ["same-origin"])
    if not (is_json and is_own):
        raise RefusedError(HTTPStatus.FORBIDDEN, "Only the dashboard's own page may send this.")


def _holds(request: Request, secret: str) -> bool:
    given = "".join(request.header_values(TOKEN_HEADER))
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
