/// What a result of `detect` or of a rule says besides its sensor, time and value.
///
/// A result that is read back as a [`Reading`](super::Reading) carries it, for rules to test.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Attributes {
    /// An incident's status, such as `opened`; empty for other results.
    pub(crate) status: String,
    /// The rule that gave the result; empty for a result of `detect`.
    pub(crate) rule: String,
    pub(crate) score: Option<f64>,
}
