//! The readings of a large window.

use std::collections::VecDeque;

use crate::event::Timestamp;

/// Times and values, oldest first.
pub(super) type Readings = VecDeque<(Timestamp, f64)>;
