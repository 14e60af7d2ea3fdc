"""Callables on the runtime, threads and Ctrl-C."""

import os
import signal
import threading
import time
import traceback

import numpy as np
import pytest

import streamlearner as sl


@pytest.mark.parametrize("threads", [1, 3])
def test_each_sensor_has_its_model_and_results_keep_their_order(threads, plant):
    def train(seen, reading):
        seen.append(reading.value)

    rows = sl.run(plant, lambda sensor: [], train, lambda seen, _: max(seen), threads=threads)
    expected = sl.readings(plant)
    assert rows.value.tolist() == expected.value.tolist()
    assert rows.result.tolist() == expected.groupby(["machine", "sensor"]).value.cummax().tolist()


def test_the_predictor_can_go_first_and_none_is_no_result():
    def predict(seen, reading):
        return (reading.sensor.name, reading.time, len(seen)) if reading.value > 1 else None

    rows = sl.run([1.0, 2.0], lambda _: [], list.append, predict, predict_first=True)
    assert rows.result.tolist() == [("value", 1.0, 1)]


@pytest.mark.parametrize("part", [sl.Debs, sl.Incremental])
def test_built_in_parts_are_those_of_detect_and_mix_with_callables(part, plant):
    expected = sl.detect(plant, model=part.__name__.lower(), window=20).probability.tolist()
    assert sl.run(plant, lambda _: part(window=20)).result.tolist() == expected != []

    def predict(model, _):
        assert len(model.centres) > max(model.states)
        probability = model.sequence_probability(model.states[-6:])
        return probability if model.is_ready and probability < 0.005 else None

    own = sl.run(plant, lambda _: part(window=20), predict=predict)
    assert own.result.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("threads", [1, 3])
def test_an_exception_comes_back_as_itself(threads, plant):
    mine = KeyError("mine")

    def fragile(_, reading):
        if (reading.sensor.machine, reading.sensor.name) == ("m2", "flow_1"):
            raise mine

    with pytest.raises(KeyError) as caught:
        sl.run(plant, lambda _: None, fragile, fragile, threads=threads)
    assert caught.value is mine and mine.sensor.machine == "m2"
    text = "".join(traceback.format_exception(mine))
    assert "in fragile" in text and "m2/flow_1" in text


LONG = np.random.default_rng(1).random((2_000_000, 4))


@pytest.mark.parametrize(
    "work",
    [
        lambda: sl.detect(LONG, "alerts", history=32_768),
        lambda: sl.MachineDetector(history=32_768).fit(LONG),
        lambda: sl.run(LONG, lambda _: None, lambda *_: time.sleep(0.05), lambda *_: None),
        lambda: sl.throughput(LONG[:100_000], repeats=100_000),
    ],
    ids=["detect", "fit", "run", "throughput"],
)
def test_another_thread_runs_meanwhile_and_its_interrupt_ends_the_work(work):
    # A shell's background job ignores the signal, and Python then leaves it so.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        work()
    assert "_frames.py" not in "".join(traceback.format_exception(caught.value))
    # No thread is left working.
    for _ in range(100):
        used = time.process_time()
        time.sleep(0.2)
        if time.process_time() - used < 0.02:
            return
    pytest.fail("the work goes on")
