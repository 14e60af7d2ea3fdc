//! The stored form of a [`SensorState`]. The detector in it has a tag and a version of its own.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    codec::{self, Form, Mark, Tag, forms, versioned},
    error::Result,
    event::Timestamp,
    model::{detect::SensorState, finding::Numbering, incident::IncidentRowsV1},
};

versioned!(SensorState<D> {
    tag: Tag { name: "sensor", version: 2 },
    mark: Mark::Struct(NumberingV1::MARK),
    write: |state| SensorStateV1 {
        numbering: Form::of(&state.numbering),
        incidents: Form::of(&state.incidents),
        silence: state.silence,
        detector: &state.detector,
    },
    read: { 1 | 2 => load },
});

#[derive(Serialize, Deserialize)]
struct SensorStateV1<D> {
    numbering: NumberingV1,
    incidents: IncidentRowsV1,
    silence: Option<Duration>,
    detector: D,
}

fn load<D>(form: SensorStateV1<D>) -> Option<SensorState<D>> {
    let SensorStateV1 { numbering, incidents, silence, detector } = form;
    Some(SensorState {
        numbering: numbering.load()?,
        incidents: incidents.load()?,
        silence,
        detector,
    })
}

/// Where the detector's bytes begin in a [`SensorState`] that was `saved` in format 1.
pub(crate) fn detector_offset_v1(saved: &[u8]) -> Result<usize> {
    let mut rest = saved;
    codec::take::<SensorStateV1<()>>(&mut rest)?;
    Ok(saved.len() - rest.len())
}

forms! {
    struct NumberingV1 for Numbering { count: u64, latest: Timestamp, at_latest: u64 }
}

impl NumberingV1 {
    /// Until a reading has been counted, the latest time is [`Timestamp::MIN`].
    pub(crate) const MARK: Self = Self { count: 0, latest: Timestamp::from_nanos(0), at_latest: 0 };
}
