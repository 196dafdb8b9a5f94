"""Kafka's clients: their settings, administration, reading and sending."""
