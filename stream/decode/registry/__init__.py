"""Avro and Protobuf, by the schemas in a Schema Registry. This needs the `registry` extra."""
