//! Which values are in a window, and when it has a result. Knows no aggregate.

use std::{collections::VecDeque, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    event::{Patience, Streak, Timestamp},
    model::Window,
};

/// Which values an aggregate is taken over, and when it gives a result.
///
/// In a window by time, equal times are separate values, and a late value counts as coming
/// now. Eight successive times that are all a window or more behind mean that the clock was
/// set back: the window ends, and a new one starts on the new clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Windowing {
    /// The latest values, with a result for each.
    ///
    /// By count, results begin when it is full. By time, they begin at once, and it holds the
    /// values that are less than its length old, but only the newest [`Window::MAX_COUNT`].
    Sliding(Window),
    /// One window after another, with a result as each ends, or as the input does.
    ///
    /// By time, windows start at multiples of the length since 1970. An empty one has no result.
    Tumbling(Window),
    /// All values so far, with a result for each.
    Whole,
    // A windowing is stored by its position and its name, so new kinds go here.
}

impl Windowing {
    /// A sliding window of a count or a [`Duration`].
    pub fn sliding(size: impl Into<Window>) -> Self {
        Self::Sliding(size.into())
    }

    /// Tumbling windows of a count or a [`Duration`].
    pub fn tumbling(size: impl Into<Window>) -> Self {
        Self::Tumbling(size.into())
    }

    pub(super) fn slides(self) -> bool {
        matches!(self, Self::Sliding(_))
    }
}

pub(super) fn check(name: &str, size: Window) -> Result<()> {
    match size {
        Window::Count(1..=Window::MAX_COUNT) => Ok(()),
        Window::Time(length) if !length.is_zero() => Ok(()),
        _ => {
            let most = Window::MAX_COUNT;
            let expected = format_args!("from 1 to {most} readings, or longer than zero");
            Err(Error::parameter(name, expected, size))
        }
    }
}

/// A running summary of a window's values. Only a sliding window removes any, oldest first.
pub(super) trait Accumulator {
    fn add(&mut self, value: f64);
    fn remove_oldest(&mut self);
    fn clear(&mut self);
}

/// A window and its accumulator.
#[derive(Clone, Debug)]
pub(super) struct Windowed<A> {
    pub(super) windowing: Windowing,
    pub(super) content: A,
    pub(super) count: u64,
    /// The latest time; for a tumbling window by time, its end.
    pub(super) time: Timestamp,
    /// When each value came, if the window slides by time.
    pub(super) arrivals: VecDeque<Timestamp>,
    pub(super) lag: Streak,
    pub(super) late: u64,
    pub(super) dropped: u64,
}

impl<A: Accumulator> Windowed<A> {
    pub(super) fn new(windowing: Windowing, content: A) -> Result<Self> {
        if let Windowing::Sliding(size) | Windowing::Tumbling(size) = windowing {
            check("window", size)?;
        }
        Ok(Self {
            windowing,
            content,
            count: 0,
            time: Timestamp::MIN,
            arrivals: VecDeque::new(),
            lag: Streak::default(),
            late: 0,
            dropped: 0,
        })
    }

    /// Takes a value, and calls `result` if the window has one.
    #[inline]
    pub(super) fn push(&mut self, time: Timestamp, value: f64, mut result: impl FnMut(&Self)) {
        if !value.is_finite() {
            self.dropped += 1;
            return;
        }
        match self.windowing {
            Windowing::Sliding(Window::Count(size)) => {
                if self.count == size as u64 {
                    self.remove_oldest();
                }
                self.add(time, value);
                if self.count == size as u64 {
                    result(self);
                }
            }
            Windowing::Tumbling(Window::Count(size)) => {
                self.add(time, value);
                if self.count == size as u64 {
                    self.finish(result);
                }
            }
            Windowing::Sliding(Window::Time(length)) => {
                self.follow(time, self.time, length, &mut result);
                if self.arrivals.len() == Window::MAX_COUNT {
                    self.arrivals.pop_front();
                    self.remove_oldest();
                    self.dropped += 1;
                }
                self.add(self.time, value);
                self.arrivals.push_back(self.time);
                result(self);
            }
            Windowing::Tumbling(Window::Time(length)) => {
                self.follow(time, self.time.saturating_sub(length), length, result);
                self.add(self.time, value);
            }
            Windowing::Whole => {
                self.add(time, value);
                result(self);
            }
        }
    }

    /// Lets time pass, which ends or empties a window by time.
    pub(super) fn advance(&mut self, now: Timestamp, result: impl FnMut(&Self)) {
        match self.windowing {
            _ if now < self.time => {}
            Windowing::Sliding(Window::Time(length)) => {
                self.time = now;
                while self.arrivals.pop_front_if(|then| now.since(*then) >= length).is_some() {
                    self.remove_oldest();
                }
            }
            Windowing::Tumbling(Window::Time(length)) => {
                self.finish(result);
                self.time = now.next_multiple(length);
            }
            _ => {}
        }
    }

    /// Empties the window, after the result of a tumbling one.
    pub(super) fn finish(&mut self, mut result: impl FnMut(&Self)) {
        if self.count > 0 && matches!(self.windowing, Windowing::Tumbling(_)) {
            result(self);
        }
        self.count = 0;
        self.content.clear();
        self.arrivals.clear();
    }

    /// Moves to a value's `time`, which is late if it is before `due`.
    fn follow(
        &mut self,
        time: Timestamp,
        due: Timestamp,
        length: Duration,
        mut result: impl FnMut(&Self),
    ) {
        if self.lag.sets_back(time, due.since(time) >= length, Patience::USUAL) {
            self.finish(&mut result);
            self.time = Timestamp::MIN;
        } else if time < due {
            self.late += 1;
        }
        self.advance(time, result);
    }

    #[inline]
    fn add(&mut self, time: Timestamp, value: f64) {
        self.time = time;
        self.count += 1;
        self.content.add(value);
    }

    #[inline]
    fn remove_oldest(&mut self) {
        self.count -= 1;
        self.content.remove_oldest();
    }
}
