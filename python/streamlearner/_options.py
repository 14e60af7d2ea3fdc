"""Keyword arguments, as the native part takes them."""

import json
import os
from collections.abc import Mapping
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np


def as_json(options: Mapping[str, object]) -> str:
    return json.dumps(options, default=plain, allow_nan=False)


def plain(value: object) -> object:
    """A value in the terms of JSON."""
    match value:
        case timedelta():
            return f"{value // timedelta(microseconds=1)}us"
        case os.PathLike():
            return os.fsdecode(value)
        case ZoneInfo():
            return value.key
        case np.generic() | np.ndarray():
            return value.tolist()
    raise TypeError(f"an option cannot be a {type(value).__name__}")
