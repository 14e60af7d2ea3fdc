//! Bytes to readings, and results to bytes.

mod decoder;
