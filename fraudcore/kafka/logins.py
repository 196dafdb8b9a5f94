"""The logins that our Kafka client cannot do. Its own errors for them point somewhere else."""

from collections.abc import Mapping

from fraudcore.errors import SetupError

_INSTEAD = "Use SCRAM, PLAIN, OAUTHBEARER with sasl.oauthbearer.method=oidc, or mutual TLS."


def refuse_unsupported_login(properties: Mapping[str, str]) -> None:
    def setting(name: str) -> str:
        return properties.get(name, "").lower()

    mechanism = setting("sasl.mechanism") or setting("sasl.mechanisms")
    uses_sasl = setting("security.protocol").startswith("sasl")
    java_login = setting("sasl.jaas.config") + setting("sasl.client.callback.handler.class")
    has_token_source = (
        setting("sasl.oauthbearer.method") == "oidc"
        or setting("enable.sasl.oauthbearer.unsecure.jwt") == "true"
    )
    if mechanism == "aws_msk_iam" or "software.amazon.msk" in java_login:
        raise SetupError(f"Amazon MSK's IAM login is not supported. {_INSTEAD}")
    if not uses_sasl:
        return
    if mechanism == "oauthbearer" and not has_token_source:
        raise SetupError(
            "OAUTHBEARER with tokens from a callback, as in Amazon MSK's IAM login, is not "
            f"supported. {_INSTEAD}"
        )
    if mechanism in ("gssapi", "kerberos"):
        raise SetupError(f"Kerberos (GSSAPI) is not supported. {_INSTEAD}")
    if not mechanism:
        raise SetupError(
            f"SASL with no sasl.mechanism means Kerberos, which is not supported. {_INSTEAD}"
        )
