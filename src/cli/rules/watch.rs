//! Where the rules' text comes from, at the start and whenever it changes.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::{
    cli::broker,
    connector::Inbox,
    error::{Error, ErrorKind, Result},
};

const MAX_BYTES: usize = 1 << 20;
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// What was read, or why it could not be.
type Content = Result<Vec<u8>, (ErrorKind, String)>;

pub(super) struct Watch {
    /// As messages give it, with no credentials.
    pub(super) name: String,
    origin: Origin,
    /// The last that was handed on.
    known: Option<Content>,
}

enum Origin {
    /// With what the last look found, and when that was.
    File(PathBuf, Option<(Content, Instant)>),
    Topic(Box<Inbox>),
}

impl Watch {
    pub(super) fn open(place: &Path) -> Result<Self> {
        let Some(url) = broker::url(place) else {
            let origin = Origin::File(place.into(), None);
            return Ok(Self { name: place.display().to_string(), origin, known: None });
        };
        let address = broker::locate(url)?.address;
        if !address.scheme.starts_with("mqtt") {
            return Err(Error::parameter("RULES", "a file or an MQTT topic", address));
        }
        let options = url.split_once('?').map(|(_, options)| options);
        let retained = match options {
            Some(all) if all.split('&').any(|it| it.starts_with("retain")) => url.to_owned(),
            Some(_) => format!("{url}&retain=true"),
            None => format!("{url}?retain=true"),
        };
        let origin = Origin::Topic(broker::locate(&retained)?.inbox()?.into());
        Ok(Self { name: address.to_string(), origin, known: None })
    }

    /// The text, if it is new. A topic is waited on for this long.
    ///
    /// The outer error ends the run, and the inner one is only a bad update.
    pub(super) fn poll(&mut self, patience: Duration) -> Result<Option<Result<String>>> {
        let content = match &mut self.origin {
            Origin::File(_, Some((_, looked))) if looked.elapsed() < LOOK_EVERY => None,
            // A pipe can be read only once.
            Origin::File(path, Some(_)) if path.exists() && !path.is_file() => None,
            Origin::File(path, last) => {
                let found = read(path).map_err(|error| (error.kind(), error.to_string()));
                // A file that is being written must first come to rest.
                let before = last.replace((found.clone(), Instant::now()));
                before.is_none_or(|(before, _)| before == found).then_some(found)
            }
            Origin::Topic(inbox) => {
                let message = inbox.next(patience)?;
                inbox.commit();
                message.map(|message| Ok(message.payload))
            }
        };
        let Some(content) = content.filter(|it| Some(it) != self.known.as_ref()) else {
            return Ok(None);
        };
        self.known = Some(content.clone());
        let refused = |cause| Error::new(ErrorKind::Parameter, cause);
        Ok(Some(match content {
            Ok(bytes) if bytes.len() > MAX_BYTES => Err(refused("the rules are over 1 MiB")),
            Ok(bytes) => String::from_utf8(bytes).map_err(|_| refused("the rules are not UTF-8")),
            Err((kind, cause)) => Err(Error::new(kind, cause)),
        }))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
