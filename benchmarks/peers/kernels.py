"""Times the three forest kernels on one thread, from scaled float32 rows to scores."""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
import tl2cgen

from models.bundle import load

folder = Path(sys.argv[1])
rounds = int(sys.argv[2])
rows = np.load(folder / "rows.npy")
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(folder / "forest.onnx", options)
predictor = tl2cgen.Predictor(folder / "forest.so", nthread=1)
kernels = {
    "fraudstream": load("shipped:forest").engine.score,
    "ONNX Runtime": lambda x: session.run(["probabilities"], {"x": x})[0][:, 1],
    "TL2cgen": lambda x: predictor.predict(tl2cgen.DMatrix(x))[:, 0, 1],
}
for kernel in kernels.values():
    np.testing.assert_allclose(kernel(rows), kernels["fraudstream"](rows), atol=1e-5)

microseconds = {}
for size in (1, 64, 2000):
    starts = range(0, len(rows) - size, size)[:10_000]
    batches = [rows[start : start + size] for start in starts]
    timings = {name: [] for name in kernels}
    for _ in range(rounds):
        for name, kernel in kernels.items():
            started = time.perf_counter()
            for batch in batches:
                kernel(batch)
            elapsed_us = 1e6 * (time.perf_counter() - started)
            timings[name].append(elapsed_us / (len(batches) * size))
    microseconds[size] = {name: statistics.median(times) for name, times in timings.items()}
print(json.dumps(microseconds))
