//! How a machine is doing and what its model has learnt, for those who watch it.

use std::time::Duration;

use super::{
    AlertStatus, MachineFinding, MachineState, controls::Mute, group::Phase, judge::Track,
    learner::RowLearner, member::Member, relations::Regression,
};
use crate::{
    event::{Sensor, Timestamp},
    model::Id,
};

/// How a machine is doing. It is cheap enough to be taken of every machine each second.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overview {
    /// The time of its latest reading, if it has had any.
    pub(crate) time: Option<Timestamp>,
    pub(crate) sensors: usize,
    /// Its rows so far, and the time that they span.
    pub(crate) rows: u64,
    pub(crate) age: Duration,
    pub(crate) is_judged: bool,
    pub(crate) is_stopped: bool,
    /// Whether the user has frozen it, and whether its training period is over.
    pub(crate) is_frozen: bool,
    pub(crate) is_trained: bool,
    pub(crate) mutes: Vec<Mute>,
    pub(crate) left_out: u64,
    /// The alerts that have been called normal.
    pub(crate) normal: Vec<Id>,
    /// Its open alerts as they now stand.
    pub(crate) alerts: Vec<MachineFinding>,
}

/// What a machine's model has learnt.
#[derive(Clone, Debug)]
pub(crate) struct Knowledge {
    pub(crate) sensors: Vec<SensorKnowledge>,
    /// How many operating modes each group of sensors has.
    pub(crate) modes: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct SensorKnowledge {
    pub(crate) sensor: Sensor,
    /// Whether the numbers are a counter's gain in an hour.
    pub(crate) is_rate: bool,
    pub(crate) value: Option<f64>,
    pub(crate) expected: Option<f64>,
    /// Its lowest and highest ordinary value, once it is judged.
    pub(crate) range: Option<(f64, f64)>,
    /// How closely the other sensors predict it, if they do, and which says the most.
    pub(crate) precision: Option<f64>,
    pub(crate) basis: Option<Sensor>,
}

impl<D> MachineState<D> {
    pub(crate) fn overview(&self, key: &Sensor) -> Overview {
        let (controls, time) = (&self.controls, self.scan.time);
        let open = Track::ALL.into_iter().filter_map(|track| self.alerts[track as usize].clone());
        let at_rest = self.groups.iter().map(|group| group.judge.at_rest(&group.row.values));
        Overview {
            time: (time != Timestamp::MIN).then_some(time),
            sensors: self.members.len(),
            rows: self.rows,
            age: self.age,
            is_judged: self.is_judged(),
            is_stopped: at_rest.sum::<usize>() >= self.members.len().div_ceil(4).max(2),
            is_frozen: controls.is_frozen,
            is_trained: self.scheduled_phase() == Phase::Frozen,
            mutes: controls.mutes.clone(),
            left_out: controls.left_out,
            normal: controls.precedents.iter().map(|it| it.alert).collect(),
            alerts: open.map(|mut alert| alert.tell(key, time, AlertStatus::Updated)).collect(),
        }
    }

    pub(crate) fn knowledge(&self) -> Knowledge {
        Knowledge {
            sensors: self.members.iter().map(|member| self.knowledge_of(member)).collect(),
            modes: self.groups.iter().map(|group| group.judge.modes()).collect(),
        }
    }

    fn knowledge_of(&self, Member { sensor, signal, place, .. }: &Member<D>) -> SensorKnowledge {
        let is_rate = place.is_some_and(|place| place.is_rate);
        let column = place.map(|place| (&self.groups[place.group], place.column));
        let range = column.and_then(|(group, at)| group.judge.usual_range(at));
        let judged = column.filter(|_| range.is_some());
        SensorKnowledge {
            sensor: sensor.clone(),
            is_rate,
            value: signal.as_ref().map(|signal| signal.at(self.scan.time, is_rate)),
            expected: judged.map(|(group, at)| group.expected[at].from_others),
            range,
            precision: judged.and_then(|(group, at)| group.judge.precision(at)),
            basis: judged.and_then(|(group, at)| {
                Some(group.row.sensors[Regression.basis(group.model.as_ref()?, at)?].clone())
            }),
        }
    }
}
