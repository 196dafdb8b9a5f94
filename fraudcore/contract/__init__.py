"""What a transaction and each message mean."""
