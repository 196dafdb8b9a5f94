"""A hand-written loop: confluent-kafka, orjson and ONNX Runtime. It checks no record."""

import gc
import json
import time
from itertools import chain
from operator import itemgetter
from pathlib import Path

import clients
import numpy as np
import onnxruntime
import orjson

forest = json.loads(Path(clients.folder, "forest.json").read_text())
pick_features = itemgetter(*forest["features"])
center = np.array(forest["center"])
scale = np.array(forest["scale"])
options = onnxruntime.SessionOptions()
# fraudstream also scores on one thread. More threads would spin on the broker's core.
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(Path(clients.folder, "forest.onnx"), options)
consumer = clients.consumer({"enable.auto.commit": False})
producer = clients.producer()
commit_at = 0
uncommitted = False
gc.freeze()

while True:
    records = [orjson.loads(message.value()) for message in consumer.consume(1000, 0.01)]
    if records:
        values = chain.from_iterable(map(pick_features, records))
        x = np.fromiter(values, float).reshape(len(records), -1)
        inputs = {"x": ((x - center) / scale).astype(np.float32)}
        scores = session.run(["probabilities"], inputs)[0][:, 1]
        for row in np.flatnonzero(scores >= forest["threshold"]):
            alert = {"transaction_id": records[row]["id"], "score": float(scores[row])}
            producer.produce(clients.prefix + "alerts", orjson.dumps(alert), records[row]["id"])
        uncommitted = True
    if uncommitted and time.monotonic() > commit_at:
        producer.flush()
        consumer.commit(asynchronous=True)
        commit_at = time.monotonic() + 1
        uncommitted = False
