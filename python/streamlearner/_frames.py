"""Any kind of table to Arrow, and back."""

import os
import sys
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

Data = Any
"""A pandas or Polars frame or series, an Arrow table, a NumPy array, a path, or a list of paths."""
Frame = Any
"""A Polars frame or an Arrow table if the data was one, and otherwise a pandas frame."""


def inputs(data: Data) -> list[str | pa.RecordBatch]:
    several = data if isinstance(data, list | tuple) else [data]
    if several and all(isinstance(it, str | os.PathLike) for it in several):
        return [os.fsdecode(path) for path in several]
    return [to_arrow(data)]


def to_arrow(data: Data) -> pa.RecordBatch:
    """One batch, with only the types that the native part reads."""
    names: list[str] = []
    arrays = []
    for name, values in _columns(data):
        try:
            arrays.append(_simplified(values))
        except (pa.ArrowTypeError, pa.ArrowNotImplementedError, TypeError) as error:
            raise TypeError(f"the column {name or len(names) + 1!r}: {error}") from None
        except (pa.ArrowInvalid, OverflowError) as error:
            raise ValueError(f"the column {name or len(names) + 1!r}: {error}") from None
        names.append(name)
    if not names:
        raise ValueError("the data has no columns")
    return pa.RecordBatch.from_arrays(arrays, names=names)


def like(data: Data, batch: pa.RecordBatch) -> Frame:
    """A `batch` as the kind of frame that the `data` is."""
    table = pa.Table.from_batches([batch])
    if _is_polars(data):
        return sys.modules["polars"].DataFrame(table)
    return table if isinstance(data, pa.Table | pa.RecordBatch) else table.to_pandas()


def _is_polars(data: Data) -> bool:
    return type(data).__module__.partition(".")[0] == "polars"


def _columns(data: Data) -> list[tuple[str, Any]]:
    """Each column's name and values. Those of an array have no names, like a file with no header."""
    if isinstance(data, list | tuple):
        data = np.asarray(data)
    if isinstance(data, np.ndarray):
        if data.dtype.names:
            return [(name, data[name]) for name in data.dtype.names]
        if data.ndim not in (1, 2):
            raise ValueError(f"an array must have one or two dimensions, not {data.ndim}")
        return [("", column) for column in ([data] if data.ndim == 1 else data.T)]
    if isinstance(data, pd.Series):
        data = data.to_frame("value" if data.name is None else data.name)
    if isinstance(data, pd.DataFrame):
        return _index_columns(data.index) + [(_name(key), it) for key, it in data.items()]
    if _is_polars(data) and hasattr(data, "to_frame"):
        data = data.to_frame()
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pa.ChunkedArray):
        table = pa.table(data)
        return list(zip(table.column_names, table.columns, strict=True))
    raise TypeError(f"expected a frame, an Arrow table, an array or a path, not {type(data)}")


def _index_columns(index: "pd.Index[Any]") -> list[tuple[str, Any]]:
    """The levels of an index that say something: those with a name, and times."""
    columns = []
    for level in map(index.get_level_values, range(index.nlevels)):
        values = level.to_timestamp() if isinstance(level, pd.PeriodIndex) else level
        if level.name is not None:
            columns.append((_name(level.name), values))
        elif isinstance(values, pd.DatetimeIndex | pd.TimedeltaIndex):
            columns.append(("timestamp", values))
    return columns


def _name(key: object) -> str:
    return ".".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _simplified(values: Any) -> pa.Array:
    array = values if isinstance(values, pa.ChunkedArray) else pa.array(values, from_pandas=True)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if pa.types.is_dictionary(array.type):
        return _simplified(pa.chunked_array([array.dictionary])).take(array.indices)
    kind, types = array.type, pa.types
    if types.is_boolean(kind):
        return array
    if types.is_integer(kind):
        return array.cast(pa.int64())
    if types.is_floating(kind) or types.is_decimal(kind) or types.is_null(kind):
        return array.cast(pa.float64())
    if types.is_timestamp(kind):
        return array.cast(pa.timestamp("ns", kind.tz))
    if types.is_duration(kind):
        # Time since the start counts from 1970, as in a file.
        return array.cast(pa.duration("ns")).cast(pa.int64()).cast(pa.timestamp("ns", "UTC"))
    if types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        raise TypeError(f"expected numbers, times or text, not {kind}")
    return array.cast(pa.large_string())
