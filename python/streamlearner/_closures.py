"""The paper's API: a model, a trainer and a predictor of your own."""

from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd

from . import _native
from ._frames import Data, inputs
from ._native import Reading, Sensor
from ._options import as_json

Model = TypeVar("Model")


def run(
    data: Data,
    model: Callable[[Sensor], Model],
    train: Callable[[Model, Reading], object] | None = None,
    predict: Callable[[Model, Reading], object] | None = None,
    *,
    predict_first: bool = False,
    threads: int = 1,
    **options: Any,
) -> pd.DataFrame:
    """Keeps a `model` for each sensor, and gives each reading to `train` and then to `predict`.

    They default to the model's own methods of those names. The frame has a row for each reading
    for which `predict` gave something other than `None`, with that as its `result`.
    """
    stages = (model, _train if train is None else train, _predict if predict is None else predict)
    if not all(map(callable, stages)):
        raise TypeError("model, train and predict must be callable")
    settings = as_json({"threads": threads, **options})
    rows, results = _native.run(inputs(data), stages, predict_first, settings)
    frame: pd.DataFrame = rows.to_pandas()
    return frame.assign(result=pd.Series(results, dtype=object).infer_objects())


def _train(model: Any, reading: Reading) -> object:
    return model.train(reading)


def _predict(model: Any, reading: Reading) -> object:
    return model.predict(reading)
