"""The types that a registry has built in, which a schema imports with no reference."""

from decimal import Decimal

from google.protobuf import message_factory

from stream.decode.registry.client import RegisteredSchema
from stream.decode.registry.proto_files import load_file
from stream.decode.registry.protobuf import protobuf_reader

TEXT = """syntax = "proto3";
import "confluent/type/decimal.proto";
import "google/protobuf/struct.proto";
import "google/type/date.proto";
import "google/type/decimal.proto";
import "google/type/money.proto";
message Payment {
  confluent.type.Decimal fee = 1;
  google.protobuf.Struct extra = 2;
  google.type.Date day = 3;
  google.type.Decimal rate = 4;
  google.type.Money sum = 5;
  oneof payer { string card = 6; string account = 7; }
}"""


def test_each_is_read_as_the_value_that_it_holds():
    schema = RegisteredSchema("PROTOBUF", TEXT, {})
    payment = message_factory.GetMessageClass(load_file(schema).message_types_by_name["Payment"])
    message = payment(
        fee={"value": b"\xfb", "scale": 1},
        day={"year": 2024, "month": 3, "day": 1},
        rate={"value": "1.25"},
        sum={"units": -4, "nanos": -970_000_000},
        card="c-1",
    )
    message.extra.update({"age": 3})
    assert protobuf_reader(schema)(b"\0" + message.SerializeToString()) == {
        "fee": Decimal("-0.5"),
        "extra": {"age": 3},
        "day": "2024-03-01",
        "rate": "1.25",
        "sum": Decimal("-4.97"),
        "card": "c-1",
        "account": None,
    }
