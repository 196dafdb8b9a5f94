"""A SQLite index of alerts and labels. Kafka is the record, so it can be deleted at any time."""
