//! How much memory all the sensors' detectors take together.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

/// One detector's share of a total of bytes. It is taken off again when the detector is dropped.
#[derive(Debug, Default)]
pub(super) struct Footprint {
    bytes: usize,
    total: Option<Arc<AtomicUsize>>,
}

impl Footprint {
    /// Makes its share of `total` so many `bytes`.
    #[inline]
    pub(super) fn set(&mut self, bytes: usize, total: &Arc<AtomicUsize>) {
        if bytes != self.bytes {
            total.fetch_add(bytes, Relaxed);
            *self = Self { bytes, total: Some(Arc::clone(total)) };
        }
    }
}

/// A copy is not part of the run, so it has no share.
impl Clone for Footprint {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Drop for Footprint {
    fn drop(&mut self) {
        if let Some(total) = &self.total {
            total.fetch_sub(self.bytes, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_total_follows_growth_and_drops() {
        let (total, mut shares) = (Arc::default(), vec![Footprint::default(); 2]);
        shares[0].set(100, &total);
        shares[1].set(30, &total);
        shares[0].set(200, &total);
        drop(shares.clone());
        assert_eq!(total.load(Relaxed), 230);
        shares.remove(0);
        assert_eq!(total.load(Relaxed), 30);
    }
}
