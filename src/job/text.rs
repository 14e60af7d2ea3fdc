//! Lengths of time as users write them, in flags and in a serialised job.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serializer, de::Error};

use crate::{connector::Lateness, event::parse_duration, model::Window};

/// A setting that is written as text.
pub(crate) trait Text: Sized {
    /// The error says what was expected.
    fn parse(text: &str) -> Result<Self, String>;

    fn show(&self) -> String;
}

impl Text for Duration {
    fn parse(text: &str) -> Result<Self, String> {
        let length = if text == "0" { Some(Self::ZERO) } else { parse_duration(text) };
        length.ok_or_else(|| "expected a length of time, such as 250ms, 30s, 5m, 2h or 7d".into())
    }

    fn show(&self) -> String {
        Window::Time(*self).to_string()
    }
}

impl Text for Lateness {
    fn parse(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        Duration::parse(text).map(Self::Within).map_err(|expected| expected + ", or `all`")
    }

    fn show(&self) -> String {
        match self {
            Self::Within(span) => span.show(),
            Self::All => "all".into(),
        }
    }
}

pub(crate) fn positive_duration(text: &str) -> Result<Duration, String> {
    let length = Duration::parse(text)?;
    if length.is_zero() { Err("must be longer than zero".into()) } else { Ok(length) }
}

pub(crate) fn period(text: &str) -> Result<Window, &'static str> {
    text.parse().map_err(|_| "expected a number of readings, or a time such as 30s, 2h or 7d")
}

pub(super) fn serialize<S: Serializer>(value: &impl Text, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&value.show())
}

pub(super) fn deserialize<'de, T: Text, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    T::parse(&String::deserialize(from)?).map_err(Error::custom)
}

/// For `#[serde(with)]` on an `Option`.
pub(super) mod optional {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    use super::Text;

    pub(in crate::job) fn serialize<S: Serializer>(
        value: &Option<impl Text>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        value.as_ref().map(Text::show).serialize(to)
    }

    pub(in crate::job) fn deserialize<'de, T: Text, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<T>, D::Error> {
        let text = Option::<String>::deserialize(from)?;
        text.as_deref().map(T::parse).transpose().map_err(Error::custom)
    }
}
