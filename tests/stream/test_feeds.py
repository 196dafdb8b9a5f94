"""Teams' own feeds, from plain producers, on real Kafka and a real Schema Registry."""

import json
import secrets
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from confluent_kafka.schema_registry import Schema as RegistrySchema
from confluent_kafka.schema_registry import SchemaReference, SchemaRegistryClient

from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.schema import Schema
from stream import reported
from stream.decode.decoders import Decoders
from tests.support.files import Scored
from tests.support.gateway import LOGIN, guid_of, running_gateway
from tests.support.needs import program
from tests.support.processes import run, wait_for
from tests.support.records import Record, decode, fraud
from tests.support.registry import (
    avro_writer,
    compile_proto,
    flat_avro_schema,
    flat_proto_class,
    protobuf_writer,
    running_registry,
)
from tests.support.site import ask, scrape

BOOKED = datetime(2024, 3, 1, 10, tzinfo=UTC)
FRAUD = json.loads(fraud())


@pytest.fixture(scope="module")
def registry(java):
    program("mvn")
    with running_registry() as url:
        yield url


@pytest.fixture
def subject():
    return secrets.token_hex(4)


def decode_with(registry, values, schema, carry=(), **feed):
    decoder = Decoders(FeedFile.model_validate(feed), {"url": registry}, carry).make(schema)
    return decoder.decode([Record(value) for value in values])


def test_sparkov_gives_the_alerts_of_score_in_every_form(site, real_data, registry, tmp_path):
    file, model = real_data / "sparkov-sample.csv", ["--model", tmp_path / "model"]
    roles = ["--label", "is_fraud", "--time", "trans_date_trans_time", "--amount", "amt"]
    run("train", file, *roles, "--set", "n_estimators=20", "--out", model[1])
    offline = Scored.of(file, *model)
    table = pd.read_csv(file, index_col=0).drop(columns="is_fraud")
    rows = table.to_dict("records")

    def nested(row):
        merchant = {"lat": row.pop("merch_lat"), "long": row.pop("merch_long")}
        return {"sum": {"cents": round(100 * row.pop("amt"))}, "merch": merchant} | row

    example = rows[0] | {"id": ""}
    writers = {
        "nested": lambda row: json.dumps(nested(row)),
        "debezium": lambda row: json.dumps({"before": None, "after": row, "op": "c"}),
        "avro": avro_writer(registry, site.prefix + "avro", flat_avro_schema(example)),
        "protobuf": protobuf_writer(registry, site.prefix + "proto", flat_proto_class(example)),
    }
    (tmp_path / "feed.toml").write_text(
        f'topic = "{site.prefix}nested"\n[fields]\nmerch_lat = "merch.lat"\n'
        'merch_long = "merch.long"\namt = { path = "sum.cents", scale = 0.01 }'
    )
    site.create("nested")
    site.worker(*model, "--feed", tmp_path / "feed.toml", "--group", site.prefix + "nested")
    site.worker(*model, "--schema-registry", registry)
    for form, write in writers.items():
        values = [write(row | {"id": f"{form}-{number}"}) for number, row in enumerate(rows)]
        site.produce(values, "nested" if form == "nested" else "transactions")

    expected = {
        f"{form}-{row}": score for form in writers for row, score in enumerate(offline.scores)
    }
    wait_for(lambda: sum(site.ends("scores").values()) >= len(expected))
    assert {one["transaction_id"]: one["score"] for one in site.values("scores")} == expected
    alerts = {f"{form}-{row}" for form in writers for row in offline.alerts}
    wait_for(lambda: sum(site.ends("alerts").values()) >= len(alerts) > 0)
    assert {alert["transaction_id"] for alert in site.values("alerts")} == alerts


def test_records_from_connects_own_converter(java):
    amounts = ["4.97", "-0.01", "12345678.90"]
    program = Path(__file__).with_name("ConnectRecords.java")
    records = run(program, *amounts, command=java).stdout.encode().splitlines()
    schema = Schema(("amt", "fee"), time="booked", optional=("fee",))
    batch = decode(records + sorted(records), schema, carry=["day"])
    assert sorted(batch.features[:, 0]) == sorted(4 * [float(amount) for amount in amounts])
    assert np.isnan(batch.features[:, 1]).all()
    assert (batch.ids[0], reported.times(batch)[0]) == ("7", 1000 * BOOKED.timestamp())
    assert reported.carried(batch, "day")[0] == "2024-03-01"


def test_avro_with_logical_types_references_and_a_changed_schema(registry, subject):
    card = {"type": "record", "name": "Card", "fields": [{"name": "age", "type": ["null", "int"]}]}
    client = SchemaRegistryClient({"url": registry})
    client.register_schema(f"{subject}-card", RegistrySchema(json.dumps(card), "AVRO"))
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    scaled_fields = [{"name": "scale", "type": "int"}, {"name": "value", "type": "bytes"}]
    types = {
        "id": {"type": "string", "logicalType": "uuid"},
        "Time": {"type": "long", "logicalType": "timestamp-micros"},
        "day": {"type": "int", "logicalType": "date"},
        "amt": decimal,
        "fee": [
            "null",
            {
                "type": "record",
                "name": "io.debezium.data.VariableScaleDecimal",
                "fields": scaled_fields,
            },
        ],
        "card": ["null", card],
    }

    def writer(types):
        fields = [{"name": name, "type": type_} for name, type_ in types.items()]
        return avro_writer(
            registry, secrets.token_hex(4), {"type": "record", "name": "P", "fields": fields}
        )

    row = {"id": str(guid_of(1)), "Time": BOOKED, "day": date(2024, 3, 1), "amt": Decimal("4.97")}
    row |= {"fee": {"scale": 1, "value": b"\xfb"}, "card": {"age": 3}}
    first = writer(types)(row)
    changed = writer({"note": "string"} | types | {"amt": "double"})
    values = [first, changed(row | {"note": "", "amt": 4.97, "card": None}), first, first[:-2]]
    values += [first + b"\0", b"\0\x7f\0\0\0" + first[5:]]
    values += [b"\0\xff\xff\xff\xff", b"\0\0\0\0\0", b"\1 some junk that is no GUID"]
    schema = Schema(("amt", "fee", "card.age"), optional=("card.age",))
    batch = decode_with(registry, values, schema, carry=["day"])
    np.testing.assert_equal(batch.features, [[4.97, -0.5, age] for age in (3, np.nan, 3)])
    assert (batch.ids[0], reported.times(batch)[0]) == (row["id"], str(BOOKED))
    assert reported.carried(batch, "day")[0] == "2024-03-01"
    reasons = [error.reason for _, error in batch.refused]
    assert reasons == ["bad_encoding"] * 2 + ["unknown_schema"] * 4

    referring = {"type": "record", "name": "R", "fields": [{"name": "card", "type": "Card"}]}
    write = avro_writer(
        registry, subject, referring, [SchemaReference("Card", f"{subject}-card", 1)]
    )
    batch = decode_with(registry, [write({"card": {"age": 3}})], Schema(("card.age",)))
    assert batch.features.tolist() == [[3]]


CARD_PROTO = 'syntax = "proto3"; message Card { optional int32 age = 1; }'
PAYMENT_PROTO = """syntax = "proto3";
import "card.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
message Other { int32 n = 1; }
message Events {
  message Payment {
    enum Channel { SHOP = 0; WEB = 1; }
    int64 id = 1;
    google.protobuf.Timestamp time = 2;
    double amt = 3;
    google.protobuf.DoubleValue fee = 4;
    Card card = 5;
    Channel channel = 6;
    repeated double pca = 7;
    map<string, double> scores = 8;
  }
}"""


@pytest.mark.parametrize("registered_as", ["serialised", "text"])
def test_protobuf_with_presence_enums_imports_and_well_known_types(
    registry, subject, registered_as
):
    payment = compile_proto(PAYMENT_PROTO, "Events.Payment", {"card.proto": CARD_PROTO})
    write = protobuf_writer(registry, subject, payment)
    lists = {"pca": [7, 8], "scores": {"device": 0.5}}
    full = {"id": 7, "time": BOOKED, "amt": 4.97, "fee": {"value": 0}, "card": {"age": 0}}
    values = [write(lists | full | {"channel": "WEB"}), write(lists | {"card": {}}), write(lists)]
    if registered_as == "text":  # Java's serialiser registers it so.
        client = SchemaRegistryClient({"url": registry})
        client.register_schema(f"{subject}-card", RegistrySchema(CARD_PROTO, "PROTOBUF"))
        references = [SchemaReference("card.proto", f"{subject}-card", 1)]
        id_ = client.register_schema(
            f"{subject}-text", RegistrySchema(PAYMENT_PROTO, "PROTOBUF", references)
        )
        values = [b"\0" + id_.to_bytes(4) + value[5:] for value in values]
    schema = Schema(
        ("amt", "fee", "card.age", "channel", "pca.1", "scores.device"),
        categories={"channel": ("shop", "web")},
        optional=("fee", "card.age"),
    )
    batch = decode_with(registry, [*values, values[0][:-3]], schema)
    unset = [0, np.nan, np.nan, 0, 8, 0.5]
    np.testing.assert_equal(batch.features, [[4.97, 0, 0, 1, 8, 0.5], unset, unset])
    assert (batch.ids[0], reported.times(batch)[0]) == ("7", str(BOOKED))
    assert [error.reason for _, error in batch.refused] == ["bad_encoding"]


def test_a_secured_registry_that_is_down_is_waited_out(site, registry, tmp_path, guarantee):
    gateway = site.enter_context(running_gateway(registry, tmp_path))
    avro = avro_writer(registry, site.prefix + "avro", flat_avro_schema(FRAUD))
    protobuf = protobuf_writer(registry, site.prefix + "proto", flat_proto_class(FRAUD))

    def by_guid(value):
        return b"\1" + guid_of(int.from_bytes(value[1:5])).bytes + value[5:]

    assert "Schema Registry answers" in site.run("check", *gateway.options).stdout
    wrong = site.refusal("check", *gateway.options, "-X", "basic.auth.user.info=a:b", status=1)
    assert "HTTP 401" in wrong
    assert "CERTIFICATE" in site.refusal("check", *gateway.options[:2], status=1)

    in_the_url = gateway.options[1].replace("//", f"//{LOGIN}@")
    checked = site.run("check", "--schema-registry", in_the_url, *gateway.options[2:4])
    assert LOGIN.partition(":")[2] not in checked.stdout + checked.stderr

    worker = site.worker(*gateway.options, "--guarantee", guarantee, "--stall-timeout", 4)
    site.produce([avro(FRAUD | {"id": "before"})])
    site.wait_until_committed()
    gateway.fault = "hang up"
    site.produce([fraud(id="json"), protobuf(FRAUD | {"id": "by id"})], key="k")
    site.produce([by_guid(avro(FRAUD | {"id": "by guid"}))], key="k")
    value = by_guid(protobuf(FRAUD | {"id": "in a header"}))
    site.produce([value[18:]], headers={"__value_schema_id": value[:18]}, key="k")
    worker.until("Cannot use Schema Registry")
    for status in (404, 503, 401, 500, 429, 502):  # Together these outlast the stall timeout.
        gateway.fault = status
        worker.until(f"HTTP {status}")
    assert ask(worker, "/healthz")[0] == 200
    assert "Schema Registry" in ask(worker, "/readyz")[1]

    gateway.fault = None
    site.wait_until_committed()
    wait_for(site.no_transaction_is_open)
    assert site.result_ids() == ["before", "by guid", "by id", "in a header", "json"]
    assert site.values("dead-letters") == []
    assert ask(worker, "/readyz")[0] == 200
    assert LOGIN.partition(":")[2] not in worker.stderr
    assert worker.stop() == 0


def test_check_prints_the_feed_file_and_the_teams_topic_is_never_written_to(site, tmp_path):
    feed = tmp_path / "feed.toml"
    feed.write_text(f'topic = "{site.prefix}payments"')
    assert "does not exist" in site.refusal("worker", "--feed", feed)
    site.create("payments")
    site.produce(
        [json.dumps({"event": {"payment": FRAUD, "card": {"pan": 4111111111111111}}})], "payments"
    )
    worker = site.worker("--feed", feed)
    worker.until('V1 = "event.payment.V1"')
    wait_for(lambda: sum(site.ends("dead-letters").values()))
    assert worker.stop() == 0

    printed = site.run("check", "--feed", feed, status=2).stdout
    feed.write_text(printed.partition("a --feed file:")[2])
    assert "records fit the model" in site.run("check", "--feed", feed).stdout
    assert "--resubmitted" in site.run("dead-letters", "--resubmit").stderr
    site.worker("--feed", feed, "--resubmitted", "--carry", "event.card.pan")
    [alert] = wait_for(lambda: site.values("alerts"))
    assert (alert["transaction_id"], alert["transaction_time"]) == ("t-1", 5)
    assert alert["carried"] == {"event.card.pan": "************1111"}
    assert site.ends("payments") == {0: 1}


def test_check_names_what_a_worker_would_score_without_complaint(site, table, tmp_path):
    (tmp_path / "feed.toml").write_text('[fields]\nid = "txRef"')
    rows = table.assign(Amount=100 * table.Amount + 300, txnRef=1)[:100].to_dict("records")
    events = [{"op": "c", "after": row} for row in [{"V1": 1}, *rows]] + [
        {"op": "d", "after": None}
    ]
    site.create("transactions")
    site.produce([*map(json.dumps, events), None])
    said = site.run("check", "--feed", tmp_path / "feed.toml").stdout
    assert "!!  1 of the 101 latest records do not fit" in said
    assert "!!  Alerts will lack id: the latest transactions have no txRef." in said
    assert "!!  Most values of Amount lie far" in said


def test_unseen_categories_show_in_the_log_and_the_metrics(site, tmp_path):
    rows = {"shop": ["bus", "jewels"] * 50, "Class": [0, 1] * 50}
    pd.DataFrame(rows).to_csv(tmp_path / "past.csv", index=False)
    options = ["--features", "shop", "--model", "tree"]
    run("train", tmp_path / "past.csv", *options, "--out", tmp_path / "m")
    worker = site.worker("--model", tmp_path / "m")
    site.produce([json.dumps({"shop": "BUS-1"})] * 30)
    site.wait_until_committed()
    worker.until("shop is a category that the model has not seen in 100%")
    metrics = scrape(worker)
    assert metrics["feature_gaps_total", "shop", "unseen"] == 30
    assert metrics["feature_gaps_high", "shop", "unseen"] == 1


def test_a_replay_at_a_rate_needs_no_time(site, table, tmp_path):
    table[:3].drop(columns="Time").to_csv(tmp_path / "new.csv", index=False)
    assert "no column Time" in site.refusal("replay", tmp_path / "new.csv")
    site.run("replay", tmp_path / "new.csv", "--rate", "max")
    assert [sent["Time"] for sent in site.values("transactions")] == [None] * 3
