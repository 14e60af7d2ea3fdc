//! An anomaly as the DEBS 2017 challenge writes it.

use std::fmt::Write;

use crate::{event::Sensor, model::Finding};

const DEBS: &str = "http://project-hobbit.eu/resources/debs2017#";
const RESULTS: &str = "http://www.agtinternational.com/ontologies/DEBSAnalyticResults#";
const METADATA: &str = "http://www.agtinternational.com/ontologies/WeidmullerMetadata#";
const MACHINE: &str = "http://www.agtinternational.com/ontologies/I4.0#machine";
const TYPE: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type";
const DOUBLE: &str = "http://www.w3.org/2001/XMLSchema#double";

pub(super) struct Anomaly<'a> {
    sensor: &'a Sensor,
    start_index: u64,
    probability: f64,
}

impl<'a> Anomaly<'a> {
    pub(super) fn of(finding: &'a Finding) -> Option<Self> {
        let verdict = finding.verdict().filter(|verdict| verdict.is_anomaly())?;
        Some(Self {
            sensor: finding.sensor(),
            start_index: verdict.start_index().unwrap_or(finding.index()),
            probability: verdict.probability().unwrap_or(1.0 - verdict.score()),
        })
    }

    pub(super) fn write(&self, number: u64, out: &mut Vec<u8>) {
        let Self { sensor, start_index, probability } = self;
        let (machine, dimension) = (iri_part(sensor.machine()), iri_part(sensor.name()));
        let it = format!("<{DEBS}Anomaly_{number}>");
        let triples = format!(
            "{it} <{TYPE}> <{RESULTS}Anomaly> .\n\
             {it} <{MACHINE}> <{METADATA}Machine_{machine}> .\n\
             {it} <{RESULTS}inAbnormalDimension> <{METADATA}_{machine}_{dimension}> .\n\
             {it} <{RESULTS}hasTimeStamp> <{DEBS}Timestamp_{start_index}> .\n\
             {it} <{RESULTS}hasProbabilityOfObservedAbnormalSequence> \
             \"{probability:?}\"^^<{DOUBLE}> .\n"
        );
        out.extend_from_slice(triples.as_bytes());
    }
}

/// Percent-encodes a name. That includes `_`, which parts machine from dimension.
fn iri_part(name: &str) -> String {
    name.bytes().fold(String::new(), |mut part, byte| {
        if byte.is_ascii_alphanumeric() || b"-.".contains(&byte) {
            part.push(byte.into());
        } else {
            let _ = write!(part, "%{byte:02X}");
        }
        part
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_gives_five_legal_triples() {
        let sensor = &Sensor::new("a_b> <c", "=SUM(A1) \"é\"\n\x1b#%");
        let mut out = Vec::new();
        Anomaly { sensor, start_index: 3, probability: 1e-9 }.write(0, &mut out);
        let triples = oxttl::NTriplesParser::new().for_slice(&out);
        let objects: Vec<_> = triples.map(|triple| triple.unwrap().object.to_string()).collect();
        assert_eq!(objects.len(), 5);
        assert_eq!(objects[1], format!("<{METADATA}Machine_a%5Fb%3E%20%3Cc>"));
    }
}
