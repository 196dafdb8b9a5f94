"""Builds message descriptors from a registry's Protobuf schemas, as text or serialised."""

import base64
import pkgutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from stream.decode.registry.client import RegisteredSchema

_MAIN_FILE = "fraudstream-record.proto"
_COMPILE_TIMEOUT_S = 20
# A schema may import these without a reference, since every registry has them built in.
_BUILT_IN_PACKAGES = (
    "google.protobuf",
    "google.type",
    "confluent_kafka.schema_registry.confluent",
    "confluent_kafka.schema_registry.confluent.type",
)


def load_file(schema: RegisteredSchema) -> FileDescriptor:
    """Each schema gets a pool of its own, since its versions use the same names."""
    files = _built_in_files()
    for name, text in (*schema.references.items(), (_MAIN_FILE, schema.text)):
        if name not in files:
            files[name] = _deserialise(text) or _compile(text, list(files.values()))
            files[name].name = name
    pool = descriptor_pool.DescriptorPool()
    _add(pool, files, _MAIN_FILE)
    main: FileDescriptor = pool.FindFileByName(_MAIN_FILE)
    return main


def _built_in_files() -> dict[str, FileDescriptorProto]:
    files = {}
    for package in _BUILT_IN_PACKAGES:
        for module in pkgutil.iter_modules(import_module(package).__path__):
            if module.name.endswith("_pb2"):
                descriptor = import_module(f"{package}.{module.name}").DESCRIPTOR
                files[descriptor.name] = FileDescriptorProto.FromString(descriptor.serialized_pb)
    return files


def _add(
    pool: descriptor_pool.DescriptorPool, files: dict[str, FileDescriptorProto], name: str
) -> None:
    """Adds only what is imported, so that a schema may have its own copy of a built-in type."""
    for dependency in files[name].dependency:
        _add(pool, files, dependency)
    pool.AddSerializedFile(files[name].SerializeToString())


def _deserialise(text: str) -> FileDescriptorProto | None:
    try:
        return FileDescriptorProto.FromString(base64.b64decode(text, validate=True))
    except ValueError:
        return None


def _compile(text: str, known: list[FileDescriptorProto]) -> FileDescriptorProto:
    """The names in a schema never become paths: protoc gets what it imports as descriptors."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "known").write_bytes(FileDescriptorSet(file=known).SerializeToString())
        Path(folder, _MAIN_FILE).write_text(text, encoding="utf-8")
        command = [sys.executable, "-Pm", "grpc_tools.protoc", "--proto_path=.", _MAIN_FILE]
        command += ["--descriptor_set_in=known", "--descriptor_set_out=compiled"]
        run = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=_COMPILE_TIMEOUT_S
        )
        if run.returncode:
            raise ValueError(run.stderr)
        return FileDescriptorSet.FromString(Path(folder, "compiled").read_bytes()).file[0]
