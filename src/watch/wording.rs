//! What a model has learnt, in words.

use super::machine::Machine;
use crate::{
    model::{Knowledge, MACHINE_WARM_UP, Overview, SensorKnowledge, rounded},
    report::{length, text::counted},
};

/// Some sentences on a `machine`.
pub(super) fn of_machine(machine: &Machine, knowledge: Option<&Knowledge>) -> Vec<String> {
    let Overview { rows, age, sensors, is_judged, is_frozen, is_trained, .. } = machine.overview;
    let (count, sensors) = (counted(rows, "row"), counted(sensors as u64, "sensor"));
    let mut sentences = vec![format!("It has seen {count} of {sensors}, over {}.", length(age))];
    sentences.push(match () {
        () if !is_judged && rows < MACHINE_WARM_UP => {
            format!("It is still learning, and judges nothing before row {MACHINE_WARM_UP}.")
        }
        () if !is_judged => "It is still learning, and takes all that it sees as good.".into(),
        () if is_frozen => "It is frozen: it judges, but learns nothing.".into(),
        () if is_trained => "Its training is over: it judges, but learns nothing.".into(),
        () if machine.overview.mutes.iter().any(|mute| mute.is_active) => {
            "It learns nothing of the sensors that are muted, or modelled with one that is.".into()
        }
        () => "It judges each row, and goes on learning.".into(),
    });
    if let Some(Knowledge { modes, .. }) = knowledge.filter(|_| is_judged) {
        let most = counted(modes.iter().max().map_or(0, |&it| it as u64), "operating mode");
        sentences.push(match modes.len() {
            1 => format!("It knows {most}."),
            groups => format!("Its sensors are modelled in {groups} groups, with up to {most}."),
        });
    }
    sentences
}

pub(super) fn of_sensor(known: &SensorKnowledge) -> String {
    let Some((low, high)) = known.range else { return "It is still being learnt.".into() };
    let [lowest, highest] = [low, high].map(|value| value_of(known, value));
    let usual = match known.is_rate {
        true => format!("It is a counter, which gains from {lowest} to {highest} an hour."),
        false if low == high => return format!("It has always been {lowest}."),
        false => format!("It is usually from {lowest} to {highest}."),
    };
    let Some(precision) = known.precision.map(|it| rounded(it, it)) else {
        return format!("{usual} The other sensors say little about it.");
    };
    let basis = known.basis.as_ref().map(|it| format!(" It moves with {}.", it.name()));
    format!("{usual}{} The others predict it to about {precision}.", basis.unwrap_or_default())
}

/// A `value` of a sensor, with the digits that its range calls for.
pub(super) fn value_of(known: &SensorKnowledge, value: f64) -> String {
    let range = known.range.map_or(0.0, |(low, high)| high - low);
    rounded(value, if range > 0.0 { range } else { value } / 100.0)
}
