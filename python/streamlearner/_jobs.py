"""The command's jobs, each as one call that returns a frame."""

import os
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, Literal

from . import _native
from ._frames import Data, Frame, inputs, like
from ._options import as_json, plain

Emit = Literal["incidents", "anomalies", "scores", "alerts", "machine-scores"]
Model = Literal["adaptive", "debs", "incremental"]
Path = str | os.PathLike[str]


def detect(
    data: Data,
    emit: Emit | None = None,
    model: Model | None = None,
    *,
    train_on: Data | None = None,
    **options: Any,
) -> Frame:
    """The rows of `streamlearner detect`: by default each sensor's incidents.

    `emit="alerts"` judges each machine as a whole, and `train_on` is data that is known to be good.
    Other options are the command's flags, such as `sensitivity=2`, `timezone="Europe/Berlin"`,
    `machine_column="pump"` or `state="plant.state"`.
    """
    good = [] if train_on is None else inputs(train_on)
    rows = _native.detect(inputs(data), good, as_json({"emit": emit, "model": model, **options}))
    return like(data, rows)


def readings(data: Data, **options: Any) -> Frame:
    """The `timestamp`, `machine`, `sensor` and `value` of each reading that `detect` would find."""
    return like(data, _native.readings(inputs(data), as_json(options)))


def replay_debs(data: Data, metadata: Path, **options: Any) -> Frame:
    """The anomalies by the rules of the DEBS 2017 Grand Challenge, from its CSV or N-Triples.

    The options include `window`, `transitions`, `max_iterations` and `threshold`.
    """
    return detect(data, model="debs", metadata=metadata, **options)


def evaluate(
    data: Data,
    labels: Path | None = None,
    *,
    label_column: str = "anomaly",
    every_anomaly: bool = False,
    **options: Any,
) -> Frame:
    """The scores of `streamlearner evaluate`: a row for each recording, and one for `all`.

    The `data` may also be a folder. Without a file of `labels`, its `label_column` is not 0 while
    something is wrong.
    """
    rows = _native.evaluate(inputs(data), labels, label_column, every_anomaly, as_json(options))
    return like(data, rows)


def throughput(
    data: Data | None = None,
    *,
    model: Model = "debs",
    windows: Iterable[int | str | timedelta] = (),
    clusters: Iterable[int] = (),
    threads: Iterable[int] = (),
    repeats: int = 5,
    run_time: timedelta = timedelta(milliseconds=200),
    max_readings: int = 5_000_000,
    **options: Any,
) -> Frame:
    """The readings a second of `streamlearner bench throughput`, by default on generated data."""
    lengths = [str(plain(it) if isinstance(it, timedelta) else it) for it in windows]
    grid = (lengths, list(clusters), list(threads))
    if min(*grid[1], *grid[2], repeats, max_readings) < 1:
        raise ValueError("clusters, threads, repeats and max_readings must be at least 1")
    given, settings = [] if data is None else inputs(data), as_json({"model": model, **options})
    return like(data, _native.throughput(given, grid, repeats, run_time, max_readings, settings))
