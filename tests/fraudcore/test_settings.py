import pytest

from fraudcore.errors import SetupError
from fraudcore.kafka.settings import Kafka, configure


@pytest.mark.parametrize(
    "unsafe",
    [
        "enable.auto.commit=true",
        "acks=0",
        "topic.request.required.acks=1",
        "enable.idempotence=false",
        "isolation.level=read_uncommitted",
        "auto.offset.reset=latest",
        "group.id=other",
    ],
)
def test_a_property_that_breaks_the_guarantee_is_refused_by_name(unsafe):
    with pytest.raises(SetupError, match=unsafe.partition("=")[0]):
        configure(None, None, None, [unsafe])


def test_a_file_from_windows_is_read_and_the_command_line_overrides_it(tmp_path):
    file = tmp_path / "client.properties"
    text = "\ufeff# note\r\nbootstrap.servers = a:1\r\n\r\nacks=ALL\r\nsasl.password=x=y#z\r\nb=1"
    file.write_bytes(text.encode())
    kafka = configure(None, None, file, ["b=2"])
    assert (kafka.broker, kafka.properties) == ("a:1", {"sasl.password": "x=y#z", "b": "2"})
    assert configure("c:3", None, file, []).broker == "c:3"
    assert "x=y" not in repr(kafka)


def test_a_malformed_line_is_not_quoted():
    with pytest.raises(SetupError, match=r"^-X number 1 is not key=value\.$"):
        configure(None, None, None, ["sasl.password: hunter2="])


@pytest.mark.parametrize(
    ("broker", "expected"),
    [
        *((b, True) for b in ("localhost", "127.0.0.2:9092", "[::1]:9092", "SSL://LOCALHOST:1")),
        *((b, False) for b in ("kafka:9092", "localhost:1,kafka:2", "127.0.0.1.example:1")),
    ],
)
def test_loopback(broker, expected):
    assert Kafka(broker).is_loopback is expected


@pytest.mark.parametrize(
    ("login", "words"),
    [
        (["sasl.mechanism=GSSAPI", "sasl.kerberos.service.name=kafka"], "Kerberos"),
        ([], "no sasl.mechanism means Kerberos"),
        (["sasl.mechanism=AWS_MSK_IAM"], "IAM login"),
        (["sasl.mechanisms=OAUTHBEARER"], "IAM login"),
        (["sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;"], "IAM login"),
    ],
)
def test_a_login_that_the_client_cannot_do_is_named(login, words):
    with pytest.raises(SetupError, match=f"{words}.* is not supported"):
        configure(None, None, None, ["security.protocol=SASL_SSL", *login])


def test_a_login_through_an_identity_provider_is_let_through():
    login = ["sasl.mechanism=OAUTHBEARER", "sasl.oauthbearer.method=OIDC"]
    kafka = configure(None, None, None, ["security.protocol=SASL_SSL", *login])
    assert kafka.properties["sasl.mechanism"] == "OAUTHBEARER"


def test_properties_that_are_handed_to_a_worker_keep_those_of_the_registry(tmp_path):
    given = ["schema.registry.url=http://127.0.0.1:1", "basic.auth.user.info=a:b", "client.id=c"]
    (tmp_path / "handed").write_text(configure(None, None, None, given).properties_text)
    kafka = configure(None, None, tmp_path / "handed", [])
    assert kafka.registry == {"url": "http://127.0.0.1:1", "basic.auth.user.info": "a:b"}
    assert kafka.properties == {"client.id": "c"}
