"""`detect` gives the command's rows, whatever kind of table it is given."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streamlearner as sl


@pytest.mark.parametrize("emit", ["incidents", "anomalies", "scores", "alerts", "machine-scores"])
def test_every_cell_is_the_commands(emit, plant, datasets, command):
    ours, theirs = sl.detect(plant, emit), command("detect", datasets / "plant.csv", "--emit", emit)
    assert list(ours.columns) == list(theirs.columns) and len(ours) == len(theirs) > 0
    for name in ours:
        other = pd.to_datetime(theirs[name], utc=True) if "time" in name else theirs[name]
        cells = [
            [None if pd.isna(it) or it == "" else it for it in own] for own in (ours[name], other)
        ]
        assert cells[0] == cells[1], name


def timed(frame):
    return frame.assign(timestamp=pd.to_datetime(frame.timestamp))


FORMS = {
    "an index with no name": lambda it: timed(it).set_index("timestamp").rename_axis(None),
    "an index of two levels": lambda it: timed(it).set_index(["machine", "timestamp"]),
    "another zone": lambda it: it.assign(timestamp=timed(it).timestamp.dt.tz_convert("Asia/Tokyo")),
    "whole seconds": lambda it: it.assign(timestamp=timed(it).timestamp.dt.as_unit("s")),
    "categories": lambda it: it.astype({"machine": "category"}),
    "objects": lambda it: it.astype(object),
    "nullable types": lambda it: it.convert_dtypes(),
    "an index of numbers": lambda it: it.set_axis(np.arange(len(it)) * 3 + 7),
    "newest first": lambda it: it[::-1],
    "long": lambda it: it.melt(["timestamp", "machine"]).sort_values("timestamp", kind="stable"),
    "polars": lambda it: pl.from_pandas(timed(it)).cast({"machine": pl.Categorical}),
    "arrow in pieces": lambda it: pa.concat_tables(map(pa.table, [it[:99], it[99:]])),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_table_gives_the_same_ids(form, plant, datasets, command):
    data = FORMS[form](plant)
    rows = sl.detect(data, threads=3)
    assert type(rows) is type(data)
    expected = command("detect", datasets / "plant.csv").id
    assert sorted(pa.table(rows)["id"].to_pylist()) == sorted(expected)


def test_an_array_is_a_file_with_no_header(plant, command, tmp_path):
    values = plant[plant.machine == "m1"].iloc[:, 2:].to_numpy()
    for array in (values, values[:, 4]):
        np.savetxt(tmp_path / "array.csv", array, fmt="%.2f", delimiter=",")
        expected = list(command("detect", tmp_path / "array.csv").id)
        assert list(sl.detect(array).id) == list(sl.detect(tmp_path / "array.csv").id) == expected
        assert expected


def test_times_with_no_zone_are_in_the_given_one():
    series = pd.Series([1.0], pd.to_datetime(["2025-07-01 12:00"]), name="oil")
    [row] = sl.readings(series, timezone="Europe/Berlin").itertuples()
    assert (row.timestamp, row.sensor) == (pd.Timestamp("2025-07-01 10:00Z"), "oil")


def test_options_are_the_flags(plant, datasets, command):
    ours = sl.detect(
        plant, model="debs", window=timedelta(seconds=20), ignore="temp*", threshold=0.01
    )
    flags = ["--model=debs", "--window=20s", "--ignore=temp*", "--threshold=0.01"]
    assert list(ours.id) == list(command("detect", datasets / "plant.csv", *flags).id) != []


def test_a_frame_can_be_trained_on(pump):
    alerts = sl.detect(pump[1800:], "alerts", train_on=pump[:1800])
    assert alerts.sensors[0] == "flow_1"


def test_no_rows_have_the_same_columns_and_types(plant):
    with pytest.warns(sl.DataWarning, match="no sensor got past warm-up") as caught:
        none = sl.detect(pa.table(plant.head(10)))
    assert none.num_rows == 0 and none.schema == sl.detect(pa.table(plant)).schema
    assert caught[0].filename == __file__


def test_what_is_left_out_is_said(plant):
    plant.loc[5, "flow_1"] = np.nan
    with pytest.warns(sl.DataWarning, match="skipped 1 missing value"):
        sl.detect(plant)


def test_state_moves_to_the_command_and_back(plant, command, tmp_path):
    state, middle = tmp_path / "state", tmp_path / "middle.csv"
    plant[600:1200].to_csv(middle, index=False)
    parts = [
        sl.detect(plant[:600], "scores", state=state),
        command("detect", middle, "--emit=scores", "--state", state),
        sl.detect(plant[1200:], "scores", state=state),
    ]
    columns = ["id", "index", "score"]
    assert (
        pd.concat(parts)[columns].values.tolist()
        == sl.detect(plant, "scores")[columns].values.tolist()
    )


@pytest.mark.parametrize(
    "data, options, error, words",
    [
        (7, {}, TypeError, "expected a frame"),
        ({"a": [1]}, {}, TypeError, "expected a frame"),
        (np.zeros((2, 2, 2)), {}, ValueError, "one or two dimensions"),
        (np.array([1j]), {}, TypeError, "the column 1"),
        (pd.DataFrame(), {}, ValueError, "no columns"),
        (pd.DataFrame({"a": []}), {}, ValueError, "data: "),
        (pd.DataFrame({"a": [[1], [2]]}), {}, TypeError, "the column 'a'"),
        (pd.DataFrame({"a": [1, "b"]}), {}, ValueError, "the column 'a'"),
        (
            pa.table({"time": pa.array([2**60], pa.timestamp("s"))}),
            {},
            ValueError,
            "the column 'time'",
        ),
        (
            pd.DataFrame({"time": [1.7e9, None], "a": 1}),
            {"strict": True},
            ValueError,
            "data, line 2",
        ),
        ("no such file.csv", {}, FileNotFoundError, "no such file.csv"),
        (np.ones(9), {"sensitivty": 2}, TypeError, 'no option "sensitivty"'),
        (np.ones(9), {"sensitivity": 0}, ValueError, "from 0.01 to 100"),
        (np.ones(9), {"sensitivity": "high"}, ValueError, "sensitivity: invalid type"),
        (np.ones(9), {"sensitivity": object()}, TypeError, "cannot be a object"),
        (np.ones(9), {"emit": "all"}, ValueError, "emit: unknown variant"),
        (np.ones(9), {"threads": 0}, ValueError, "threads"),
        (np.ones(9), {"time_column": "when"}, ValueError, "when"),
    ],
)
def test_bad_input_has_its_error(data, options, error, words):
    with pytest.raises(error, match=words):
        sl.detect(data, **options)
