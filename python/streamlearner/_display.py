"""Results to look at, in a notebook or elsewhere."""

import html
import os
import tempfile
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from ._frames import Data, Frame
from ._jobs import Emit, detect, readings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A plot shows at least this many readings before an event, and as many after it.
MARGIN = 150


@dataclass(frozen=True)
class Report:
    """The command's HTML page, which a notebook shows, and the `rows` of the same run."""

    html: str = field(repr=False)
    rows: Frame = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame of its own, its styles leave the notebook's alone. The base keeps its links in.
        page = html.escape(self.html.replace("<style>", '<base href="about:srcdoc"><style>', 1))
        style = "width:100%;height:720px;border:0"
        return f'<iframe sandbox="allow-same-origin" srcdoc="{page}" style="{style}"></iframe>'


def report(data: Data, emit: Emit = "alerts", **options: Any) -> Report:
    """Runs `detect`, and gives the page of its `--report`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        rows = detect(data, emit, report=path, **options)
        return Report(path.read_text(encoding="utf-8"), rows)


def plot(data: Data, result: Frame, top: int = 3, **options: Any) -> "Figure":
    """Plots the `top` worst events of a `result` of `detect`, each in its sensor's readings.

    The `options` are those that `detect` had on how to read the `data`. It needs matplotlib.
    """
    from matplotlib import dates, pyplot

    events, values = _events(_as_pandas(result)).head(top), _as_pandas(readings(data, **options))
    if events.empty:
        raise ValueError("the result has nothing to plot")
    size = (10, 2.6 * len(events))
    figure, axes = pyplot.subplots(len(events), squeeze=False, figsize=size, layout="constrained")
    for axis, (_, event) in zip(axes[:, 0], events.iterrows(), strict=True):
        own = values[(values.machine == event.machine) & (values.sensor == event.sensor)]
        own = own.sort_values("timestamp")
        first, last = own.timestamp.searchsorted([event.start, event.end])
        margin = max(MARGIN, last - first)
        shown = own.iloc[max(first - margin, 0) : last + margin]
        axis.plot(shown.timestamp, shown.value, linewidth=1)
        axis.axvspan(event.start, event.end, color="tab:red", alpha=0.2, linewidth=2)
        axis.xaxis.set_major_formatter(dates.ConciseDateFormatter(axis.xaxis.get_major_locator()))
        title = textwrap.shorten(f"{event.machine}: {event.get('explanation', 'an anomaly')}", 120)
        # Dollar signs in a name are no formula.
        axis.set_title(title, loc="left", fontsize=10, parse_math=False)
        axis.set_ylabel(event.sensor, parse_math=False)
    # A notebook shows the figure that is returned, and would show an open one a second time.
    pyplot.close(figure)
    return figure


def _as_pandas(frame: Frame) -> pd.DataFrame:
    return frame if isinstance(frame, pd.DataFrame) else pd.DataFrame(pa.table(frame).to_pandas())


def _events(rows: pd.DataFrame) -> pd.DataFrame:
    """The last row of each alert or incident, or else each anomaly, the worst first."""
    if "sensors" in rows:
        rows = rows[rows.sensors != ""]
        rows = rows.assign(sensor=[names.partition(";")[0] for names in rows.sensors])
    if "duration" in rows:
        rows = rows.drop_duplicates("alert" if "alert" in rows else "incident", keep="last")
        end = rows.start_time + pd.to_timedelta(rows.duration.fillna(0), unit="s")
        rows = rows.assign(start=rows.start_time, end=end)
    else:
        rows = rows.assign(start=rows.timestamp, end=rows.timestamp)
    return rows.sort_values("score", ascending=False, kind="stable")
