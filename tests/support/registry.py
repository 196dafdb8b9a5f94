"""A real Schema Registry, Apicurio, and Confluent's own serialisers to write through it."""

import json
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from fraudstream.folders import cache_folder
from fraudstream.local_kafka.node import free_port
from tests.support.processes import Running, wait_for

VERSION = "2.3.1.Final"
COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"


def fetch_jar():
    folder = cache_folder() / f"apicurio-{VERSION}"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            artifact = f"-Dartifact=io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"
            command = ["mvn", "-q", "-B", COPY, artifact, f"-DoutputDirectory={scratch}"]
            subprocess.run(command, cwd=scratch, check=True, capture_output=True)
            with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
                archive.extractall(Path(scratch, "app"), filter="data")
            with suppress(OSError):  # Another process may have been quicker.
                Path(scratch, "app").rename(folder)
    return next(folder.glob("*runner.jar"))


@contextmanager
def running_registry():
    """Yields the address of its Confluent API."""
    port = free_port()
    settings = {"http.host": "127.0.0.1", "http.port": port, "oidc.enabled": "false"}
    options = [f"-Dquarkus.{name}={value}" for name, value in settings.items()]
    url = f"http://127.0.0.1:{port}/apis/ccompat/v6"

    def answers():
        with suppress(OSError), urllib.request.urlopen(url + "/subjects", timeout=5):
            return True

    with Running(*options, "-jar", fetch_jar(), command=["java"]) as registry:
        wait_for(answers, 180, lambda: registry.stdout[-2000:])
        yield url


def avro_writer(url, topic, schema, references=(), **settings):
    """Returns a function from an object to a record's value. It adds any header to `headers`."""
    client = SchemaRegistryClient({"url": url})
    serialise = AvroSerializer(
        client, Schema(json.dumps(schema), "AVRO", list(references)), conf=settings
    )
    return lambda row, headers=None: serialise(row, _context(topic, headers))


def protobuf_writer(url, topic, message_class, **settings):
    client = SchemaRegistryClient({"url": url})
    serialise = ProtobufSerializer(message_class, client, settings)
    return lambda row, headers=None: serialise(message_class(**row), _context(topic, headers))


def _context(topic, headers):
    return SerializationContext(topic, MessageField.VALUE, headers)


def compile_proto(text, name, imported=None):
    """Returns the class of one message. `imported` has the text of other files, by their names."""
    with tempfile.TemporaryDirectory() as folder:
        for file_name, content in {"main.proto": text, **(imported or {})}.items():
            Path(folder, file_name).write_text(content)
        command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports"]
        subprocess.run([*command, "--descriptor_set_out=set", "main.proto"], cwd=folder, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "set").read_bytes())
    pool = descriptor_pool.DescriptorPool()
    for file in files.file:
        pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def flat_avro_schema(row):
    types = {str: "string", int: "long", float: "double"}
    fields = [{"name": name, "type": types[type(value)]} for name, value in row.items()]
    return {"type": "record", "name": "Transaction", "fields": fields}


def flat_proto_class(row):
    types = {str: "string", int: "int64", float: "double"}
    fields = [f"{types[type(row[name])]} {name} = {tag};" for tag, name in enumerate(row, 1)]
    text = f'syntax = "proto3"; message Transaction {{ {" ".join(fields)} }}'
    return compile_proto(text, "Transaction")
