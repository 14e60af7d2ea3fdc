//! The stored form of a machine. The judge and the built-in model list their own.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    MachineRow, MachineState, Suspect,
    alert::{Charge, OpenAlert},
    controls::{Controls, Mute},
    group::Group,
    judge::{Evidence, Judge, Track},
    learner::Expected,
    member::{Member, Objection, Place},
    scan::Scan,
    signal::Signal,
    state::{PendingScore, Scratch},
    survey::Survey,
    suspect::Misfit,
    symptoms::{Precedent, Symptom, Symptoms},
};
use crate::{
    codec::{Mark, Tag, forms, versioned},
    event::{Sensor, Streak, Timestamp},
    learner::Explanation,
    model::{Id, Numbering, Reason, SensorState},
};

// It has the mark of a sensor's state, so that each can name the other when it is given that.
versioned!(MachineState<D, M> {
    tag: Tag { name: "machine", version: 3 },
    mark: Mark::Struct(Numbering::MARK),
    write: |state, to| Borrowed { models: state, controls: &state.controls }.serialize(to),
    read: |from| {
        2 => Some(MachineStateV2::deserialize(from)?).filter(is_sound),
        3 => {
            let MachineStateV3 { models, controls } = MachineStateV3::deserialize(from)?;
            Some(MachineState { controls, ..models }).filter(is_sound)
        },
    },
});

/// Version 2, and then the controls.
#[derive(Deserialize)]
#[serde(bound = "D: Deserialize<'de>, M: Deserialize<'de>")]
struct MachineStateV3<D, M> {
    #[serde(with = "MachineStateV2")]
    models: MachineState<D, M>,
    controls: Controls,
}

/// The same, for writing.
#[derive(Serialize)]
#[serde(bound = "D: Serialize, M: Serialize")]
struct Borrowed<'a, D, M> {
    #[serde(with = "MachineStateV2")]
    models: &'a MachineState<D, M>,
    controls: &'a Controls,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "MachineState")]
struct MachineStateV2<D, M> {
    members: Vec<Member<D>>,
    groups: Vec<Group<M>>,
    scan: Scan,
    numbering: Numbering,
    rank: u64,
    rows: u64,
    age: Duration,
    lag: u64,
    survey: Survey,
    alerts: [Option<OpenAlert>; 2],
    pending: Option<PendingScore>,
    #[serde(skip)]
    controls: Controls,
    #[serde(skip)]
    scratch: Scratch,
}

/// Whether the members and groups point at each other.
fn is_sound<D, M>(machine: &MachineState<D, M>) -> bool {
    let MachineState { members, groups, .. } = machine;
    let placed = members.iter().enumerate().filter_map(|(at, it)| Some((at, it.place?)));
    let holds = |(at, place): (usize, Place)| {
        groups.get(place.group).and_then(|group| group.members.get(place.column)) == Some(&at)
    };
    let mut charged = machine.alerts.iter().flatten().flat_map(|alert| alert.charges.keys());
    charged.all(|&member| member < members.len())
        && placed.clone().count() == groups.iter().map(|group| group.members.len()).sum::<usize>()
        && placed.into_iter().all(holds)
}

forms! {
    struct Member<T> {
        sensor: Sensor,
        own: SensorState<T>,
        signal: Option<Signal>,
        heard: u64,
        place: Option<Place>,
        incidents: [Option<Box<Objection>>; 2],
    }
    struct Signal {
        value: f64,
        time: Timestamp,
        readings: u64,
        rises: u64,
        falls: u64,
        gain: f64,
        seconds: f64,
        interval: f64,
        regularity: u8,
    }
    struct Place { group: usize, column: usize, is_rate: bool }
    struct Objection {
        explanation: Explanation,
        is_gathered: bool,
        raises: Option<bool>,
        reason: Option<Reason>,
    }

    struct Group<M> {
        name: String,
        members: Vec<usize>,
        row: MachineRow,
        model: Option<M>,
        judge: Judge,
        expected: Vec<Expected>,
        evidence: Evidence,
        rows: u64,
        refit_at: u64,
        is_frozen: bool,
        settling: u64,
    }, if |it| {
        let MachineRow { sensors, values, past, .. } = &it.row;
        [sensors.len(), values.len(), past.len(), it.judge.columns(), it.expected.len()]
            == [it.members.len(); 5]
    };
    struct MachineRow {
        time: Timestamp,
        sensors: Vec<Sensor>,
        values: Vec<f64>,
        past: Vec<[f64; 4]>,
    }
    struct Expected { forecast: f64, from_others: f64 }

    struct Scan {
        time: Timestamp,
        late: Streak,
        instant: u64,
        row_end: u64,
        is_open: bool,
        is_due: bool,
    }
    struct Survey { times: Vec<Timestamp>, series: Vec<Vec<f64>> }
    struct PendingScore { evidence: f64, sensors: Vec<Sensor> }

    struct OpenAlert {
        origin: (Timestamp, u64),
        track: Track,
        start_time: Timestamp,
        odd_at: Timestamp,
        severity: f64,
        incidents: u64,
        is_accepted: bool,
        charges: BTreeMap<usize, Charge>,
        reviews: u64,
        rows: u64,
        told: (u64, f64),
    }, if |it| !it.charges.is_empty();
    enum Track { Main, Aside }
    struct Charge { total: f64, worst: f64, suspect: Suspect, was_named: bool }
    struct Suspect { sensor: Sensor, misfit: Misfit, is_rate: bool, basis: Option<(Sensor, f64)> }
    enum Misfit {
        Value { seen: f64, expected: f64 },
        Average { seen: f64, expected: f64 },
        Forecast { seen: f64, expected: f64 },
        Incident(Explanation),
    }

    struct Controls {
        is_frozen: bool,
        mutes: Vec<Mute>,
        left_out: u64,
        precedents: Vec<Precedent>,
        symptoms: [Symptoms; 2],
        excused_since: [Option<Timestamp>; 2],
    }
    struct Mute { sensor: Option<String>, from: Timestamp, until: Option<Timestamp>, is_active: bool }
    struct Precedent { alert: Id, symptoms: Symptoms, lasted: Option<Duration> }
    struct Symptoms { sensors: BTreeMap<Sensor, Symptom> }
    struct Symptom { below: f64, above: f64, error: f64, values: Option<(f64, f64)>, is_silent: bool }
}
