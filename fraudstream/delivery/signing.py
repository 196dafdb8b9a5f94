"""The headers of Standard Webhooks, by which a receiver knows the sender and drops repeats."""

import base64
import hmac
from pathlib import Path
from urllib.parse import quote

from fraudcore.errors import SetupError

_PREFIX = "whsec_"
_KEY_BYTES = range(24, 65)


def read_keys(secret: str) -> list[bytes]:
    """Takes a file's path, or the secret itself. During a rotation there are several."""
    if not secret.startswith(_PREFIX):
        try:
            secret = Path(secret).read_text(encoding="utf-8-sig")
        except (OSError, ValueError):
            # The name is not repeated, since it may be the secret.
            raise SetupError(
                f"--webhook-secret takes a text file that exists, or a secret that starts {_PREFIX}"
            ) from None
    try:
        words = (word.removeprefix(_PREFIX) for word in secret.split())
        keys = [base64.b64decode(word + "=" * (-len(word) % 4), validate=True) for word in words]
    except ValueError:
        keys = []
    if not (keys and all(len(key) in _KEY_BYTES for key in keys)):
        raise SetupError(
            f"A webhook's secret is {_PREFIX} and then 24 to 64 random bytes in base64. "
            f"This makes one: echo {_PREFIX}$(openssl rand -base64 32)"
        )
    return keys


def signed_headers(keys: list[bytes], id_: str, now_s: float, body: bytes) -> dict[str, str]:
    # A full stop separates the parts that are signed, so an id must hold none.
    message_id = quote(id_, safe="").replace(".", "%2E")
    timestamp = str(int(now_s))
    headers = {"webhook-id": message_id, "webhook-timestamp": timestamp}
    signed = f"{message_id}.{timestamp}.".encode() + body
    digests = (base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in keys)
    if signatures := " ".join(f"v1,{digest}" for digest in digests):
        headers["webhook-signature"] = signatures
    return headers
