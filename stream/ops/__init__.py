"""What an operator relies on: health, metrics, model reloading and shutdown."""
