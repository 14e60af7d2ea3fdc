//! Decodes a payload: DEBS data, line protocol, JSON objects, delimited rows, or a bare number.

use std::{borrow::Cow, io::Read};

use super::{
    Envelope,
    fast::{SeriesCache, Setting},
    headers::{Headers, TopicHeaders},
    layout::LayoutCache,
};
use crate::{
    error::{Error, Result},
    format::{
        Context, Decoded, debs, influx::LineProtocol, refuse_binary, text::record::Parsed, unpack,
    },
};

/// The most text that a compressed message may hold.
const UNPACKED_BYTES: u64 = 256 << 20;
/// How much is kept of a message that is rejected as a whole.
const REJECTED_BYTES: usize = 1024;

pub(crate) struct MessageDecoder {
    context: Context,
    headers: TopicHeaders,
    layouts: LayoutCache,
    series: SeriesCache,
    points: LineProtocol,
}

impl MessageDecoder {
    /// `header` names the cells of rows on any topic that has not sent a header of its own.
    pub(crate) fn new(context: Context, header: Option<String>) -> Self {
        Self {
            points: LineProtocol::new(&context),
            context,
            headers: TopicHeaders::new(header),
            layouts: LayoutCache::default(),
            series: SeriesCache::default(),
        }
    }

    /// Each topic's last header, which is all that a checkpoint must keep.
    pub(crate) fn headers(&mut self) -> &mut Headers {
        &mut self.headers.by_topic
    }

    /// Reads all of `payload`, and says whether every reading had a time of its own.
    ///
    /// A fault in a message is always a reject, never an error that ends the run.
    pub(crate) fn decode(
        &mut self,
        payload: &[u8],
        envelope: &Envelope<'_>,
        out: &mut Decoded<'_>,
    ) -> bool {
        self.try_decode(payload, envelope, out).unwrap_or_else(|error| {
            let line = payload.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
            out.reject(1, error.to_string(), &line[..line.len().min(REJECTED_BYTES)]);
            false
        })
    }

    fn try_decode(
        &mut self,
        payload: &[u8],
        envelope: &Envelope<'_>,
        out: &mut Decoded<'_>,
    ) -> Result<bool> {
        let Context { table, metadata, .. } = &self.context;
        let mut text = Cow::Borrowed(payload);
        if !payload.is_ascii() || table.encoding.is_some() {
            let mut unpacked = Vec::new();
            unpack(payload, table.encoding)?.take(UNPACKED_BYTES).read_to_end(&mut unpacked)?;
            if unpacked.len() as u64 == UNPACKED_BYTES {
                return Err(Error::input("the message unpacks to 256 MiB or more"));
            }
            text = unpacked.into();
        }
        // The fast path takes no control code, so it needs no check for binary data.
        let setting = Setting { envelope, context: &self.context, layouts: &mut self.layouts };
        if let json @ [b'{', ..] = text.trim_ascii()
            && let Some(timed) = self.series.read(json, setting, out)
        {
            return Ok(timed);
        }
        refuse_binary(&text)?;
        if LineProtocol::recognises(&text, &self.context) {
            return Ok(self.points.read_message(
                &text,
                (envelope.arrived, &envelope.names.whole),
                out,
            ));
        }
        if !table.describes_columns()
            && !text.starts_with(b"{")
            && let Some(mut decoder) = debs::recognise(&text, metadata.as_ref())?
        {
            // A message is whole, so its last row is not one that was cut short.
            let text = [&text[..], b"\n"].concat();
            let (mut rest, mut rejects) = (&text[..], Vec::new());
            let outcome = loop {
                let used = decoder.decode(rest, true, out);
                // A decoder stops while there is a reject to hand over.
                let stopped = !out.rejects.is_empty();
                rejects.append(&mut out.rejects);
                match used {
                    Ok(used) if used > 0 || stopped => rest = &rest[used..],
                    outcome => break outcome,
                }
            };
            out.rejects = rejects;
            return outcome.map(|_| true);
        }
        self.decode_rows(text.trim_ascii(), envelope, out)
    }

    /// The plain path.
    pub(super) fn decode_rows(
        &mut self,
        mut text: &[u8],
        envelope: &Envelope<'_>,
        out: &mut Decoded<'_>,
    ) -> Result<bool> {
        out.missing += u64::from(text.is_empty());
        let Context { table, .. } = &self.context;
        let mut records = self.headers.begin(&mut text, envelope.topic, table)?;
        let mut timed = true;
        loop {
            let start = text;
            let Some(parsed) = records.next(&mut text, true)? else { return Ok(timed) };
            // Unlike a blank line, `{"value":null}` is a missing value.
            let is_blank =
                records.record.width() == 0 && records.record.fields.iter().all(|it| !it.literal);
            let outcome = match parsed {
                Parsed::Header => continue,
                Parsed::Row if is_blank => continue,
                Parsed::Row => (self.layouts.of(&records, table, out))
                    .and_then(|layout| layout.read(&records, envelope, &self.context, out)),
                Parsed::Bad(cause) => Err(cause),
            };
            match outcome {
                Ok(own_time) => timed &= own_time,
                Err(cause) => out.reject(records.line, cause, records.source(start, text)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        event::Timestamp,
        format::{Table, TopicNames},
    };

    /// What each message on the topic `p7/oil` gives: readings with their second, or `!`.
    fn read(table: Table, messages: &[&[u8]]) -> Vec<String> {
        let mut decoder = MessageDecoder::new(Context { table, ..Context::default() }, None);
        let [machine, sensor, whole] = ["p7", "oil", "p7"].map(String::from);
        let names = TopicNames { machine, sensor, whole, ..TopicNames::default() };
        let envelope = Envelope { topic: "p7/oil", names, arrived: Timestamp::from_secs(99) };
        let describe = |payload: &&[u8]| {
            let mut readings = Vec::new();
            let mut out = Decoded::new(&mut readings, usize::MAX);
            decoder.decode(payload, &envelope, &mut out);
            let rejects = vec!["!".to_owned(); out.rejects.len()];
            let found = readings.iter().map(|it| {
                format!(
                    "{}@{}={}",
                    it.sensor(),
                    it.time().as_nanos() / 1_000_000_000 % 100,
                    it.value()
                )
            });
            found.chain(rejects).collect::<Vec<_>>().join(" ")
        };
        messages.iter().map(describe).collect()
    }

    const CASES: &[(&str, &str)] = &[
        (" 61.5\n", "p7/oil@99=61.5"),
        ("1700000005", "p7/oil@99=1700000005"),
        ("true", "p7/oil@99=1"),
        ("NaN", ""),
        ("", ""),
        (r#"{"machine":1,"value":2}"#, "1/oil@99=2"),
        (r#"{"machine":1.5,"value":2}"#, "p7/oil.machine@99=1.5 p7/oil@99=2"),
        ("1700000005,2", "p7/oil@5=2"),
        ("1700000005;2,5", "p7/oil@5=2.5"),
        ("2024-01-01 00:00:05,m,s,2\n2024-01-01 00:00:06,m,t,3", "m/s@5=2 m/t@6=3"),
        ("2024-01-01 00:00:05,m,s,NaN", ""),
        (r#"{"value":2,"unit":"bar","battery":90}"#, "p7/oil@99=2 p7/oil.battery@99=90"),
        (
            r#"{"ts":1700000005000,"a":1,"b":{"c":2},"state":"on"}"#,
            "p7/a@5=1 p7/b.c@5=2 p7/state@5=1",
        ),
        (r#"[{"sensor":"s","value":1},{"device":"d","value":2}]"#, "p7/s@99=1 d/oil@99=2"),
        ("{\n  \"value\": null\n}", ""),
        ("59, 20170101, 01:00:05, 13, 1.5, 2", "59/4@5=1.5 59/5@5=2"),
        ("a,b\n1,2", "p7/a@99=1 p7/b@99=2"),
        ("oops", "!"),
        ("more\noops", "!"),
        ("not,a,reading", "!"),
        ("yesterday,m,s,2", "!"),
        ("2024-01-01 00:00:05,m,s,oops", "!"),
        ("[1,2,3]", "!"),
        (r#"{"value":"oops"}"#, "!"),
        (r#"{"time":"soon","value":1}"#, "!"),
        (r#"{"time":"03/04/2024 08:00","value":1}"#, "!"),
        (r#"{"sensor":"","value":1}"#, "!"),
        (r#"{"state":"fine"}"#, "!"),
        (
            "pumps,pump=P1 a=1,b=2i 1700000005\nfan c=t",
            "P1/pumps.a@5=1 P1/pumps.b@5=2 p7/fan.c@99=1",
        ),
        ("OFF", "p7/oil@99=0"),
        ("61.5 °C", "p7/oil@99=61.5"),
        (r#"{"pump":"RUN","mode":"FAULT","heat":"error"}"#, "p7/pump@99=3 p7/mode@99=5"),
        (
            r#"{"device":"d","rows":[{"ts":1700000005,"a":1},{"ts":1700000006,"a":2}]}"#,
            "d/a@5=1 d/a@6=2",
        ),
    ];

    #[test]
    fn a_header_names_the_rows_that_follow_it() {
        let messages =
            ["time,a,b", "1700000005,1,2", "junk,in,between", "1700000006,3,4", "5,6", "7"];
        let found = read(Table::new(), &messages.map(str::as_bytes));
        assert_eq!(found, ["", "p7/a@5=1 p7/b@5=2", "!", "p7/a@6=3 p7/b@6=4", "!", "p7/oil@99=7"]);
    }

    #[test]
    fn a_name_is_bounded() {
        let named = |bytes| format!(r#"{{"sensor":"{}","value":1}}"#, "s".repeat(bytes));
        let found = read(Table::new(), &[named(512).as_bytes(), named(513).as_bytes()]);
        assert!(found[0].ends_with("=1") && found[1] == "!", "{found:?}");
    }

    #[test]
    fn settings_overrule_guesses() {
        let table = Table::new().time_column("at").machine("m").ignore("b*");
        let found = read(table, &[br#"{"at":7,"a":1,"b":2}"#, br#"{"a":1}"#]);
        assert_eq!(found, ["m/a@7=1", "!"]);
        let long = ["s", "t"].map(|name| format!(r#"{{"sensor":"{name}","value":1}}"#));
        let found = read(Table::new().choose("t"), &[long[0].as_bytes(), long[1].as_bytes()]);
        assert_eq!(found, ["", "p7/t@99=1"]);
    }

    proptest! {
        #![proptest_config(crate::format::seeded(50))]

        #[test]
        fn a_message_is_read_the_same_whatever_came_before(
            cases in Just(CASES.to_vec()).prop_shuffle(),
            cuts in prop::collection::vec(any::<(prop::sample::Index, u8)>(), CASES.len()),
        ) {
            let damaged = cases.iter().zip(cuts).map(|((text, _), (cut, byte))| {
                [&text.as_bytes()[..cut.index(text.len() + 1)], &[byte]].concat()
            });
            let damaged: Vec<_> = damaged.collect();
            let messages = damaged.iter().map(Vec::as_slice).chain(cases.iter().map(|it| it.0.as_bytes()));
            let found = read(Table::new(), &messages.collect::<Vec<_>>());
            for ((text, expected), found) in cases.iter().zip(&found[damaged.len()..]) {
                prop_assert_eq!(found, expected, "{}", text);
            }
        }
    }
}
