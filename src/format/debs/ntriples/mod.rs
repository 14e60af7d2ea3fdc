//! The challenge's N-Triples: an observation group for each row.
//!
//! A group that is spelled as the organisers spell it is matched against a [`template`]. Any other
//! is parsed line by line into [`facts`], from which a [`group`] is put together.

mod facts;
mod group;
mod template;

use self::{group::Groups, template::Template};
use super::{
    sensors::SensorSet,
    triple::{self, Namespace, Term},
};
use crate::{
    error::{Error, Result},
    format::{
        Attempt, Decoded, Decoder, FastPath, Note, Passage,
        lines::{Lines, non_blank_lines},
    },
};

/// Whether `head` is N-Triples; an error if it is the metadata.
pub(super) fn recognise(head: &[u8]) -> Result<bool> {
    let lines = || non_blank_lines(head).filter(|line| !line.starts_with(b"#")).take(32);
    let is_triple = |line: &[u8]| triple::general(line, |_| Ok(())).is_ok();
    let begins_like_a_triple = |line: &[u8]| match line {
        [b'<', rest @ ..] => {
            let scheme = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            rest[scheme..].starts_with(b":/") || is_triple(line)
        }
        _ => line.starts_with(b"_:"),
    };
    // The first line may be the damaged one, as in a file that has lost its beginning.
    let mut first = lines();
    if !first.next().is_some_and(begins_like_a_triple)
        && !first.next().is_some_and(|line| line.starts_with(b"<") && is_triple(line))
    {
        return Ok(false);
    }
    let (mut data, mut metadata) = (false, false);
    for line in lines() {
        // The decoder will report a malformed line, with its number.
        let _ = triple::general(line, |triple| {
            data |= triple.subject.0 == Namespace::Debs;
            metadata |= triple.predicate.0 == Namespace::Plant
                || triple.object == Term(Namespace::Plant, b"StatefulProperty");
            Ok(())
        });
    }
    if metadata && !data {
        return Err(Error::input("expected data, found DEBS metadata; give it with --metadata"));
    }
    Ok(true)
}

#[derive(Debug)]
pub(super) struct NTriples {
    lines: Lines,
    groups: Groups,
    /// Made once the first group has shown how many dimensions a group has.
    template: Option<Template>,
    summarised: bool,
    /// The first lines of the group that was closed last, and of the one after it.
    starts: (u64, u64),
}

impl NTriples {
    pub(super) fn new(sensors: SensorSet) -> Self {
        let groups = Groups::new(sensors);
        Self { lines: Lines::default(), groups, template: None, summarised: false, starts: (0, 1) }
    }

    fn begin_next_group(&mut self) {
        self.starts = (self.starts.1, self.lines.count() + 1);
    }

    /// Takes a whole group by the template, or else one line. Returns whether it took anything.
    fn advance(&mut self, text: &mut &[u8], end: bool, out: &mut Decoded<'_>) -> Result<bool> {
        if self.groups.is_between() {
            if self.template.is_none() {
                self.template = self.groups.template();
            }
            let can_wait = !end && !out.idle;
            match self.template.as_mut().map(|template| template.take(text, 1, can_wait, out)) {
                Some(Attempt::Taken { bytes, lines }) => {
                    *text = &text[bytes..];
                    self.lines.skip(lines);
                    self.begin_next_group();
                    return Ok(true);
                }
                Some(Attempt::Short) if can_wait => return Ok(false),
                _ => {}
            }
        }
        let (before, mut begins_another) = ((*text, self.lines.clone()), false);
        let took = triple::take(&mut self.lines, text, end, |triple, line| {
            begins_another = !self.groups.add(triple, line)?;
            Ok(())
        })?;
        if begins_another {
            // The line is put back, so that the template can try the group that it begins.
            (*text, self.lines) = before;
            self.groups.close(out)?;
            self.begin_next_group();
        }
        Ok(took)
    }

    fn advance_while_room(&mut self, text: &mut &[u8], end: bool, out: &mut Decoded) -> Result<()> {
        while !out.is_full() {
            if !self.advance(text, end, out)? {
                return if end { self.groups.end(self.lines.count(), out) } else { Ok(()) };
            }
        }
        Ok(())
    }
}

impl Decoder for NTriples {
    fn decode(&mut self, text: &[u8], end: bool, out: &mut Decoded<'_>) -> Result<usize> {
        if !std::mem::replace(&mut self.summarised, true) {
            let sensors = self.groups.sensors().describe();
            out.notes.push(Note::Understood(format!("DEBS N-Triples; {sensors}")));
        }
        let mut rest = text;
        let outcome = self.advance_while_room(&mut rest, end, out);
        // Checking after every triple would be slow. Checking before a pause gives the same output.
        if out.idle || outcome.is_err() {
            self.groups.emit_if_known(out);
        }
        outcome.map(|()| text.len() - rest.len())
    }

    fn fast_path(&self, _: bool) -> Option<Box<dyn FastPath>> {
        Some(Box::new(self.template.clone().filter(|_| self.groups.is_between())?))
    }

    fn skip(&mut self, passage: &Passage) -> bool {
        if !self.groups.is_between() {
            return false;
        }
        self.lines.skip(passage.lines);
        // Any line of the last group will do for a position that is only saved.
        self.starts = (self.lines.count(), self.lines.count() + 1);
        true
    }

    /// A group may be emitted before its last line or only after it, so its first line counts.
    fn position(&self, _: u64) -> u64 {
        if self.groups.is_emitted() { self.starts.1 } else { self.starts.0 }
    }

    fn lines(&self) -> u64 {
        self.lines.count()
    }
}
