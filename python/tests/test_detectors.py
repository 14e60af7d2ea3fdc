"""Detector objects."""

import copy
import pickle
import random

import numpy as np
import pytest
from river import anomaly, compose, preprocessing

import streamlearner as sl


@pytest.fixture(params=["sensor", "machine"])
def case(request, pump):
    """A kind of detector, its data, and the scores of `detect`."""
    if request.param == "sensor":
        data = pump[["flow_1"]]
        return sl.SensorDetector, data, sl.detect(data, "scores").score.tolist()
    return sl.MachineDetector, pump, sl.detect(pump, "machine-scores").score.tolist()


def test_scoring_learns_nothing_whatever_the_order_of_calls(case):
    make, data, expected = case
    detector, chance = make(), random.Random(1)
    for row, score in zip(data.to_dict("records"), expected, strict=True):
        for _ in range(chance.choice([0, 1, 1, 1, 2])):
            assert detector.score_one(row) == score
        if chance.random() < 0.02:
            detector.score_one({name: 1e6 for name in row})
        if chance.random() < 0.005:
            detector = pickle.loads(pickle.dumps(detector))
        detector.learn_one(row)
    assert max(expected) >= 0.5


def test_fit_and_decision_function(case):
    make, data, expected = case
    values = data.to_numpy()
    detector = make().fit(values[:99]).fit(values[:1500], np.zeros(1500))
    assert detector.decision_scores_.tolist() == expected[:1500]
    for again in (detector, detector, copy.deepcopy(detector)):
        assert again.decision_function(values[1500:]).tolist() == expected[1500:]
    assert detector.predict(values[1500:]).tolist() == [it >= 0.5 for it in expected[1500:]]


def test_times_come_from_an_index_or_an_argument(pump):
    times = np.cumsum(np.where(np.arange(600) == 400, 9999, 60))
    series = pump.flow_1[:600].set_axis(times.astype("datetime64[s]"))
    expected, detector, scores = sl.detect(series, "scores").score.tolist(), sl.SensorDetector(), []
    for time, value in series.items():
        scores.append(detector.score_one(value, time))
        detector.learn_one(value, time.timestamp())
    assert scores == sl.SensorDetector().fit(series).decision_scores_.tolist() == expected


def test_they_work_in_a_river_pipeline(pump):
    flagging = anomaly.ThresholdFilter(sl.MachineDetector(sensitivity=1), threshold=1)
    pipeline = (compose.Discard("ambient_1") | flagging).clone()
    scores = []
    for row in pump.to_dict("records"):
        scores.append(pipeline.score_one(row))
        pipeline.learn_one(row)
    assert scores == sl.detect(pump.drop(columns="ambient_1"), "machine-scores").score.tolist()

    scaled = compose.Select("level") | preprocessing.StandardScaler() | sl.SensorDetector()
    for row in range(500):
        scaled.learn_one({"level": row * 7919 % 10, "other": "text"})
    scaled = pickle.loads(pickle.dumps(scaled))
    assert scaled.score_one({"level": 0}) < 0.5 < scaled.score_one({"level": 99})
    assert scaled.clone().score_one({"level": 99}) == 0
    assert "SensorDetector" in repr(scaled) and "SensorDetector" in scaled._repr_html_()


def test_missing_values_are_passed_over_and_bad_ones_refused():
    sensor, machine = sl.SensorDetector(), sl.MachineDetector()
    assert [sensor.score_one(np.nan), machine.score_one({}), machine.score_one({1: None})] == [
        0
    ] * 3
    for call, error, words in [
        (lambda: sensor.learn_one({"a": 1, "b": 2}), ValueError, "use a MachineDetector"),
        (lambda: sensor.fit(np.ones((9, 2))), ValueError, "use a MachineDetector"),
        (lambda: sensor.fit(["a", 1.0]), ValueError, "holds text"),
        (lambda: machine.learn_one(1.0), TypeError, "must be a dict"),
        (lambda: machine.learn_one({"oil": "hot"}), TypeError, "oil must be a number"),
        (lambda: sl.SensorDetector(state="x"), TypeError, "no option"),
        (lambda: sensor.__setstate__({"options": {}, "_model": b"\0junk"}), ValueError, "state"),
    ]:
        with pytest.raises(error, match=words):
            call()
