"""The options of `alerts` that post to a webhook."""

from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Literal

from typer import Option

from fraudcore.errors import SetupError
from fraudstream.cli.options import option_group, positive

_option = partial(Option, rich_help_panel="Webhook")


@dataclass(frozen=True)
class WebhookOptions:
    url: str = field(repr=False)
    secret: str | None = field(repr=False)
    is_slack: bool
    timeout_s: float
    allow_http: bool
    resend: bool


def _webhook(
    webhook: Annotated[
        str | None, _option(metavar="URL", help="Post each alert here. It needs --group.")
    ] = None,
    webhook_secret: Annotated[
        str | None, _option(metavar="FILE", help="It holds the whsec_ secret, or is that secret.")
    ] = None,
    webhook_format: Annotated[
        Literal["json", "slack"], _option(help="The alert itself, or a message for Slack.")
    ] = "json",
    webhook_timeout: Annotated[
        float, _option(help="Seconds to wait for an answer.", callback=positive)
    ] = 15,
    webhook_allow_http: Annotated[
        bool, _option("--webhook-allow-http", help="Post to another host without TLS.")
    ] = False,
    resend: Annotated[
        bool, _option("--resend", help="Post the alerts that the webhook refused, and exit.")
    ] = False,
) -> WebhookOptions | None:
    is_slack = webhook_format == "slack"
    if webhook is None:
        if resend or is_slack or webhook_secret:
            raise SetupError("The webhook's other options need --webhook.")
        return None
    if not (webhook_secret or is_slack):
        raise SetupError(
            "--webhook, or FRAUDSTREAM_WEBHOOK, needs --webhook-secret to sign its posts."
        )
    return WebhookOptions(
        webhook, webhook_secret, is_slack, webhook_timeout, webhook_allow_http, resend
    )


with_webhook = option_group("hook", _webhook)
