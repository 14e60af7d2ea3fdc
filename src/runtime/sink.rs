//! Where results go.

use crate::error::Result;

/// Where a pipeline's results go, in stream order. A slow sink slows the source.
///
/// A `&mut Vec` collects them, and [`for_each`] hands them to a closure.
pub trait Sink<T> {
    /// Takes the next result.
    fn write(&mut self, result: T) -> Result<()>;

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
}

impl<T> Sink<T> for Vec<T> {
    fn write(&mut self, result: T) -> Result<()> {
        self.push(result);
        Ok(())
    }
}

impl<T, S: Sink<T> + ?Sized> Sink<T> for &mut S {
    fn write(&mut self, result: T) -> Result<()> {
        (**self).write(result)
    }

    fn flush(&mut self) -> Result<()> {
        (**self).flush()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        (**self).save()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        (**self).restore(saved)
    }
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
