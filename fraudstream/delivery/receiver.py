"""Makes one request to a webhook. Its URL may be a secret, so no message here holds any of it."""

import asyncio
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Self
from urllib.parse import urlsplit

import aiohttp

from fraudcore.errors import SetupError
from fraudcore.loopback import is_loopback
from fraudstream.delivery.signing import signed_headers

_LONGEST_RETRY_AFTER_S = 3600.0
# Between requests nothing would notice that a connection has closed, so it is not kept for long.
_KEEP_ALIVE_S = 1.0
_BUSY = (408, 425, 429, 502, 503, 504)
_WRONG_SET_UP = (401, 403, 404, 405, 407)
_GONE = 410


class Outcome(Enum):
    TAKEN = auto()
    REFUSED = auto()
    """The receiver will never take this alert as it is."""
    UNAVAILABLE = auto()
    """It can take no alert just now."""
    FAILED = auto()
    """The fault may lie with this alert, or be the same for all."""
    GONE = auto()
    """It wants no more alerts."""


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    cause: str
    retry_after_s: float = 0.0


class Receiver:
    def __init__(self, url: str, keys: list[bytes], timeout_s: float, *, allow_http: bool) -> None:
        self._url = url.strip()
        self._keys = keys
        self._timeout_s = timeout_s
        self._is_local = _check_url(self._url, allow_http)
        self._loop = asyncio.new_event_loop()

    def __enter__(self) -> Self:
        self._session = self._loop.run_until_complete(self._open())
        return self

    def __exit__(self, *_: object) -> None:
        # A signal may have left a request under way.
        if requests := asyncio.all_tasks(self._loop):
            for request in requests:
                request.cancel()
            self._loop.run_until_complete(asyncio.wait(requests))
        self._loop.run_until_complete(self._session.close())
        self._loop.close()

    def post(self, id_: str, body: bytes) -> Answer:
        headers = {"content-type": "application/json", "user-agent": "fraudstream"}
        headers |= signed_headers(self._keys, id_, time.time(), body)
        # The client's own messages hold the URL, so none of them is passed on.
        try:
            return self._loop.run_until_complete(self._post(body, headers))
        except aiohttp.ClientSSLError:
            return Answer(
                Outcome.UNAVAILABLE, "failed the TLS check of its certificate or protocol"
            )
        except aiohttp.ClientConnectorError as error:
            is_known = error.errno is not None and error.errno > 0
            cause = os.strerror(error.errno or 0) if is_known else "no address was found"
            return Answer(Outcome.UNAVAILABLE, f"cannot be reached ({cause})")
        except TimeoutError:
            return Answer(Outcome.FAILED, f"did not answer within {self._timeout_s:g} s")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return Answer(Outcome.FAILED, f"gave no answer ({type(error).__name__})")

    async def _open(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(keepalive_timeout=_KEEP_ALIVE_S),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=self._timeout_s),
            trust_env=not self._is_local,
        )

    async def _post(self, body: bytes, headers: dict[str, str]) -> Answer:
        request = self._session.post(self._url, data=body, headers=headers, allow_redirects=False)
        async with request as reply:
            retry_after_s = _seconds_until(reply.headers.get("retry-after", ""))
            cause = f"answered {reply.status}"
            if 300 <= reply.status < 400:
                cause += ", a redirect, which is never followed"
            return Answer(_outcome_of(reply.status), cause, retry_after_s)


def _check_url(url: str, allow_http: bool) -> bool:
    """Returns whether it is on this machine."""
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or " " in url or not url.isprintable():
        raise SetupError("--webhook takes a whole URL, which starts with https://")
    is_local = is_loopback(parts.hostname or "")
    if parts.scheme == "http" and not (is_local or allow_http):
        raise SetupError(
            "Over http, alerts would cross the network unencrypted. Use https, or pass "
            "--webhook-allow-http."
        )
    return is_local


def _outcome_of(status: int) -> Outcome:
    if 200 <= status < 300:
        return Outcome.TAKEN
    if status == _GONE:
        return Outcome.GONE
    if status in _BUSY:
        return Outcome.UNAVAILABLE
    if 400 <= status < 500 and status not in _WRONG_SET_UP:
        return Outcome.REFUSED
    return Outcome.FAILED


def _seconds_until(retry_after: str) -> float:
    """The header gives either seconds or a date."""
    wait_s = 0.0
    with suppress(ValueError, OverflowError):
        if retry_after.replace(".", "", 1).isdecimal():
            wait_s = float(retry_after)
        else:
            wait_s = parsedate_to_datetime(retry_after).timestamp() - time.time()
    return min(max(wait_s, 0.0), _LONGEST_RETRY_AFTER_S)
