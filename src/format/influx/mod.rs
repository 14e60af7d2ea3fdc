//! InfluxDB's line protocol: `pumps,pump=P1 oil=60.2,flow=4.7 1710403200000000000`.
//!
//! A line says for itself which of its parts are names, values and the time, so nothing is
//! guessed from other lines, and a file is read just as a broker's messages are.

mod decoder;
mod line;
mod names;
#[cfg(test)]
mod tests;

pub(crate) use self::{decoder::LineProtocol, names::OWN_MEASUREMENT};
