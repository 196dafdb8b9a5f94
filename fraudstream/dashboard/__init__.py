"""The live page. monitor.py reads Kafka, cases.py keeps score, and server.py serves both."""

DEFAULT_HTTP = "127.0.0.1:8050"
