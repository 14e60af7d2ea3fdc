//! The triples of the DEBS 2017 Grand Challenge, byte for byte as its organisers lay them out.

use std::{
    fmt::Display,
    io::{self, Write},
};

const DEBS: &str = "<http://project-hobbit.eu/resources/debs2017#";
const I40: &str = "<http://www.agtinternational.com/ontologies/I4.0#";
const IOT: &str = "<http://www.agtinternational.com/ontologies/IoTCore#";
const META: &str = "<http://www.agtinternational.com/ontologies/WeidmullerMetadata#";
const OWL: &str = "<http://www.w3.org/2002/07/owl#";
const SSN: &str = "<http://purl.oclc.org/NET/ssnx/ssn#";
const XSD: &str = "^^<http://www.w3.org/2001/XMLSchema#";
const TYPE: &str = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>";

/// The triples that open observation group `id`.
pub(super) fn group(
    text: &mut Vec<u8>,
    id: u64,
    machine: usize,
    cycle: u64,
    time: impl Display,
) -> io::Result<()> {
    write!(
        text,
        "{DEBS}ObservationGroup_{id}> {TYPE} {I40}MoldingMachineObservationGroup> .\n\
         {DEBS}ObservationGroup_{id}> {SSN}observationResultTime> {DEBS}Timestamp_{id}> .\n\
         {DEBS}ObservationGroup_{id}> {I40}machine> {META}Machine_{machine}> .\n\
         {DEBS}ObservationGroup_{id}> {I40}observedCycle> {DEBS}Cycle_{id}> .\n\
         {DEBS}Cycle_{id}> {TYPE} {I40}Cycle> .\n\
         {DEBS}Cycle_{id}> {IOT}valueLiteral> \"{cycle}\"{XSD}int> .\n\
         {DEBS}Timestamp_{id}> {TYPE} {IOT}Timestamp> .\n\
         {DEBS}Timestamp_{id}> {IOT}valueLiteral> \"{time}\"{XSD}dateTime> .\n"
    )
}

/// The triples of observation `id`: a value of the XSD type `kind`, of a machine's dimension.
///
/// They are nearly all of the data, so their parts are appended directly: `write!` is slower.
pub(super) fn observation(
    text: &mut Vec<u8>,
    group: u64,
    id: u64,
    (machine, dimension): (usize, usize),
    kind: &str,
    push_value: impl FnOnce(&mut Vec<u8>),
) {
    let [a, b, c, d] = &mut [itoa::Buffer::new(); 4];
    let (group, id) = (a.format(group), b.format(id));
    let (machine, dimension) = (c.format(machine), d.format(dimension));
    macro_rules! push {
        ($($part:expr),*) => { $(text.extend_from_slice($part.as_bytes());)* };
    }
    push!(DEBS, "ObservationGroup_", group, "> ", I40, "contains> ");
    push!(DEBS, "Observation_", id, "> .\n");
    push!(DEBS, "Observation_", id, "> ", TYPE, " ", I40, "MoldingMachineObservation> .\n");
    push!(DEBS, "Observation_", id, "> ", SSN, "observationResult> ", DEBS, "Output_", id, "> .\n");
    push!(DEBS, "Observation_", id, "> ", SSN, "observedProperty> ");
    push!(META, "_", machine, "_", dimension, "> .\n");
    push!(DEBS, "Output_", id, "> ", TYPE, " ", SSN, "SensorOutput> .\n");
    push!(DEBS, "Output_", id, "> ", SSN, "hasValue> ", DEBS, "Value_", id, "> .\n");
    push!(DEBS, "Value_", id, "> ", TYPE, " ", I40, "NumberValue> .\n");
    push!(DEBS, "Value_", id, "> ", IOT, "valueLiteral> \"");
    push_value(text);
    push!("\"", XSD, kind, "> .\n");
}

/// The metadata that introduces a machine.
pub(super) fn machine(out: &mut dyn Write, machine: usize) -> io::Result<()> {
    write!(
        out,
        "{META}Machine_{machine}> {TYPE} {META}MoldingMachine> .\n\
         {META}Machine_{machine}> {IOT}hasModel> {META}MachineModel_{machine}> .\n\
         {META}MachineModel_{machine}> {TYPE} {I40}MachineType> .\n\
         {META}MachineModel_{machine}> {TYPE} {OWL}NamedIndividual> .\n"
    )
}

/// The metadata of a modelled dimension, with the challenge's usual threshold.
pub(super) fn property(
    out: &mut dyn Write,
    machine: usize,
    dimension: usize,
    clusters: usize,
) -> io::Result<()> {
    let property = format!("{META}_{machine}_{dimension}>");
    let threshold = format!("{META}ProbabilityThreshold_{machine}_{dimension}>");
    // The two spaces in the last triple are the organisers' own.
    write!(
        out,
        "{META}MachineModel_{machine}> {SSN}hasProperty> {property} .\n\
         {property} {TYPE} {META}StatefulProperty> .\n\
         {property} {META}hasNumberOfClusters> \"{clusters}\"{XSD}int> .\n\
         {threshold} {TYPE} {META}ProbabilityThreshold> .\n\
         {threshold} {IOT}valueLiteral> \"0.005\"{XSD}double> .\n\
         {threshold}  {META}isThresholdForProperty> {property} .\n"
    )
}
