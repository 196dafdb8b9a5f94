"""The live page and the review desk.

monitor.py follows Kafka into index/, routes.py answers page/ from it, and desk/ takes verdicts.
"""

DEFAULT_HTTP = "127.0.0.1:8050"
