//! A source of readings, as the input of each rule's groups. New rules take effect between batches.

use std::time::{Duration, Instant, SystemTime};

use super::watch::Watch;
use crate::{
    cep::rules::{Book, Input, Rules},
    cli::{console, signals},
    codec,
    error::Result,
    event::{Sensor, Timestamp},
    runtime::{Batch, Flow, Source, source::PATIENCE},
};

/// How long the start waits for a retained message.
const FIRST_WAIT: Duration = Duration::from_secs(3);

pub(super) struct Dealing<S> {
    pub(super) source: S,
    pub(super) events: u64,
    pub(super) unlabelled: u64,
    watch: Watch,
    /// Text that takes effect before the next batch.
    update: Option<Result<String>>,
    book: Book,
    operator: Rules,
    instance: Option<String>,
    /// How often the instance announces itself, and when it last did.
    heartbeat: Option<(Duration, Option<Instant>)>,
}

impl<S> Dealing<S> {
    pub(super) fn new(source: S, mut watch: Watch, operator: Rules) -> Result<Self> {
        let update = watch.poll(FIRST_WAIT)?;
        if update.is_none() {
            console::warn(format_args!("{}: no rules are retained there yet", watch.name));
        }
        let (events, unlabelled, book, instance, heartbeat) = Default::default();
        Ok(Self { source, events, unlabelled, watch, update, book, operator, instance, heartbeat })
    }

    pub(super) fn instance(self, instance: Option<String>, heartbeat: Option<Duration>) -> Self {
        Self { instance, heartbeat: heartbeat.map(|every| (every, None)), ..self }
    }

    /// The first rules, if they are sound. If not, that is an error unless `saved` ones may follow.
    pub(super) fn preview(&mut self, saved: bool) -> Result<Option<Book>> {
        if !saved {
            self.revise()?;
        }
        Ok(match &self.update {
            Some(Ok(text)) => self.book.revised(text).ok().map(|(book, _)| book),
            _ => Some(self.book.clone()).filter(|book| book.len() > 0),
        })
    }

    /// Puts the update in force. Only for a pipeline at rest.
    fn revise(&mut self) -> Result<()> {
        let (Some(text), name) = (self.update.take(), &self.watch.name) else { return Ok(()) };
        match text.and_then(|text| self.book.revised(&text)).map_err(|error| error.at(name)) {
            Ok((book, changes)) => {
                let count = console::counted(book.len() as u64, "rule");
                console::say(format_args!("{name}: {count} in force: {changes}"));
                self.adopt(book);
            }
            Err(error) if self.book.len() == 0 => return Err(error),
            Err(error) => console::warn(format_args!("{error}; the old rules stay in force")),
        }
        Ok(())
    }

    fn adopt(&mut self, book: Book) {
        self.operator.adopt(book.clone());
        self.book = book;
    }

    fn announce(&mut self, batch: &mut Batch<Sensor, Input>) {
        if let (Some(name), Some((every, last))) = (&self.instance, &mut self.heartbeat)
            && last.is_none_or(|last| last.elapsed() >= *every)
        {
            *last = Some(Instant::now());
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            batch.push(Input::heartbeat(name, Timestamp::default().saturating_add(now)));
        }
    }
}

impl<S: Source> Dealing<S> {
    fn deal(&mut self, batch: &mut Batch<Sensor, Input>) -> Result<Flow> {
        // Every rule may take every reading.
        let mut read = Batch::new(batch.room().div_ceil(self.book.len()));
        let flow = read.fill_from(&mut self.source, Instant::now());
        (batch.quiet, batch.interrupted) = (read.quiet, read.interrupted);
        (batch.waited, batch.origin) = (read.waited, read.origin);
        let (mut readings, all) = (read.readings.iter(), self.instance.as_deref().unwrap_or("all"));
        for arrival in read.arrivals() {
            batch.set_due(arrival.due);
            for reading in readings.by_ref().take(arrival.readings) {
                self.unlabelled += u64::from(self.book.deal(reading, all, |it| batch.push(it)));
            }
        }
        self.events += read.readings.len() as u64;
        flow
    }
}

impl<S: Source> Source<Sensor, Input> for Dealing<S> {
    fn fill(&mut self, batch: &mut Batch<Sensor, Input>) -> Result<Flow> {
        self.revise()?;
        let (flow, patience) = match self.book.len() {
            0 if signals::stopped() => (Flow::End, Duration::ZERO),
            0 => (Flow::More, PATIENCE),
            _ => (self.deal(batch)?, Duration::ZERO),
        };
        self.announce(batch);
        if flow != Flow::End {
            self.update = self.watch.poll(patience)?;
        }
        // A commit brings the pipeline to rest.
        Ok(if self.update.is_some() { Flow::Commit } else { flow })
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.revise()?;
        codec::encode(&(self.book.save()?, self.source.save()?))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let (book, source) = codec::decode(saved)?;
        self.adopt(Book::restore(book)?);
        self.source.restore(source)
    }

    fn commit(&mut self) -> Result<()> {
        self.source.commit()
    }
}
