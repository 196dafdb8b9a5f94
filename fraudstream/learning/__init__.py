"""Takes chargebacks onto Kafka, and transactions and labels off it, for the next model."""
