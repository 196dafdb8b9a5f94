"""Reruns each write-up's recipe, and ours on the same splits. `make published` runs it.

Each line of RUNS is one `fraudstream train` command. Finished bundles are not trained again.
"""

import re
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np

from fraudcore.files.file import DataFile
from fraudcore.files.rows import read_all
from model_training.recipe import Split
from models.bundle import load

A = "--split random --test-size 0.3 --seed 17"
STOCK_FOREST = "forest --set criterion=gini --set min_samples_leaf=1 --set max_samples=null"
B = "--features Time,V*,Amount --scaler robust --scale Time,Amount --threshold 0.5 --split random"
C = "--split stratified --threshold 0.5"
D = "--features Time,V*,Amount --scaler minmax --sampler smote --threshold 0.5 --split stratified"
FIVE_SEEDS = (5, 27, 1, 2, 3)

RUNS = {
    "time: ensemble": "ensemble",
    "A: ensemble": f"ensemble {A}",
    "A: dnn": f"dnn {A}",
    "A: its network": f"dnn-ibm {A} --threshold 0.5",
    **{f"random {seed}: ensemble": f"ensemble --split random --seed {seed}" for seed in FIVE_SEEDS},
    **{
        f"B 5: {name}": f"{options} {B} --seed 5"
        for name, options in {
            "forest": STOCK_FOREST,
            "forest, SMOTE": f"{STOCK_FOREST} --sampler smote",
            "forest, undersampled": f"{STOCK_FOREST} --sampler undersample",
            "naive Bayes": "naive-bayes",
        }.items()
    },
    "C: tree": f"tree {C}",
    "C: network": f"dnn {C}",
    "C: forest": f"{STOCK_FOREST} {C}",
    "D: logistic": f"logistic {D}",
    "D: neighbours": f"knn {D} --keep-training-rows",
    "D: forest": f"{STOCK_FOREST} {D}",
}


def main(data: Path, folder: Path) -> None:
    tests = {}
    for name, options in RUNS.items():
        out = folder / re.sub(r"\W+", "-", name)
        if not out.exists():
            train = [sys.executable, "-m", "fraudstream", "train", data, "--out", out, "--model"]
            subprocess.run([*train, *options.split()], check=True, stdout=sys.stderr)
        tests[name] = test = load(str(out)).manifest["test"]
        figures = "AUPRC {auprc:.3f}, caught {tp}, missed {fn}, false {fp}, ".format(**test)
        figures += "precision {precision:.2f}, recall {recall:.2f}".format(**test)
        is_ours = name.endswith(("ensemble", "dnn"))
        print(f"{name:<28}{figures}{curve_points(data, out) if is_ours else ''}", flush=True)
    for figure in ("auprc", "precision", "recall"):
        values = [tests[f"random {seed}: ensemble"][figure] for seed in FIVE_SEEDS]
        mean, spread = statistics.mean(values), statistics.stdev(values)
        print(f"five splits, ensemble: {figure} {mean:.3f} ± {spread:.3f}")


def curve_points(data: Path, bundle: Path) -> str:
    """Points of the test curve at the published recalls. They are no thresholds to use."""
    model = load(str(bundle))
    split = Split(**model.manifest["recipe"]["split"])
    _, test = split.apply(read_all(DataFile(data), model.schema))
    scores = model.score(test.features)
    of_frauds = np.sort(scores[test.frauds])[::-1]
    points = []
    for caught in [119] if split.seed == 17 else np.ceil(np.array([0.81, 0.84]) * len(of_frauds)):
        alerts = scores >= of_frauds[int(caught) - 1]
        false, precision = (alerts & ~test.frauds).sum(), test.frauds[alerts].mean()
        points.append(f"; at {caught:.0f} caught: {false} false, precision {precision:.2f}")
    return "".join(points)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
