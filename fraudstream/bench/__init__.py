"""Running the load test, and reporting it."""
