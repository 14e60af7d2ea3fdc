//! Detectors and their parts. Pure: no threads, no I/O.
