//! What users' callables are given, and the built-in trainers and predictors for them to use.

use pyo3::{prelude::*, types::PyDict};
use streamlearner::{job::embed::Purpose, model};

use crate::{errors::raise, jobs::options_of};

/// A sensor of a machine.
#[pyclass(frozen, eq, hash, skip_from_py_object, module = "streamlearner")]
#[derive(PartialEq, Hash)]
pub struct Sensor(pub streamlearner::Sensor);

#[pymethods]
impl Sensor {
    #[getter]
    fn machine(&self) -> &str {
        self.0.machine()
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    fn __repr__(&self) -> String {
        format!("Sensor(machine={:?}, name={:?})", self.machine(), self.name())
    }
}

/// One value of one sensor.
#[pyclass(frozen, skip_from_py_object, module = "streamlearner")]
pub struct Reading(pub streamlearner::Reading);

#[pymethods]
impl Reading {
    #[getter]
    fn sensor(&self) -> Sensor {
        Sensor(self.0.sensor().clone())
    }

    /// Seconds since 1970.
    #[getter]
    fn time(&self) -> f64 {
        self.0.time().as_nanos() as f64 / 1e9
    }

    #[getter]
    fn value(&self) -> f64 {
        self.0.value()
    }

    fn __repr__(&self) -> String {
        format!("Reading({:?} at {}: {})", self.0.sensor(), self.0.time(), self.0.value())
    }
}

macro_rules! window_model {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[pyclass(module = "streamlearner")]
        pub struct $name(model::$name);

        #[pymethods]
        impl $name {
            #[new]
            #[pyo3(signature = (**options))]
            fn new(py: Python<'_>, options: Option<Bound<'_, PyDict>>) -> PyResult<Self> {
                let options = options.unwrap_or_else(|| PyDict::new(py));
                let json: String = py.import("streamlearner._options")?.call_method1("as_json", (options,))?.extract()?;
                Ok(Self(model::$name::new(options_of(&json, Purpose::Window)?.parameters().map_err(raise)?)))
            }

            /// Moves the window on by a reading, and clusters it.
            fn train(&mut self, reading: &Reading) {
                self.0.train(reading.0.sample());
            }

            /// The probability of the latest sequence of states, if that is an anomaly.
            #[pyo3(signature = (reading = None, /))]
            fn predict(&self, reading: Option<&Reading>) -> Option<f64> {
                _ = reading;
                self.0.predict().filter(|verdict| verdict.is_anomaly())?.probability()
            }

            /// Whether the window is full.
            #[getter]
            fn is_ready(&self) -> bool {
                self.0.is_ready()
            }

            /// The clusters' centres, the lowest first.
            #[getter]
            fn centres(&self) -> Vec<f64> {
                self.0.clustering().centres().to_vec()
            }

            /// For each reading in the window, the oldest first, the place of its centre.
            #[getter]
            fn states(&self) -> Vec<usize> {
                self.0.clustering().states().to_vec()
            }

            /// The probability of going through these states, by the window's Markov chain.
            fn sequence_probability(&self, states: Vec<usize>) -> f64 {
                self.0.clustering().chain().sequence_probability(states)
            }
        }
    };
}

window_model! {
    /// The trainer and predictor of the DEBS 2017 Grand Challenge.
    Debs
}
window_model! {
    /// The trainer and predictor of the StreamLearner paper, whose clusters carry over.
    Incremental
}
