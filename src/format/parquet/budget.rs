//! Counts the memory that the pages of a file's columns take together.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};

use crate::error::Error;

/// Unpacking one more page can take as much again, which must still fit in 1 GB.
const MAX_BYTES: usize = 384 << 20;

/// The bytes in use. Clones share the count.
#[derive(Clone, Default)]
pub(super) struct Budget(Arc<AtomicUsize>);

impl Budget {
    /// Fails unless there is room for so many more `bytes`.
    pub(super) fn check(&self, bytes: usize) -> Result<()> {
        if self.0.load(Relaxed).saturating_add(bytes) <= MAX_BYTES {
            return Ok(());
        }
        Err(ParquetError::External(Box::new(Error::input(format!(
            "with a page of {bytes} bytes, the columns would take more than {} MiB at once; unless \
             the file is damaged, write it with fewer columns or smaller row groups",
            MAX_BYTES >> 20
        )))))
    }

    /// Counts so many `bytes` until the result is dropped.
    pub(super) fn reserve(&self, bytes: usize) -> Result<Reservation> {
        self.check(bytes)?;
        self.0.fetch_add(bytes, Relaxed);
        Ok(Reservation { budget: self.clone(), bytes })
    }

    /// Counts a `page` until the last text that lies in it is dropped.
    pub(super) fn track(&self, page: Bytes) -> Result<Bytes> {
        Ok(Bytes::from_owner(TrackedPage { _reservation: self.reserve(page.len())?, page }))
    }
}

pub(super) struct Reservation {
    budget: Budget,
    bytes: usize,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.0.fetch_sub(self.bytes, Relaxed);
    }
}

struct TrackedPage {
    page: Bytes,
    _reservation: Reservation,
}

impl AsRef<[u8]> for TrackedPage {
    fn as_ref(&self) -> &[u8] {
        &self.page
    }
}

#[test]
fn a_page_counts_while_any_part_of_it_is_held() {
    let budget = Budget::default();
    let text = budget.track(Bytes::from(vec![0; 100])).unwrap().slice(..1);
    assert!(budget.check(MAX_BYTES - 100).is_ok() && budget.check(MAX_BYTES - 99).is_err());
    drop(text);
    assert!(budget.check(MAX_BYTES).is_ok());
}
