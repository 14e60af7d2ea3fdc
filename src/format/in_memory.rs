//! An input that is no file.

use std::{fmt, sync::Arc};

use super::{Context, Decoder};
use crate::error::Result;

type Open = dyn Fn(&Context) -> Result<Box<dyn Decoder>> + Send + Sync;

/// Makes a decoder that has its rows at hand, and so needs no text.
#[derive(Clone)]
pub(crate) struct InMemory(pub(crate) Arc<Open>);

impl fmt::Debug for InMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InMemory").finish_non_exhaustive()
    }
}
