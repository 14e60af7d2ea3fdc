from collections.abc import Callable, Sequence
from datetime import timedelta
from os import PathLike
from typing import Any, Self, TypeAlias, final

import pyarrow as pa

__all__ = [
    "Debs",
    "Incremental",
    "Reading",
    "Sensor",
    "Stepper",
    "detect",
    "evaluate",
    "readings",
    "run",
    "throughput",
]

_Inputs: TypeAlias = Sequence[str | pa.RecordBatch]

@final
class Sensor:
    @property
    def machine(self) -> str: ...
    @property
    def name(self) -> str: ...

@final
class Reading:
    @property
    def sensor(self) -> Sensor: ...
    @property
    def time(self) -> float: ...
    @property
    def value(self) -> float: ...

class _WindowModel:
    def __new__(
        cls,
        *,
        window: int | str | timedelta = ...,
        clusters: int = ...,
        transitions: int = ...,
        max_iterations: int = ...,
        threshold: float = ...,
    ) -> Self: ...
    def train(self, reading: Reading) -> None: ...
    def predict(self, reading: Reading | None = None, /) -> float | None: ...
    @property
    def is_ready(self) -> bool: ...
    @property
    def centres(self) -> list[float]: ...
    @property
    def states(self) -> list[int]: ...
    def sequence_probability(self, states: Sequence[int]) -> float: ...

@final
class Debs(_WindowModel): ...

@final
class Incremental(_WindowModel): ...

@final
class Stepper:
    def __new__(cls, options: str, is_of_machine: bool) -> Self: ...
    def score_one(self, x: object, nanos: int | None) -> float: ...
    def learn_one(self, x: object, nanos: int | None) -> None: ...
    def learn_many(self, batch: pa.RecordBatch, sensors: int) -> pa.RecordBatch: ...
    def save(self) -> bytes: ...
    def restore(self, saved: bytes) -> None: ...

def detect(inputs: _Inputs, train_on: _Inputs, options: str) -> pa.RecordBatch: ...
def readings(inputs: _Inputs, options: str) -> pa.RecordBatch: ...
def evaluate(
    inputs: _Inputs,
    labels: str | PathLike[str] | None,
    label_column: str,
    every_anomaly: bool,
    options: str,
) -> pa.RecordBatch: ...
def throughput(
    inputs: _Inputs,
    grid: tuple[list[str], list[int], list[int]],
    repeats: int,
    run_time: timedelta,
    max_readings: int,
    options: str,
) -> pa.RecordBatch: ...
def run(
    inputs: _Inputs,
    stages: tuple[Callable[..., Any], Callable[..., Any], Callable[..., Any]],
    predicts_first: bool,
    options: str,
) -> tuple[pa.RecordBatch, list[Any]]: ...
