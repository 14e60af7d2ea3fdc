//! A source adapter that looks at each batch, and can change it or end the input early.

use super::{
    Batch, Flow, Source,
    source::{Journal, Partitions},
};
use crate::error::Result;

/// Wraps `source`, and shows `look` each batch that it fills, with the [`Flow`] to change.
pub(crate) fn inspect<S, V>(
    source: impl Source<S, V>,
    look: impl FnMut(&mut Batch<S, V>, &mut Flow),
) -> impl Source<S, V> {
    Inspect { source, look }
}

struct Inspect<T, F> {
    source: T,
    look: F,
}

impl<S, V, T: Source<S, V>, F: FnMut(&mut Batch<S, V>, &mut Flow)> Source<S, V> for Inspect<T, F> {
    fn fill(&mut self, batch: &mut Batch<S, V>) -> Result<Flow> {
        let mut flow = self.source.fill(batch)?;
        (self.look)(batch, &mut flow);
        Ok(flow)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.source.save()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.source.restore(saved)
    }

    fn commit(&mut self) -> Result<()> {
        self.source.commit()
    }

    fn partitions(&mut self) -> Option<&mut dyn Partitions> {
        self.source.partitions()
    }

    fn journal(&mut self) -> Option<Journal<'_>> {
        self.source.journal()
    }
}
