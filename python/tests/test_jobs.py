"""The replay, the evaluation and the sweep, and results to look at."""

import io

import pandas as pd
import pyarrow as pa
import pytest

import streamlearner as sl

CASES = "sample-w10 sample-w20-n3 growing-w10 growing-w30-n8 ten-w10 ten-w50 long-w10 long-w100 long-w500"


@pytest.mark.filterwarnings("ignore:the output is not in time order")
@pytest.mark.parametrize("name", CASES.split())
def test_the_debs_cases_are_exact(name, shared):
    folder = shared / "debs2017"
    case = pd.read_csv(folder / "cases.csv", index_col="case").loc[name].dropna()
    options = case.filter(["window", "transitions", "max_iterations", "threshold"]).to_dict()
    ours = sl.replay_debs(folder / case.csv, folder / case.metadata, **options)
    text = io.BytesIO(pa.input_stream(folder / f"expected/{name}.csv.zst").read())
    expected = pd.read_csv(text, dtype={"machine": str, "sensor": str})
    columns = ["machine", "sensor", "start_index", "probability"]
    assert len(ours) == case.anomalies
    assert ours[columns].values.tolist() == expected[columns].values.tolist()


def test_evaluate_gives_the_commands_scores(plant, datasets, command):
    path, labels = datasets / "plant.csv", datasets / "plant.labels.csv"
    theirs = command("evaluate", path, "--labels", labels, "--output-format=csv")
    pd.testing.assert_frame_equal(sl.evaluate(path, labels), theirs, check_dtype=False)
    assert sl.evaluate(plant, labels).vus_pr.tolist() == theirs.vus_pr.tolist()


def test_evaluate_takes_labels_from_a_column():
    rows = pd.Series(range(1000))
    frame = pd.DataFrame({"level": rows * 7919 % 10 + 99 * (rows == 700), "bad": rows == 700})
    total = sl.evaluate(frame, label_column="bad").iloc[-1]
    assert (total.file, total.readings, total.labels, total.found) == ("all", 1000, 1, 1)


@pytest.mark.filterwarnings("ignore:some runs took under", "ignore:the cores were not all")
def test_the_sweep_has_a_row_for_each_setting(plant):
    rows = sl.throughput(plant, windows=[20, 10], clusters=[3], threads=[1, 2], repeats=1)
    assert rows[["window", "threads"]].values.tolist() == [[10, 1], [10, 2], [20, 1], [20, 2]]
    assert (rows.readings_per_s > 0).all() and rows.speedup[0] == 1
    with pytest.raises(ValueError, match="too short"):
        sl.throughput(plant, windows=[5000])


@pytest.mark.parametrize("emit", ["alerts", "incidents", "scores", "machine-scores"])
def test_a_plot_shows_the_faulty_sensor_and_names_stay_text(emit):
    rows = pd.Series(range(1000))
    frame = pd.DataFrame({r"$\level$": rows * 7919 % 10 + 99 * (rows == 700)})
    figure = sl.plot(frame, sl.detect(frame, emit), top=1)
    figure.savefig(io.BytesIO())
    [axis] = figure.axes
    assert axis.get_ylabel() == r"$\level$" and max(axis.lines[0].get_ydata()) == 99


def test_the_report_is_shown_in_a_frame_of_its_own(pump):
    report = sl.report(pump.rename(columns={"flow_1": '"><b>'}))
    assert "Machines to inspect" in report.html and report.rows.sensors.iloc[-1] == '"><b>'
    shown = report._repr_html_()
    assert shown.startswith("<iframe sandbox") and shown.count("<") == 2
