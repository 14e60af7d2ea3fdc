//! Results as bytes, which the tubes make so that the merger has only to write them.

/// Spells a sink's results on any thread. Users cannot name it.
pub trait RowEncoder<T>: Send + Sync {
    /// Appends `rows`. What a row gives must not depend on those before it.
    fn encode(&self, rows: &mut dyn Iterator<Item = &T>, out: &mut Encoded);
}

/// A round's results as bytes.
#[derive(Debug, Default)]
pub struct Encoded {
    bytes: Vec<u8>,
    /// Where each row starts.
    starts: Vec<usize>,
}

impl Encoded {
    /// Begins another row, which is what the caller then appends.
    #[inline]
    pub(crate) fn next_row(&mut self) -> &mut Vec<u8> {
        self.starts.push(self.bytes.len());
        &mut self.bytes
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len()
    }

    /// The rows after the first `skipped`.
    pub(super) fn rows(&self, skipped: usize) -> EncodedRows<'_> {
        EncodedRows { bytes: &self.bytes, starts: &self.starts[skipped..] }
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.starts.clear();
    }
}

/// Consecutive results as bytes.
#[derive(Clone, Copy, Debug)]
pub struct EncodedRows<'a> {
    bytes: &'a [u8],
    starts: &'a [usize],
}

impl<'a> EncodedRows<'a> {
    pub(crate) fn take_first(&mut self) -> Option<&'a [u8]> {
        let &start = self.starts.split_off_first()?;
        Some(&self.bytes[start..self.starts.first().copied().unwrap_or(self.bytes.len())])
    }

    pub(crate) fn bytes(self) -> &'a [u8] {
        self.starts.first().map_or(&[], |&start| &self.bytes[start..])
    }
}
