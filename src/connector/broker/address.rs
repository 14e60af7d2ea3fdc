//! A broker's URL, taken apart.
//!
//! A general parser will not do: in a topic, `#` and `+` are wildcards and stand for themselves.

use std::{fmt, fs, str::FromStr};

use percent_encoding::percent_decode_str;

use crate::error::{Error, ErrorKind, Result};

/// The options that say which data is meant, and so belong in messages.
const SHOWN: [&str; 3] = ["queue", "exchange", "group"];

/// `SCHEME://[USER[:PASSWORD]@]HOST[:PORT][/PATH][?KEY=VALUE&...]`
///
/// Its `Display`, its `Debug` and its errors never show credentials.
#[derive(Clone)]
pub(crate) struct Address {
    pub(crate) scheme: String,
    pub(crate) host: String,
    pub(crate) port: Option<u16>,
    /// The path, without the slash that follows the host.
    pub(crate) path: String,
    pub(crate) user: Option<String>,
    pub(crate) password: Option<String>,
    /// The options that have not been taken yet.
    pub(crate) options: Vec<(String, String)>,
    /// The keys that were asked for, to list when an option is unknown.
    known: Vec<&'static str>,
    shown: String,
}

impl Address {
    pub(crate) fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once("://").ok_or_else(|| malformed("a scheme"))?;
        let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if rest.contains('@') {
            // All before the `@` could be a password, so the error must not quote the URL.
            return Err(malformed("%2F for / and %3F for ? in a password, and %40 for a later @"));
        }
        let (login, server) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = split(login, ':');
        let (host, port) = match server.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
            _ => (server, None),
        };
        if host.is_empty() {
            return Err(malformed("a host"));
        }
        let port = port.map(str::parse).transpose().map_err(|_| malformed("a port's number"))?;
        let (path, query) = split(rest, '?');
        let pairs = query.unwrap_or("").split('&').filter(|pair| !pair.is_empty());
        let pairs = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "true")));

        let mut shown = format!("{scheme}://{server}{path}");
        for (nth, (key, value)) in pairs.clone().filter(|(key, _)| SHOWN.contains(key)).enumerate()
        {
            shown += &format!("{}{key}={value}", if nth == 0 { '?' } else { '&' });
        }
        Ok(Self {
            scheme: scheme.to_ascii_lowercase(),
            host: host.trim_matches(['[', ']']).to_owned(),
            port,
            path: decode(path.strip_prefix('/').unwrap_or(path))?,
            user: (!user.is_empty()).then(|| decode(user)).transpose()?,
            password: password.map(decode).transpose()?,
            options: pairs.map(|(k, v)| Ok((decode(k)?, decode(v)?))).collect::<Result<_>>()?,
            known: Vec::new(),
            shown,
        })
    }

    /// Takes the option `key` out, if it is there.
    pub(crate) fn take<T: FromStr>(&mut self, key: &'static str, form: &str) -> Result<Option<T>> {
        self.known.push(key);
        let value = self.options.extract_if(.., |option| option.0 == key).last();
        let parse = |(_, value): (_, String)| {
            value.parse().map_err(|_| Error::parameter(key, form, format_args!("{value:?}")))
        };
        value.map(parse).transpose()
    }

    pub(crate) fn text(&mut self, key: &'static str) -> Result<Option<String>> {
        self.take(key, "text")
    }

    pub(crate) fn switch(&mut self, key: &'static str) -> Result<Option<bool>> {
        self.take(key, "true or false")
    }

    /// Takes the user and password from the file that `credentials` names, if it is there.
    pub(crate) fn read_credentials(&mut self) -> Result<()> {
        let Some(path) = self.text("credentials")? else { return Ok(()) };
        let text = fs::read_to_string(&path).map_err(|error| Error::from(error).at(&path))?;
        let Some((user, password)) = text.lines().next().and_then(|line| line.split_once(':'))
        else {
            return Err(Error::new(ErrorKind::Parameter, "expected USER:PASSWORD").at(path));
        };
        (self.user, self.password) = (Some(user.into()), Some(password.into()));
        Ok(())
    }

    /// Whether its queue is one of the DEBS 2017 challenge, which all have the same prefix.
    pub(crate) fn is_challenge(&self) -> bool {
        self.options.iter().any(|(key, value)| key == "queue" && value.starts_with("hobbit."))
    }

    /// Refuses any option that has not been taken.
    pub(crate) fn refuse_others(&self) -> Result<()> {
        let Some((key, _)) = self.options.first() else { return Ok(()) };
        let known = format_args!("one of {}", self.known.join(", "));
        Err(Error::parameter("an option", known, format_args!("{key:?}")))
    }
}

fn split(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn decode(text: &str) -> Result<String> {
    Ok(percent_decode_str(text).decode_utf8().map_err(|_| malformed("UTF-8"))?.into_owned())
}

fn malformed(expected: &str) -> Error {
    let cause = format!("a broker's URL is SCHEME://HOST:PORT/PATH?OPTIONS; expected {expected}");
    Error::new(ErrorKind::Parameter, cause)
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.shown)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_stand_for_themselves() {
        let mut address = Address::parse("MQTT://me:p%2F@ss@[::1]:18/a/+/#?client=x%26y").unwrap();
        assert_eq!((&*address.scheme, &*address.host, address.port), ("mqtt", "::1", Some(18)));
        assert_eq!(address.path, "a/+/#");
        assert_eq!(address.user.as_deref().zip(address.password.as_deref()), Some(("me", "p/@ss")));
        assert!(address.refuse_others().is_err());
        assert_eq!(address.text("client").unwrap().as_deref(), Some("x&y"));
        assert!(address.refuse_others().is_ok());
        assert_eq!(Address::parse("mqtt://[::1]/%23").unwrap().path, "#");
    }

    #[test]
    fn no_password_is_shown_however_it_is_misplaced() {
        for url in [
            "amqp://me:secret@host/v?queue=q",
            "amqp://me:1/secret@host/v",
            "amqp://me:x@y?secret@host/v",
            "amqp://me:secret/v",
            "amqp://me:secret%ff@host",
            "amqp://host?password=secret",
            "me:secret@host",
        ] {
            let address = Address::parse(url).map(|it| (it.refuse_others(), it));
            assert!(!format!("{address:?}").contains("secret"), "{address:?}");
        }
    }
}
