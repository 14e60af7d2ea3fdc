//! How far back a model looks.

use std::{fmt, str::FromStr, time::Duration};

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    event::parse_duration,
};

/// How far back a model looks: a number of readings, or a length of time.
///
/// A window by count has warmed up when it is full. A window by time holds the readings that
/// are less than its length old, by [`Sample::clock`](crate::Sample::clock), and has warmed up
/// once a reading has left it.
///
/// ```
/// use std::time::Duration;
/// use streamlearner::model::Window;
///
/// assert_eq!("10".parse::<Window>()?, Window::Count(10));
/// assert_eq!("5m".parse::<Window>()?, Window::Time(Duration::from_secs(300)));
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Window {
    /// The last so many readings, up to [`MAX_COUNT`](Self::MAX_COUNT).
    Count(usize),
    /// The readings of the last so long, but only the newest [`MAX_TIMED`](Self::MAX_TIMED).
    Time(Duration),
    // A window is stored by its position and its name, so new kinds go here.
}

impl Window {
    /// The largest window by count.
    pub const MAX_COUNT: usize = 1_000_000;

    /// The most readings that a window by time holds, even if the clock stands still.
    pub const MAX_TIMED: usize = 100_000;

    /// The most readings that the window ever holds.
    pub(super) fn limit(self) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Time(_) => Self::MAX_TIMED,
        }
    }
}

impl From<usize> for Window {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

impl From<Duration> for Window {
    fn from(length: Duration) -> Self {
        Self::Time(length)
    }
}

impl FromStr for Window {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let length = || parse_duration(text).map(Self::Time);
        text.parse().ok().map(Self::Count).or_else(length).ok_or_else(|| {
            let expected = "a number of readings such as 10, or a time such as 30s, 5m or 2h";
            Error::parameter("window", expected, format_args!("{text:?}"))
        })
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Count(count) => count.fmt(f),
            Self::Time(length) => {
                let length = SignedDuration::try_from(length).unwrap_or(SignedDuration::MAX);
                f.pad(&format!("{length:#}").replace(' ', ""))
            }
        }
    }
}

/// For `#[serde(with)]`: an optional [`Window`] as users write it, such as `10` or `"5m"`.
pub(crate) mod text {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    use super::Window;

    #[derive(Serialize, Deserialize)]
    #[serde(untagged, expecting = "a number of readings such as 10, or a time such as \"5m\"")]
    enum Written {
        Count(usize),
        Text(String),
    }

    pub(crate) fn serialize<S: Serializer>(
        window: &Option<Window>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let written = window.map(|window| match window {
            Window::Count(count) => Written::Count(count),
            Window::Time(_) => Written::Text(window.to_string()),
        });
        written.serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<Window>, D::Error> {
        match Option::deserialize(from)? {
            None => Ok(None),
            Some(Written::Count(count)) => Ok(Some(Window::Count(count))),
            Some(Written::Text(text)) => text.parse().map(Some).map_err(D::Error::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_round_trips() {
        for text in ["10", "250ms", "30s", "5m", "1h30m", "48h"] {
            assert_eq!(text.parse::<Window>().unwrap().to_string(), text);
        }
        assert_eq!("2d".parse::<Window>().unwrap().to_string(), "48h");
        assert_eq!("1.5 min".parse::<Window>().unwrap().to_string(), "1m30s");
    }

    #[test]
    fn a_setting_serialises_as_users_write_it() {
        #[derive(Serialize, Deserialize)]
        struct Setting(#[serde(with = "text")] Option<Window>);

        let json = r#"[10,"1h30m",null]"#;
        let settings: Vec<Setting> = serde_json::from_str(json).unwrap();
        assert_eq!(settings[1].0, Some(Window::Time(Duration::from_secs(5400))));
        assert_eq!(serde_json::to_string(&settings).unwrap(), json);
    }

    #[test]
    fn nonsense_is_refused_by_name() {
        for text in ["", "-3", "1.5", "-5s", "ten", "1 month", "99999999999999999999999"] {
            let error = text.parse::<Window>().unwrap_err().to_string();
            assert!(error.starts_with("window must be"), "{text}: {error}");
        }
    }
}
