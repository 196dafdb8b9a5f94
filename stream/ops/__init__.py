"""What an operator relies on: health, metrics, model reloading and shutdown."""

DEFAULT_HTTP = "127.0.0.1:6066"
