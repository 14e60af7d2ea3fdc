"""Learns a model for every sensor and machine in a stream, and reports when one behaves oddly.

Start with `detect`. Options are the flags of the command, with underscores for hyphens.
"""

from ._closures import run
from ._detectors import MachineDetector, SensorDetector
from ._display import Report, plot, report
from ._jobs import detect, evaluate, readings, replay_debs, throughput
from ._messages import DataWarning
from ._native import Debs, Incremental, Reading, Sensor

__all__ = [
    "DataWarning",
    "Debs",
    "Incremental",
    "MachineDetector",
    "Reading",
    "Report",
    "Sensor",
    "SensorDetector",
    "detect",
    "evaluate",
    "plot",
    "readings",
    "replay_debs",
    "report",
    "run",
    "throughput",
]
