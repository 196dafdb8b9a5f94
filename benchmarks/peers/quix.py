"""Quix Streams, scoring each checkpoint's records at once in a batching sink."""

import pickle
import sys
from operator import itemgetter
from pathlib import Path

import numpy as np
import orjson
from quixstreams import Application
from quixstreams.sinks import BatchingSink

broker, prefix, group, folder = sys.argv[1:]
pipeline, features, threshold = pickle.loads(Path(folder, "forest.pickle").read_bytes())
pick_features = itemgetter(*features)

app = Application(
    broker_address=broker,
    consumer_group=group,
    auto_offset_reset="earliest",
    auto_create_topics=False,
    commit_every=20_000,
    commit_interval=1,
    consumer_extra_config={"fetch.queue.backoff.ms": 5},
    loglevel="WARNING",
)
producer = app.get_producer()


class Scorer(BatchingSink):
    def write(self, batch):
        records = [item.value for item in batch]
        x = np.array(list(map(pick_features, records)))
        scores = pipeline.predict_proba(x)[:, 1]
        for row in np.flatnonzero(scores >= threshold):
            alert = {"transaction_id": records[row]["id"], "score": float(scores[row])}
            producer.produce(prefix + "alerts", orjson.dumps(alert), records[row]["id"])

    def flush(self):
        super().flush()
        producer.flush()


app.dataframe(app.topic(prefix + "transactions", value_deserializer="json")).sink(Scorer())
app.run()
