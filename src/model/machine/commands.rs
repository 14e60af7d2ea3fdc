//! Carries out a user's [`Control`]s on a machine.

use super::{
    AlertStatus, Alerts, MachineFinding, MachineState,
    controls::{Control, Mute},
    judge::Track,
    learner::RowLearner,
    symptoms::{Precedent, Symptoms},
};
use crate::{
    error::{Error, Result},
    event::{Sensor, Timestamp},
    learner::{Detector, Emitter, Operator},
    model::Reason,
};

/// The most alerts of one machine that can be called normal.
const PRECEDENTS: usize = 100;

impl<D: Detector, F: Fn(&Sensor) -> Result<D>, L: RowLearner> Alerts<F, L> {
    /// Does as it is told, or else refuses and changes nothing.
    pub(crate) fn control(
        &self,
        key: &Sensor,
        machine: &mut MachineState<D, L::Model>,
        control: Control,
        out: &mut Emitter<'_, MachineFinding>,
    ) -> Result<()> {
        let mutes = &mut machine.controls.mutes;
        match control {
            Control::Mute { sensor, from, until } => {
                let is_named = |name| machine.members.iter().any(|it| it.sensor.name() == name);
                if sensor.as_ref().is_some_and(|name| !is_named(name)) {
                    return Err(Error::usage("the machine has no such sensor"));
                }
                mutes.retain(|mute| mute.sensor != sensor);
                mutes.push(Mute { sensor, from, until, is_active: false });
            }
            Control::Unmute { sensor } => {
                let at = mutes.iter().position(|mute| mute.sensor == sensor);
                mutes.remove(at.ok_or_else(|| Error::usage("there is no such mute"))?);
            }
            Control::Clock(now) => self.follow_clock(key, machine, now, out)?,
            Control::Freeze | Control::Resume => {
                machine.controls.is_frozen = matches!(control, Control::Freeze);
                self.resume(key, machine)?;
            }
            Control::Excuse { alert, symptoms, lasted } => {
                let precedent = Precedent { alert, symptoms, lasted };
                machine.excuse(key, precedent)?.into_iter().for_each(|row| self.tell(row, out));
            }
            Control::Unexcuse { alert } => {
                let precedents = &mut machine.controls.precedents;
                let at = precedents.iter().position(|it| it.alert == alert);
                let cause = "the alert has not been called normal since its machine was last reset";
                precedents.remove(at.ok_or_else(|| Error::usage(cause))?);
            }
        }
        Ok(())
    }

    /// Begins and ends the mutes that are due.
    fn follow_clock(
        &self,
        key: &Sensor,
        machine: &mut MachineState<D, L::Model>,
        now: Timestamp,
        out: &mut Emitter<'_, MachineFinding>,
    ) -> Result<()> {
        machine.controls.mutes.retain(|mute| !mute.is_over(now));
        if !machine.controls.mutes.iter().any(|mute| mute.is_due(now)) {
            return Ok(());
        }
        self.end_time(key, machine, out);
        machine.controls.mutes.iter_mut().for_each(|mute| mute.is_active |= mute.from <= now);
        for member in &mut machine.members {
            if machine.controls.is_muted(&member.sensor) {
                // Trouble that outlasts the mute is then found anew, and the mute is no silence.
                member.own.incidents.finish(&member.sensor, Reason::Muted, drop);
                member.incidents = [None, None];
                self.sensors.interrupt(&member.sensor, &mut member.own)?;
            }
        }
        for track in Track::ALL {
            let MachineState { alerts, members, controls, .. } = &*machine;
            let is_muted = |&at: &usize| controls.is_muted(&members[at].sensor);
            if alerts[track as usize].as_ref().is_some_and(|it| it.named().iter().any(is_muted)) {
                machine.dismiss(key, track, Reason::Muted).into_iter().for_each(|row| {
                    self.tell(row, out);
                });
                for group in &mut machine.groups {
                    let muted = group.muted(&machine.controls);
                    if !muted.is_empty() {
                        group.calm_down(&muted);
                    }
                }
            }
        }
        Ok(())
    }
}

impl<D, M> MachineState<D, M> {
    /// Takes over the mutes of the machine that it replaces, since a repair may not be over yet.
    pub(crate) fn keep_mutes_of(&mut self, old: &Self) {
        self.controls.mutes.clone_from(&old.controls.mutes);
    }

    /// Adds a `precedent`, and closes its alert if that is open.
    fn excuse(&mut self, key: &Sensor, mut precedent: Precedent) -> Result<Option<MachineFinding>> {
        let is_its = |&track: &Track| {
            self.alerts[track as usize].as_ref().is_some_and(|it| it.id(key) == precedent.alert)
        };
        let track = Track::ALL.into_iter().find(is_its);
        if let Some(track) = track {
            precedent.symptoms = self.controls.symptoms[track as usize].clone();
        }
        let precedents = &mut self.controls.precedents;
        if precedent.symptoms == Symptoms::default() {
            return Err(Error::usage("the machine's model no longer knows this alert"));
        }
        precedents.retain(|other| other.alert != precedent.alert);
        if precedents.len() >= PRECEDENTS {
            let cause = format!("{PRECEDENTS} of this machine's alerts are normal; reset it");
            return Err(Error::usage(cause));
        }
        precedents.push(precedent);
        Ok(track.and_then(|track| self.dismiss(key, track, Reason::Accepted)))
    }

    fn dismiss(&mut self, key: &Sensor, track: Track, reason: Reason) -> Option<MachineFinding> {
        let mut alert = self.alerts[track as usize].take()?;
        Some(self.news_of(key, &mut alert, self.scan.time, AlertStatus::Closed(reason)))
    }
}
