//! Random rows, their spellings, and what they should decode to.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::Outcome;
use crate::{
    event::{Reading, Sensor, Timestamp},
    format::debs::{Metadata, triple::namespace},
};

/// Subject, predicate and object, each as N-Triples.
pub(super) type Statement = [String; 3];

pub(super) struct Sample {
    /// The machine, and the cells from dimension 4 on. Row n is n seconds into 2017.
    pub(super) rows: Vec<(u64, Vec<String>)>,
    /// Clusters and threshold, by machine and dimension.
    pub(super) modelled: BTreeMap<(u64, usize), (usize, f64)>,
    pub(super) metadata: Option<Metadata>,
}

impl Sample {
    pub(super) fn new(random: &mut Rng) -> Self {
        let dimensions = if random.u8(..30) == 0 { 117 } else { random.usize(1..7) };
        let mut row = || {
            let cell = |at| if at == 105 { "0A000".to_owned() } else { cell(random) };
            let cells = (4..4 + dimensions).map(cell).collect();
            (random.choice([0, 7, 59, 1000]).unwrap(), cells)
        };
        let rows = (0..5).map(|_| row()).collect();
        let mut modelled = BTreeMap::new();
        for machine in [0, 59, 1000] {
            for at in (4..4 + dimensions).filter(|&at| at != 105) {
                if at == 4 || random.bool() {
                    modelled.insert((machine, at), (random.usize(1..99), random.f64()));
                }
            }
        }
        let mut sample = Self { rows, modelled, metadata: None };
        if random.u8(..4) > 0 {
            sample.metadata = Some(Metadata::read(usual(&sample.settings()).as_bytes()).unwrap());
        }
        sample
    }

    /// Three rows of machine 59, whose dimensions 4 and 5 of three are modelled.
    pub(super) fn small() -> Self {
        let row = |cells: [&str; 3]| (59, cells.map(str::to_owned).to_vec());
        let rows = vec![row(["1", "2", "3"]), row(["4", "5", "6"]), row(["7", "8", "9"])];
        let modelled = [((59, 4), (3, 0.005)), ((59, 5), (2, 0.5))].into();
        let sample = Self { rows, modelled, metadata: None };
        let metadata = Metadata::read(usual(&sample.settings()).as_bytes()).unwrap();
        Self { metadata: Some(metadata), ..sample }
    }

    pub(super) fn expected(&self) -> Outcome {
        let mut outcome = Outcome::default();
        for (second, (machine, cells)) in (0..).zip(&self.rows) {
            let is_read = |&(at, _): &(usize, _)| match self.metadata {
                Some(_) => self.modelled.contains_key(&(*machine, at)),
                None => at != 105,
            };
            let read: Vec<_> = (4..).zip(cells).filter(is_read).collect();
            outcome.unlisted += u64::from(read.is_empty());
            for (at, cell) in read {
                let sensor = Sensor::new(&machine.to_string(), &at.to_string());
                let time = Timestamp::from_secs(1_483_228_800 + second);
                match cell.parse().ok().filter(|value: &f64| value.is_finite()) {
                    Some(value) => outcome.readings.push(Reading::new(sensor, time, value)),
                    None => outcome.missing += 1,
                }
            }
        }
        outcome
    }

    pub(super) fn cells(&self) -> Vec<Vec<String>> {
        let row = |(second, (machine, cells)): (usize, &(u64, Vec<String>))| {
            let front = [&machine.to_string(), "20170101", &format!("01:00:{second:02}"), "13"];
            front.into_iter().map(str::to_owned).chain(cells.iter().cloned()).collect()
        };
        self.rows.iter().enumerate().map(row).collect()
    }

    pub(super) fn csv(&self) -> String {
        self.cells().iter().map(|cells| cells.join(", ") + "\n").collect()
    }

    /// The observation groups. If `local`, each uses the same names for its parts.
    pub(super) fn groups(&self, local: bool) -> Vec<Vec<Statement>> {
        let group = |(row, (machine, cells)): (usize, &(u64, Vec<String>))| {
            let own = if local { 0 } else { row };
            let mut text = format!(
                "debs:ObservationGroup_{row} rdf:type i40:MoldingMachineObservationGroup
                 debs:ObservationGroup_{row} ssn:observationResultTime debs:Timestamp_{own}
                 debs:ObservationGroup_{row} i40:machine plant:Machine_{machine}
                 debs:ObservationGroup_{row} i40:observedCycle debs:Cycle_{own}
                 debs:Cycle_{own} rdf:type i40:Cycle
                 debs:Cycle_{own} iot:valueLiteral int:13
                 debs:Timestamp_{own} rdf:type iot:Timestamp
                 debs:Timestamp_{own} iot:valueLiteral dateTime:2017-01-01T01:00:{row:02}+01:00"
            );
            for (at, cell) in (4..).zip(cells) {
                let id = own * cells.len() + at - 4;
                let datatype = if at == 105 { "string" } else { "double" };
                text += &format!(
                    "\ndebs:ObservationGroup_{row} i40:contains debs:Observation_{id}
                     debs:Observation_{id} rdf:type i40:MoldingMachineObservation
                     debs:Observation_{id} ssn:observationResult debs:Output_{id}
                     debs:Observation_{id} ssn:observedProperty plant:_{machine}_{at}
                     debs:Output_{id} rdf:type ssn:SensorOutput
                     debs:Output_{id} ssn:hasValue debs:Value_{id}
                     debs:Value_{id} rdf:type i40:NumberValue
                     debs:Value_{id} iot:valueLiteral {datatype}:{cell}"
                );
            }
            statements(&text)
        };
        self.rows.iter().enumerate().map(group).collect()
    }

    pub(super) fn ntriples(&self) -> String {
        usual(&self.groups(false).concat())
    }

    /// The metadata's triples.
    pub(super) fn settings(&self) -> Vec<Statement> {
        let sensor = |((machine, at), (clusters, threshold)): (&(u64, usize), &(usize, f64))| {
            let name = format!("_{machine}_{at}");
            statements(&format!(
                "plant:MachineModel_{machine} ssn:hasProperty plant:{name}
                 plant:{name} rdf:type plant:StatefulProperty
                 plant:{name} plant:hasNumberOfClusters int:{clusters}
                 plant:ProbabilityThreshold{name} iot:valueLiteral double:{threshold}
                 plant:ProbabilityThreshold{name} plant:isThresholdForProperty plant:{name}"
            ))
        };
        self.modelled.iter().flat_map(sensor).collect()
    }
}

fn cell(random: &mut Rng) -> String {
    match random.u8(..40) {
        0 => random.choice(["", "NaN", "INF", "-INF", "1e999", "n/a"]).unwrap().to_owned(),
        1 => format!("{:E}", random.f64()),
        2 => random.f64().to_string(),
        3..10 => random.i8(..).to_string(),
        _ => (f64::from(random.i32(-99_999..9_999_999)) / 100.0).to_string(),
    }
}

/// Expands lines of three terms, each `namespace:name` or `datatype:value`.
fn statements(text: &str) -> Vec<Statement> {
    let term = |short: &str| match short.split_once(':').unwrap() {
        ("debs", name) => format!("<{}{name}>", namespace!(Debs)),
        ("rdf", name) => format!("<{}{name}>", namespace!(Rdf)),
        ("ssn", name) => format!("<{}{name}>", namespace!(Ssn)),
        ("i40", name) => format!("<{}{name}>", namespace!(I40)),
        ("iot", name) => format!("<{}{name}>", namespace!(Iot)),
        ("plant", name) => format!("<{}{name}>", namespace!(Plant)),
        (datatype, value) => format!("\"{value}\"^^<{}{datatype}>", namespace!(Xsd)),
    };
    let line = |line: &str| line.split_whitespace().map(term).collect::<Vec<_>>().try_into();
    text.lines().map(|text| line(text).unwrap()).collect()
}

/// The triples as the organisers spell them.
pub(super) fn usual(statements: &[Statement]) -> String {
    statements.iter().map(|terms| terms.join(" ") + " .\n").collect()
}

/// The triples in other legal spellings, with comments and irrelevant triples between them.
pub(super) fn respelled(statements: &[Statement], random: &mut Rng) -> String {
    let mut text = String::new();
    for terms in statements {
        for term in terms {
            text += random.choice(["", " ", " ", "\t", "  "]).unwrap();
            let at = random.usize(1..term.len() - 1);
            let (byte, rest) = (term.as_bytes()[at], &term[at + 1..]);
            match random.u8(..20) {
                0 if byte.is_ascii_alphanumeric() => {
                    text += &format!("{}\\u{byte:04X}{rest}", &term[..at]);
                }
                1 if byte.is_ascii_alphanumeric() => {
                    text += &format!("{}\\U{byte:08x}{rest}", &term[..at]);
                }
                _ => text += term,
            }
        }
        text += random.choice([".", " .", " .", "\t. ", " . # <é> \"", ".#"]).unwrap();
        text += random.choice(["\n", "\n", "\r\n", "\r", "\n\n", "\n# a, b\n"]).unwrap();
        if random.u8(..30) == 0 {
            text += "_:note <urn:says> \"a \\\"word\\\" . #\"@en .\n";
        }
    }
    text.truncate(if random.bool() { text.trim_end().len() } else { text.len() });
    text
}
