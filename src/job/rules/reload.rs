//! Where the rules' text comes from, at the start and whenever it changes.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::{
    error::{Error, ErrorKind, Result},
    job::{Messages, paths::url},
};

const MAX_BYTES: usize = 1 << 20;
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// What was read, or why it could not be.
type Content = Result<Vec<u8>, (ErrorKind, String)>;

pub(super) struct RulesText {
    /// The file or topic as messages name it, with no credentials.
    pub(super) name: String,
    place: Place,
    /// The content that `poll` last gave.
    known: Option<Content>,
}

enum Place {
    /// With what the last look found, and when that was.
    File(PathBuf, Option<(Content, Instant)>),
    #[cfg(feature = "mqtt")]
    Topic(Box<crate::connector::Inbox>),
}

#[cfg_attr(not(feature = "mqtt"), expect(unused_variables, reason = "only a topic needs them"))]
impl RulesText {
    pub(super) fn open(path: &Path, messages: &Messages) -> Result<Self> {
        let (name, place) = match url(path) {
            None => (path.display().to_string(), Place::File(path.into(), None)),
            #[cfg(feature = "mqtt")]
            Some(url) if url.to_lowercase().starts_with("mqtt") => {
                let retained = match url.split_once('?') {
                    Some((_, all)) if all.split('&').any(|it| it.starts_with("retain")) => {
                        url.into()
                    }
                    Some(_) => format!("{url}&retain=true"),
                    None => format!("{url}?retain=true"),
                };
                let broker = crate::job::broker::locate(&retained, messages)?;
                (broker.address.to_string(), Place::Topic(broker.inbox()?.into()))
            }
            Some(url) => {
                let scheme = url.split(':').next().unwrap_or_default();
                return Err(Error::parameter("RULES", "a file or an MQTT topic", scheme));
            }
        };
        Ok(Self { name, place, known: None })
    }

    /// The text, if it is new. A topic is waited on for this long.
    ///
    /// The outer error ends the run, and the inner one is only a bad update.
    pub(super) fn poll(&mut self, timeout: Duration) -> Result<Option<Result<String>>> {
        let content = match &mut self.place {
            Place::File(_, Some((_, looked))) if looked.elapsed() < LOOK_EVERY => None,
            // A pipe can be read only once.
            Place::File(path, Some(_)) if path.exists() && !path.is_file() => None,
            Place::File(path, last) => {
                let found = read(path).map_err(|error| (error.kind(), error.to_string()));
                // The file may be half written, so two looks in a row must agree.
                let before = last.replace((found.clone(), Instant::now()));
                before.is_none_or(|(before, _)| before == found).then_some(found)
            }
            #[cfg(feature = "mqtt")]
            Place::Topic(inbox) => {
                let message = inbox.next(timeout)?;
                inbox.commit();
                message.map(|message| Ok(message.content.payload))
            }
        };
        let Some(content) = content.filter(|it| Some(it) != self.known.as_ref()) else {
            return Ok(None);
        };
        self.known = Some(content.clone());
        Ok(Some(match content {
            Ok(bytes) if bytes.len() > MAX_BYTES => Err(Error::usage("the rules are over 1 MiB")),
            Ok(bytes) => {
                String::from_utf8(bytes).map_err(|_| Error::usage("the rules are not UTF-8"))
            }
            Err((kind, cause)) => Err(Error::new(kind, cause)),
        }))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
