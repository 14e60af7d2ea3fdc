//! Where results go.

use std::fmt;

pub(crate) use super::encoded::{Encoded, EncodedRows, RowEncoder};
use crate::{
    codec::{self, Found, Tag},
    error::Result,
};

/// Where a pipeline's results go, in stream order. A slow sink slows the source.
///
/// A `&mut Vec` collects them, [`for_each`] hands them to a closure, and a [`Tee`] to several
/// sinks.
pub trait Sink<T> {
    /// Takes the next result.
    fn write(&mut self, result: T) -> Result<()>;

    /// What lets the tubes turn results into bytes, which then come to
    /// [`write_encoded`](Self::write_encoded) in their place. No part of the API.
    #[doc(hidden)]
    fn encoder(&self) -> Option<Box<dyn RowEncoder<T>>> {
        None
    }

    /// Takes the next results, as its [`encoder`](Self::encoder) spelled them. No part of the API.
    #[doc(hidden)]
    fn write_encoded(&mut self, _: EncodedRows<'_>) -> Result<()> {
        Ok(())
    }

    /// Passes on whatever is buffered. Called after every round that had results.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Waits until every result so far is safe, and returns what a checkpoint must keep.
    ///
    /// Called before every [`Source::commit`](crate::Source::commit).
    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Goes on from what an earlier run saved. Called before the first result, if at all.
    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let _ = saved;
        Ok(())
    }

    /// The input has ended, and every result is safe: the place to send an end marker. Not
    /// called for a run that fails or is stopped.
    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}

impl<T> Sink<T> for Vec<T> {
    fn write(&mut self, result: T) -> Result<()> {
        self.push(result);
        Ok(())
    }
}

/// Implements the methods that take no results by calling that of another sink.
macro_rules! forward_sink {
    ($this:ident => $sink:expr) => {
        fn flush(&mut self) -> Result<()> {
            let $this = self;
            $sink.flush()
        }

        fn save(&mut self) -> Result<Vec<u8>> {
            let $this = self;
            $sink.save()
        }

        fn restore(&mut self, saved: &[u8]) -> Result<()> {
            let $this = self;
            $sink.restore(saved)
        }

        fn close(&mut self) -> Result<()> {
            let $this = self;
            $sink.close()
        }
    };
}

impl<T, S: Sink<T> + ?Sized> Sink<T> for &mut S {
    fn write(&mut self, result: T) -> Result<()> {
        (**self).write(result)
    }

    fn encoder(&self) -> Option<Box<dyn RowEncoder<T>>> {
        (**self).encoder()
    }

    fn write_encoded(&mut self, rows: EncodedRows<'_>) -> Result<()> {
        (**self).write_encoded(rows)
    }

    forward_sink!(this => (**this));
}

/// Hands each result to a closure.
pub fn for_each<T>(take: impl FnMut(T)) -> impl Sink<T> {
    struct ForEach<F>(F);

    impl<T, F: FnMut(T)> Sink<T> for ForEach<F> {
        fn write(&mut self, result: T) -> Result<()> {
            (self.0)(result);
            Ok(())
        }
    }

    ForEach(take)
}

/// Gives `sink` what `convert` makes of each result, if anything.
pub(crate) fn filter_map<'a, T, U>(
    sink: Box<dyn Sink<U> + Send + 'a>,
    convert: impl FnMut(T) -> Option<U> + Send,
) -> impl Sink<T> + Send {
    struct FilterMap<'a, U, F>(Box<dyn Sink<U> + Send + 'a>, F);

    impl<T, U, F: FnMut(T) -> Option<U>> Sink<T> for FilterMap<'_, U, F> {
        fn write(&mut self, result: T) -> Result<()> {
            self.1(result).map_or(Ok(()), |result| self.0.write(result))
        }

        forward_sink!(this => this.0);
    }

    FilterMap(sink, convert)
}

/// Gives every result to each of several sinks.
///
/// ```
/// use streamlearner::{Pipeline, generate::Factory, sink};
///
/// let (mut values, mut count) = (Vec::new(), 0);
/// let both = sink::Tee::new().and(&mut values).and(sink::for_each(|_| count += 1));
/// Pipeline::builder()
///     .round_robin(|reading| Some(reading.value()))
///     .run(Factory::builder().sensors(2).rows(500).build()?, both)?;
/// assert_eq!((values.len(), count), (1000, 1000));
/// # Ok::<(), streamlearner::Error>(())
/// ```
///
/// A checkpoint keeps the sinks' state by position, so add a new sink at the end.
#[must_use]
pub struct Tee<'a, T>(Vec<(String, Box<dyn Sink<T> + Send + 'a>)>);

const TEE: Tag = Tag { name: "sinks", version: 2 };

impl<'a, T> Tee<'a, T> {
    /// Starts with no sink.
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// Adds a sink.
    pub fn and(self, sink: impl Sink<T> + Send + 'a) -> Self {
        self.and_named(String::new(), sink)
    }

    /// Adds a built-in sink, whose state is found by its `name` wherever it stands.
    pub(crate) fn and_named(mut self, name: String, sink: impl Sink<T> + Send + 'a) -> Self {
        self.0.push((name, Box::new(sink)));
        self
    }
}

impl<'a, T: 'a> Tee<'a, T> {
    /// Gives the sinks so far only the results that are `wanted`. Each keeps its name.
    pub(crate) fn filtered(self, wanted: impl Fn(&T) -> bool + Copy + Send + 'a) -> Self {
        self.0.into_iter().fold(Self::new(), |tee, (name, sink)| {
            tee.and_named(name, filter_map(sink, move |result| Some(result).filter(wanted)))
        })
    }
}

impl<T: Clone> Sink<T> for Tee<'_, T> {
    fn write(&mut self, result: T) -> Result<()> {
        let Some(((_, last), others)) = self.0.split_last_mut() else { return Ok(()) };
        others.iter_mut().try_for_each(|(_, sink)| sink.write(result.clone()))?;
        last.write(result)
    }

    fn encoder(&self) -> Option<Box<dyn RowEncoder<T>>> {
        if let [(_, only)] = &self.0[..] { only.encoder() } else { None }
    }

    fn write_encoded(&mut self, rows: EncodedRows<'_>) -> Result<()> {
        self.0.iter_mut().try_for_each(|(_, sink)| sink.write_encoded(rows))
    }

    fn flush(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(|(_, sink)| sink.flush())
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        // A lone sink's state is stored as it is, so that the sink can go on without the tee.
        if let [(_, only)] = &mut self.0[..] {
            return only.save();
        }
        let saved = self.0.iter_mut().map(|(name, sink)| Ok((&*name, sink.save()?)));
        TEE.encode(&saved.collect::<Result<Vec<_>>>()?)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let is_wrapper = matches!(&self.0[..], [(name, _)] if name.is_empty());
        let mut all: Vec<(&str, &[u8])> = match TEE.open(saved)? {
            Found::Own { form, .. } if !is_wrapper => codec::decode(form)?,
            // The state is a lone sink's. Any built-in one can tell whether it is its own.
            _ => (self.0.iter().enumerate())
                .filter(|(at, (name, _))| *at == 0 || !name.is_empty())
                .map(|(_, (name, _))| (&name[..], saved))
                .collect(),
        };
        let mut take = |name: &str| all.extract_if(.., |it| it.0 == name).next().map(|it| it.1);
        let each: Vec<_> = self.0.iter().map(|(name, _)| take(name).unwrap_or_default()).collect();
        self.0.iter_mut().zip(each).try_for_each(|((_, sink), saved)| sink.restore(saved))
    }

    fn close(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(|(_, sink)| sink.close())
    }
}

impl<T> Default for Tee<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Tee<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tee").field("sinks", &self.0.len()).finish()
    }
}
