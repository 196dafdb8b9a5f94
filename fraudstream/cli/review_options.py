"""The options that say where the dashboard is served, and who may give verdicts."""

import getpass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fraudcore.errors import SetupError
from fraudcore.loopback import is_loopback
from fraudstream.cli.options import option_group
from fraudstream.dashboard import DEFAULT_HTTP
from fraudstream.folders import cache_folder

if TYPE_CHECKING:
    from fraudstream.dashboard.desk.access import Links, Proxy
    from fraudstream.dashboard.server import Serving

_SHORTEST_SECRET = 16

HttpOption = Annotated[str | None, Option(help="The page's HOST:PORT.", show_default=DEFAULT_HTTP)]
_option = partial(Option, rich_help_panel="Review")


def _serving(
    http: HttpOption = None,
    host_name: Annotated[
        list[str] | None, Option(help="A domain name that browsers may reach it by.")
    ] = None,
    index: Annotated[
        Path | None, Option(help="A folder for its index.", show_default="the user's cache")
    ] = None,
    review: Annotated[bool, _option("--review", help="Let named people give verdicts.")] = False,
    analyst: Annotated[
        list[str] | None,
        _option(help="Print a link for this name. Repeatable.", show_default="your login"),
    ] = None,
    proxy_secret: Annotated[
        Path | None, _option(help="A file with the secret that your proxy sends.")
    ] = None,
    user_header: Annotated[
        str, _option(help="The header in which that proxy names the user.")
    ] = "X-Forwarded-User",
) -> "Serving":
    from fraudstream.dashboard.server import Serving

    if analyst and (proxy_secret or not review):
        raise SetupError("--analyst goes with --review, and a proxy names its users by itself.")
    access: Links | Proxy | None = None
    if proxy_secret:
        access = _proxy(proxy_secret, user_header)
    elif review and (host_name or not is_loopback(http or DEFAULT_HTTP)):
        raise SetupError(
            "A shared desk needs a proxy that signs people in: give --proxy-secret, or keep "
            "--http on loopback with no --host-name."
        )
    elif review:
        access = links_for(analyst)
    host_names = tuple(name.lower() for name in host_name or ())
    return Serving(index or cache_folder() / "dashboard", http, host_names, access, review)


def links_for(names: list[str] | None) -> "Links":
    from fraudstream.dashboard.desk.access import Links, is_a_name

    try:
        names = names or [getpass.getuser()]
    except (KeyError, OSError):
        raise SetupError("This user has no login name: give one with --analyst.") from None
    if not all(map(is_a_name, names)):
        raise SetupError("--analyst takes a name of up to 200 printable characters.")
    return Links(names)


def _proxy(path: Path, user_header: str) -> "Proxy":
    from fraudstream.dashboard.desk.access import Proxy

    secret = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if len(secret) < _SHORTEST_SECRET or not (secret.isascii() and secret.isprintable()):
        raise SetupError(
            f"The --proxy-secret file needs one line of at least {_SHORTEST_SECRET} random ASCII "
            "characters. `openssl rand -hex 32` makes one."
        )
    return Proxy(user_header, secret)


with_serving = option_group("serving", _serving)
