//! The model behind a detector object.

use std::sync::{Arc, mpsc};

use arrow_array::{Float64Array, RecordBatch};
use arrow_pyarrow::PyArrowType;
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    intern,
    prelude::*,
    types::PyDict,
};
use streamlearner::{
    Error, Reading, Sensor, Timestamp,
    job::embed::{self, Frame, Purpose, Value},
};

use crate::{
    errors::{raise, tell},
    frame::ArrowFrame,
    jobs::options_of,
    table::Batch,
};

/// Ctrl-C is listened for after this many cells.
const CELLS_AT_A_TIME: usize = 20_000;

#[pyclass(module = "streamlearner._native")]
pub struct Stepper {
    model: embed::Stepper,
    is_of_machine: bool,
    /// The last row's keys with their sensors, since the next mostly has the very same objects.
    keys: Vec<(Py<PyAny>, Sensor)>,
}

impl Stepper {
    /// A row from a dictionary, or from one number. `None` and NaN are missing values.
    fn row(&mut self, x: &Bound<'_, PyAny>, nanos: Option<i64>) -> PyResult<Vec<Reading>> {
        let blank = self.model.reading("", nanos.map(Timestamp::from_nanos), 0.0);
        let values = match x.cast::<PyDict>() {
            // They are copied, since turning one into a number or text may change the dictionary.
            Ok(values) => values.iter().collect::<Vec<_>>(),
            Err(_) if self.is_of_machine => {
                return Err(PyTypeError::new_err("x must be a dict of sensors' values"));
            }
            Err(_) => vec![(intern!(x.py(), "x").clone().into_any(), x.clone())],
        };
        self.check_width(values.len())?;
        let mut row = Vec::with_capacity(values.len());
        for (at, (key, value)) in values.into_iter().enumerate() {
            let refusal = |_| {
                PyTypeError::new_err(format!("{key} must be a number, not {}", value.get_type()))
            };
            let value = value.extract::<Option<f64>>().map_err(refusal)?;
            if !self.keys.get(at).is_some_and(|(known, _)| known.is(&key)) {
                let sensor = self.model.reading(key.str()?.to_str()?, None, 0.0).sensor().clone();
                self.keys.splice(at..self.keys.len().min(at + 1), [(key.unbind(), sensor)]);
            }
            let reading = |value| Reading::new(self.keys[at].1.clone(), blank.time(), value);
            row.extend(value.filter(|it| it.is_finite()).map(reading));
        }
        Ok(row)
    }

    fn check_width(&self, sensors: usize) -> PyResult<()> {
        if self.is_of_machine || sensors == 1 {
            return Ok(());
        }
        let cause =
            format!("a SensorDetector takes one value a row, not {sensors}; use a MachineDetector");
        Err(PyValueError::new_err(cause))
    }

    /// Learns a `row` of a frame whose columns have these `names`. A time among them is the row's.
    fn learn_row(
        &mut self,
        frame: &ArrowFrame,
        names: &[String],
        row: usize,
    ) -> streamlearner::Result<f64> {
        let cells = names.iter().enumerate().map(|(column, name)| (name, frame.value(row, column)));
        let time = cells.clone().find_map(|(_, value)| match value {
            Value::Time(time) | Value::LocalTime(time) => Some(time),
            _ => None,
        });
        let mut readings = Vec::with_capacity(names.len());
        for (name, value) in cells {
            let value = match value {
                Value::Float(value) if value.is_finite() => value,
                Value::Integer(value) => value as f64,
                Value::Bool(value) => value.into(),
                Value::Text(_) => {
                    return Err(Error::input(format!("the column {name:?} holds text")));
                }
                _ => continue,
            };
            readings.push(self.model.reading(name, time, value));
        }
        self.model.learn(readings)
    }
}

#[pymethods]
impl Stepper {
    #[new]
    fn new(py: Python<'_>, options: &str, is_of_machine: bool) -> PyResult<Self> {
        let (options, (say, messages)) = (options_of(options, Purpose::Step)?, mpsc::channel());
        let model = embed::Stepper::new(&options, is_of_machine, move |it| _ = say.send(it))
            .map_err(raise)?;
        messages.try_iter().try_for_each(|message| tell(py, &message))?;
        Ok(Self { model, is_of_machine, keys: Vec::new() })
    }

    fn score_one(&mut self, x: &Bound<'_, PyAny>, nanos: Option<i64>) -> PyResult<f64> {
        let row = self.row(x, nanos)?;
        self.model.score(row).map_err(raise)
    }

    fn learn_one(&mut self, x: &Bound<'_, PyAny>, nanos: Option<i64>) -> PyResult<()> {
        let row = self.row(x, nanos)?;
        self.model.learn(row).map(drop).map_err(raise)
    }

    /// Learns each row of a `batch` that has so many `sensors`, and gives their scores.
    fn learn_many(
        &mut self,
        py: Python<'_>,
        batch: &Bound<'_, PyAny>,
        sensors: usize,
    ) -> PyResult<Batch> {
        self.check_width(sensors)?;
        let frame = ArrowFrame::new(batch)?;
        let name =
            |(at, name): (usize, &str)| if name.is_empty() { at.to_string() } else { name.into() };
        let names: Vec<_> = frame.names().into_iter().enumerate().map(name).collect();
        let (mut scores, step) = (Vec::new(), (CELLS_AT_A_TIME / names.len().max(1)).max(1));
        while scores.len() < frame.rows() {
            let mut rows = scores.len()..frame.rows().min(scores.len() + step);
            py.detach(|| {
                rows.try_for_each(|row| {
                    self.learn_row(&frame, &names, row).map(|it| scores.push(it))
                })
            })
            .map_err(raise)?;
            py.check_signals()?;
        }
        let scores =
            RecordBatch::try_from_iter([("score", Arc::new(Float64Array::from(scores)) as _)]);
        scores.map(PyArrowType).map_err(|error| raise(Error::other(error)))
    }

    fn save(&mut self) -> PyResult<Vec<u8>> {
        self.model.save().map_err(raise)
    }

    fn restore(&mut self, saved: &[u8]) -> PyResult<()> {
        self.model.restore(saved).map_err(raise)
    }
}
