"""`detect` on a frame beside the command on the same CSV, and a loop beside river's.

Usage: python speed.py PATH_OF_THE_COMMAND
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from river.anomaly import HalfSpaceTrees

import streamlearner

REPEATS = 5


def compare(name: str, ours: Callable[[], object], yardstick: Callable[[], object]) -> None:
    """The two take turns, so that a busy moment affects them alike."""
    seconds: tuple[list[float], list[float]] = ([], [])
    for _ in range(REPEATS):
        for work, times in zip((ours, yardstick), seconds, strict=True):
            began = time.perf_counter()
            work()
            times.append(time.perf_counter() - began)
    own, other = map(statistics.median, seconds)
    print(f"{name}: {own:.3f} s against {other:.3f} s, {other / own:.2f} times as fast")


def loop(make: Callable[[], Any], rows: list[dict[Any, float]]) -> None:
    detector = make()
    for row in rows:
        detector.score_one(row)
        detector.learn_one(row)


def main(command: str) -> None:
    def run(*words: object) -> None:
        quiet = subprocess.DEVNULL
        subprocess.run([command, *map(str, words)], check=True, stdout=quiet, stderr=quiet)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pumps.csv")
        for layout in ("long", "wide"):
            run(
                "generate",
                "--pumps",
                "--machines=10",
                "--rows=30000",
                "--format",
                layout,
                "-o",
                path,
            )
            frame = pd.read_csv(path, parse_dates=["timestamp"])
            for emit in ("incidents", "alerts", "scores"):
                ours = partial(streamlearner.detect, frame, emit)
                compare(f"{layout}, {emit}", ours, partial(run, "detect", path, "--emit", emit))

    # Half-space trees need values from 0 to 1. Scaling them is not timed.
    pump = frame[frame.machine == "m1"].drop(columns=["timestamp", "machine"])
    pump = (pump - pump.min()) / (pump.max() - pump.min())
    for detector, sensors in [
        (streamlearner.SensorDetector(), pump[["flow_1"]]),
        (streamlearner.MachineDetector(), pump),
        (streamlearner.MachineDetector(history=0), pump),
    ]:
        rows = sensors.to_dict("records")
        name = f"{detector!r} on {len(rows)} rows of {sensors.shape[1]}"
        compare(name, partial(loop, detector.clone, rows), partial(loop, HalfSpaceTrees, rows))


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(sys.argv[1])
