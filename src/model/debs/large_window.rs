//! The kernel for windows of any length. It indexes them in one of two ways, as the data asks.

use pulp::Arch;

use super::{
    exactness::centres_stay_put,
    lanes::{Lanes, dispatch},
    low_cardinality::LowCardinality,
    readings::Readings,
    sorted::Sorted,
};
use crate::{event::Timestamp, model::Parameters};

#[derive(Clone, Debug)]
pub(super) struct LargeWindow {
    pub(super) window: Readings,
    index: Index,
}

/// Building an index takes a pass over the window, so `Sorted` is kept for at least a window.
#[derive(Clone, Debug)]
enum Index {
    /// With a single cluster, every transition is certain.
    None,
    LowCardinality(LowCardinality),
    Sorted(Sorted),
}

impl LargeWindow {
    pub(super) fn new(parameters: &Parameters) -> Self {
        let index = if parameters.clusters() == 1 {
            Index::None
        } else {
            Index::LowCardinality(LowCardinality::default())
        };
        Self { window: Readings::new(), index }
    }

    /// Drops as many of the oldest readings as are `leaving`, and adds the newest.
    #[inline(never)]
    pub(super) fn slide(
        &mut self,
        arch: Arch,
        leaving: usize,
        reading: (Timestamp, f64),
        parameters: &Parameters,
    ) {
        let Self { window, index } = self;
        // `Sorted` replaces a reading faster than it removes and adds one, so the last reading to
        // leave is kept for that.
        let mut oldest = None;
        for _ in 0..leaving {
            match (&mut *index, oldest) {
                (Index::LowCardinality(labels), _) => labels.pop(),
                (Index::Sorted(sorted), Some(older)) => {
                    dispatch!(arch, |lanes| sorted.remove(lanes, older))
                }
                _ => {}
            }
            oldest = window.pop_front().map(|(_, value)| value);
        }
        window.push_back(reading);

        let window = &*window;
        let suits = match index {
            Index::None => true,
            Index::LowCardinality(labels) => {
                dispatch!(arch, |lanes| admit(labels, lanes, reading.1, parameters))
            }
            Index::Sorted(sorted) => dispatch!(arch, |lanes| {
                sorted.replace(lanes, oldest, window, parameters.clusters());
                !sorted.has_calmed()
            }),
        };
        if !suits {
            self.reindex(arch, parameters);
        }
    }

    #[cold]
    fn reindex(&mut self, arch: Arch, parameters: &Parameters) {
        let Self { window, index } = self;
        dispatch!(arch, |lanes| {
            let mut labels = LowCardinality::default();
            let mut suits = true;
            for &(_, value) in &*window {
                suits = suits && admit(&mut labels, lanes, value, parameters);
            }
            if suits {
                *index = Index::LowCardinality(labels);
            } else if let Index::LowCardinality(_) = index {
                *index = Index::Sorted(Sorted::new(lanes, window, parameters.clusters()));
            }
        });
    }

    /// The probability of the last N transitions, unless only the plain rules can tell.
    #[inline(never)]
    pub(super) fn probability(&self, arch: Arch, parameters: &Parameters) -> Option<f64> {
        match &self.index {
            Index::None => Some(1.0),
            Index::LowCardinality(labels) => {
                Some(dispatch!(arch, |lanes| labels.probability(lanes, parameters.transitions())))
            }
            Index::Sorted(sorted) => {
                dispatch!(arch, |lanes| sorted.probability(lanes, &self.window, parameters))
            }
        }
    }
}

/// Adds a reading to `labels`, and says whether there is still nothing to cluster.
#[inline(always)]
fn admit(
    labels: &mut LowCardinality,
    lanes: impl Lanes,
    value: f64,
    parameters: &Parameters,
) -> bool {
    centres_stay_put(parameters.window().limit(), value.abs())
        && labels.push(lanes, value, parameters.clusters()).is_some()
}
