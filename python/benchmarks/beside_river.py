"""Speed and VUS-PR beside river's detectors, on the labelled series of single sensors.

Usage: python beside_river.py PATH_OF_SHARED

Every detector is at its defaults, and scores each value before it learns it. The measure is that of
the folder's own `tools/score.py`.
"""

import io
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from river import anomaly, preprocessing

import streamlearner


def of_features(detector: Any, values: list[float]) -> list[float]:
    scores = []
    for value in values:
        row = {"value": value}
        scores.append(detector.score_one(row))
        detector.learn_one(row)
    return scores


def of_target(detector: Any, values: list[float]) -> list[float]:
    scores = []
    for value in values:
        scores.append(detector.score_one(None, value))
        detector.learn_one(None, value)
    return scores


def scaled(detector: Any) -> Any:
    return preprocessing.MinMaxScaler() | detector


DETECTORS: dict[str, Callable[[list[float]], list[float]]] = {
    "`SensorDetector`": lambda values: of_features(streamlearner.SensorDetector(), values),
    "`MinMaxScaler`, `HalfSpaceTrees`": lambda values: of_features(
        scaled(anomaly.HalfSpaceTrees(seed=1)), values
    ),
    "`GaussianScorer`": lambda values: of_target(anomaly.GaussianScorer(), values),
    "`StandardAbsoluteDeviation`": lambda values: of_target(
        anomaly.StandardAbsoluteDeviation(), values
    ),
}


def main(shared: Path) -> None:
    vus_pr = runpy.run_path(str(shared / "tools/score.py"))["vus_pr"]
    index = pd.read_csv(shared / "corpora/index.csv").query("sensors == 1")
    results = []
    for _, series in index.iterrows():
        packed = pa.input_stream(shared / "corpora" / series.set / f"{series.series}.csv.zst")
        table = pd.read_csv(io.BytesIO(packed.read()))
        values, labels = table.iloc[:, 0].astype(float).tolist(), table.iloc[:, -1].to_numpy()
        for name, score in DETECTORS.items():
            began = time.process_time()
            scores = score(values)
            seconds = time.process_time() - began
            results.append((name, seconds, vus_pr(labels, np.nan_to_num(scores), series.buffer)))
    rows = index.rows.sum()
    print(f"{len(index)} series, {rows} rows\n\n| detector | VUS-PR | µs a row |\n|---|---|---|")
    each = pd.DataFrame(results, columns=["name", "seconds", "vus_pr"])
    for detector, own in each.groupby("name", sort=False):
        print(f"| {detector} | {own.vus_pr.mean():.2f} | {1e6 * own.seconds.sum() / rows:.1f} |")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
