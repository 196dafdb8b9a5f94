"""The load test's instruments: a timed drain, and latency at a fixed rate."""
