//! A model, a trainer and a predictor that are Python callables, on the library's runtime.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use pyo3::prelude::*;
use streamlearner::{Emitter, Error, Operator, Reading, Result, Sensor, Sink, job::embed::Purpose};

use crate::{
    background::carry_out,
    jobs::{Inputs, READING_COLUMNS, job_of},
    parts,
    table::{Batch, Table},
};

struct Callables {
    model: Py<PyAny>,
    train: Py<PyAny>,
    predict: Py<PyAny>,
    predicts_first: bool,
    stop: Arc<AtomicBool>,
}

impl Callables {
    /// Calls into Python for a `sensor`, which any exception then names.
    fn call<T>(&self, sensor: &Sensor, work: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
        // Slow callables would take long to finish a batch.
        if self.stop.load(Relaxed) {
            return Err(Error::other("stopped"));
        }
        Python::attach(|py| {
            work(py).map_err(|error| {
                // An exception that takes no attributes is still worth more than that failure.
                let own = error.value(py);
                _ = own.call_method1("add_note", (format!("in the model of sensor {sensor:?}"),));
                _ = own.setattr("sensor", parts::Sensor(sensor.clone()));
                Error::other(error)
            })
        })
    }
}

impl Operator for Callables {
    type State = Py<PyAny>;
    type Output = (Reading, Py<PyAny>);

    fn init(&self, sensor: &Sensor) -> Result<Py<PyAny>> {
        self.call(sensor, |py| self.model.call1(py, (parts::Sensor(sensor.clone()),)))
    }

    fn process(
        &self,
        model: &mut Py<PyAny>,
        reading: &Reading,
        out: &mut Emitter<'_, Self::Output>,
    ) -> Result<()> {
        self.call(reading.sensor(), |py| {
            let arguments = (&*model, &Py::new(py, parts::Reading(reading.clone()))?);
            if !self.predicts_first {
                self.train.call1(py, arguments)?;
            }
            let result = self.predict.call1(py, arguments)?;
            if !result.is_none(py) {
                out.emit((reading.clone(), result));
            }
            if self.predicts_first {
                self.train.call1(py, arguments)?;
            }
            Ok(())
        })
    }
}

struct Results(Table, Vec<Py<PyAny>>);

impl Sink<(Reading, Py<PyAny>)> for Results {
    fn write(&mut self, (reading, result): (Reading, Py<PyAny>)) -> Result<()> {
        self.1.push(result);
        self.0.write(reading)
    }
}

/// The readings for which the predictor gave a result, and those results.
#[pyfunction]
pub fn run(
    py: Python<'_>,
    inputs: Inputs<'_>,
    stages: (Py<PyAny>, Py<PyAny>, Py<PyAny>),
    predicts_first: bool,
    options: &str,
) -> PyResult<(Batch, Vec<Py<PyAny>>)> {
    let ((model, train, predict), stop) = (stages, Arc::default());
    let callables = Callables { model, train, predict, predicts_first, stop: Arc::clone(&stop) };
    carry_out(py, job_of(&inputs, options, Purpose::OwnModel)?, stop, |task| {
        let mut results = Results(Table::new(&READING_COLUMNS), Vec::new());
        task.run(callables, &mut results)?;
        Ok((results.0.finish()?, results.1))
    })
}
