"""Detector objects, as river, PyOD and TSB-AD expect them."""

import copy
from collections.abc import Mapping
from datetime import datetime
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ._frames import Data, to_arrow
from ._native import Stepper
from ._options import as_json

Row = float | Mapping[Any, float | None]
Time = datetime | float | None


class _Detector:
    _is_of_machine: ClassVar[bool]
    # River asks each step of a pipeline for this.
    _supervised = False

    threshold_ = 0.5
    """From this score on, a row is an anomaly."""
    decision_scores_: NDArray[np.float64]
    """After `fit`, the score of each of its rows."""
    labels_: NDArray[np.int64]
    """After `fit`, 1 for each of its rows that was an anomaly, and otherwise 0."""

    def __init__(self, **options: Any) -> None:
        """Takes the command's flags for a model, such as `sensitivity`, `train_for` or `model`."""
        self.options = options
        self._model = Stepper(as_json(options), self._is_of_machine)

    def score_one(self, x: Row, t: Time = None) -> float:
        """The score of a row, from 0 to 1, as the next one. Nothing is learnt.

        `t` is its time, or its seconds since 1970. Without it, rows are a second apart.
        """
        return self._model.score_one(x, None if t is None else _nanos(t))

    def learn_one(self, x: Row, t: Time = None) -> None:
        """Learns a row."""
        self._model.learn_one(x, None if t is None else _nanos(t))

    def fit(self, X: Data, y: object = None) -> Self:
        """Starts afresh, and learns the rows of `X` in their order. Labels are not used."""
        model = Stepper(as_json(self.options), self._is_of_machine)
        self.decision_scores_, self._model = _learn(model, X), model
        self.labels_ = (self.decision_scores_ >= self.threshold_).astype(np.int64)
        return self

    def decision_function(self, X: Data) -> NDArray[np.float64]:
        """The score of each row of `X`, as the stream's sequel. The detector stays as it was."""
        return _learn(copy.copy(self)._model, X)

    def predict(self, X: Data) -> NDArray[np.int64]:
        """1 for each row of `X` that is an anomaly, and otherwise 0."""
        return (self.decision_function(X) >= self.threshold_).astype(np.int64)

    def clone(
        self, new_params: Mapping[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """One with the same options, which has learnt nothing unless `include_attributes`."""
        if include_attributes and not new_params:
            return copy.copy(self)
        return type(self)(**{**self.options, **(new_params or {})})

    def _get_params(self) -> dict[str, Any]:
        return dict(self.options)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_model": self._model.save()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _model=Stepper(as_json(state["options"]), self._is_of_machine))
        self._model.restore(state["_model"])

    def __str__(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        return f"{self}({', '.join(f'{name}={it!r}' for name, it in self.options.items())})"


class SensorDetector(_Detector):
    """One sensor's model. A row is a number, or a dict with one; its scores are `emit="scores"`."""

    _is_of_machine = False


class MachineDetector(_Detector):
    """A machine's model. A row is a dict of its sensors; its scores are `emit="machine-scores"`."""

    _is_of_machine = True


def _nanos(time: datetime | float) -> int:
    stamp = pd.Timestamp(time) if isinstance(time, datetime) else pd.Timestamp(time, unit="s")
    if pd.isna(stamp):
        raise ValueError("t is not a time")
    return int(stamp.as_unit("ns").value)


def _learn(model: Stepper, rows: Data) -> NDArray[np.float64]:
    batch = to_arrow(rows)
    sensors = sum(not pa.types.is_timestamp(kind) for kind in batch.schema.types)
    return np.array(model.learn_many(batch, sensors).column(0), dtype=np.float64)
