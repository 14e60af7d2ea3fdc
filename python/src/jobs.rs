//! The calls that are the command's jobs.

use std::{path::PathBuf, sync::Arc, time::Duration};

use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
};
use serde_json::{Map, Value};
use streamlearner::{
    Emitter, Operator, Reading, Sensor,
    job::embed::{Options, Purpose},
    model::Window,
};

use crate::{
    background::carry_out,
    errors::raise,
    frame::ArrowFrame,
    table::{Batch, Table},
};

pub const READING_COLUMNS: [&str; 4] = ["timestamp", "machine", "sensor", "value"];

/// Paths, or Arrow record batches.
pub type Inputs<'py> = Vec<Bound<'py, PyAny>>;

/// The job of some options, which are a JSON object.
pub fn options_of(json: &str, purpose: Purpose) -> PyResult<Options> {
    let all: Map<String, Value> =
        serde_json::from_str(json).map_err(|it| PyValueError::new_err(it.to_string()))?;
    match all.keys().find(|name| !purpose.has(name)) {
        Some(name) => Err(PyTypeError::new_err(format!("there is no option {name:?} here"))),
        None => Options::new(&all).map_err(raise),
    }
}

pub fn job_of(inputs: &Inputs<'_>, json: &str, purpose: Purpose) -> PyResult<Options> {
    let mut options = options_of(json, purpose)?;
    add(&mut options, inputs, "data").map(|()| options)
}

/// Messages call a frame by its argument's `name`.
fn add(options: &mut Options, inputs: &Inputs<'_>, name: &str) -> PyResult<()> {
    let is_training = name == "train_on";
    for (at, input) in inputs.iter().enumerate() {
        let name = if inputs.len() > 1 { format!("{name}[{at}]") } else { name.to_owned() };
        match input.extract() {
            Ok(path) => options.add_file(path, is_training),
            Err(_) => options.add_frame(&name, ArrowFrame::new(input)?, is_training),
        }
    }
    Ok(())
}

#[pyfunction]
pub fn detect(
    py: Python<'_>,
    inputs: Inputs<'_>,
    train_on: Inputs<'_>,
    options: &str,
) -> PyResult<Batch> {
    let mut options = job_of(&inputs, options, Purpose::Detect)?;
    add(&mut options, &train_on, "train_on")?;
    let job = options.clone();
    carry_out(py, options, Arc::default(), move |task| {
        let mut table = Table::new(job.columns()?);
        task.detect(&mut table).and_then(|()| table.finish())
    })
}

/// Passes every reading on.
struct Identity;

impl Operator for Identity {
    type State = ();
    type Output = Reading;

    fn init(&self, _: &Sensor) -> streamlearner::Result<()> {
        Ok(())
    }

    fn process(
        &self,
        (): &mut (),
        reading: &Reading,
        out: &mut Emitter<'_, Reading>,
    ) -> streamlearner::Result<()> {
        out.emit(reading.clone());
        Ok(())
    }
}

#[pyfunction]
pub fn readings(py: Python<'_>, inputs: Inputs<'_>, options: &str) -> PyResult<Batch> {
    carry_out(py, job_of(&inputs, options, Purpose::OwnModel)?, Arc::default(), |task| {
        let mut table = Table::new(&READING_COLUMNS);
        task.run(Identity, &mut table).and_then(|()| table.finish())
    })
}

#[pyfunction]
pub fn evaluate(
    py: Python<'_>,
    inputs: Inputs<'_>,
    labels: Option<PathBuf>,
    label_column: String,
    every_anomaly: bool,
    options: &str,
) -> PyResult<Batch> {
    carry_out(py, job_of(&inputs, options, Purpose::Evaluate)?, Arc::default(), move |task| {
        Table::of(task.evaluate(labels, &label_column, every_anomaly)?)
    })
}

#[pyfunction]
pub fn throughput(
    py: Python<'_>,
    inputs: Inputs<'_>,
    grid: (Vec<String>, Vec<usize>, Vec<usize>),
    repeats: usize,
    run_time: Duration,
    max_readings: usize,
    options: &str,
) -> PyResult<Batch> {
    let (windows, clusters, threads) = grid;
    let windows: Result<Vec<Window>, _> = windows.iter().map(|text| text.parse()).collect();
    let windows = windows.map_err(raise)?;
    carry_out(py, job_of(&inputs, options, Purpose::Sweep)?, Arc::default(), move |task| {
        Table::of(task.sweep((&windows, &clusters, &threads), repeats, run_time, max_readings)?)
    })
}
