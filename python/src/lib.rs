//! The native part of the Python package. `streamlearner/_native.pyi` has its signatures.

mod background;
mod closures;
mod detector;
mod errors;
mod frame;
mod jobs;
mod parts;
mod table;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        closures::run,
        detector::Stepper,
        jobs::{detect, evaluate, readings, throughput},
        parts::{Debs, Incremental, Reading, Sensor},
    };
}
