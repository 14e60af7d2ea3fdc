//! The kernel for windows of any length. It indexes them in one of two ways, as the data asks.

use std::collections::VecDeque;

use pulp::Arch;

use super::{
    exactness::centres_stay_put,
    few::Few,
    lanes::{Lanes, dispatch},
    many::Many,
};
use crate::{event::Timestamp, model::Parameters};

/// Oldest first.
pub(super) type Readings = VecDeque<(Timestamp, f64)>;

#[derive(Clone, Debug)]
pub(super) struct Long {
    pub(super) window: Readings,
    index: Index,
}

/// Changing over takes a window's worth of work, so `Many` stays for at least a window.
#[derive(Clone, Debug)]
enum Index {
    /// With a single cluster, every transition is certain.
    None,
    Few(Few),
    Many(Many),
}

impl Long {
    pub(super) fn new(parameters: &Parameters) -> Self {
        let index =
            if parameters.clusters() == 1 { Index::None } else { Index::Few(Few::default()) };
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
        // Sliding a window on by one is a single step for `Many`, so the last to leave waits.
        let mut oldest = None;
        for _ in 0..leaving {
            match (&mut *index, oldest) {
                (Index::Few(few), _) => few.pop(),
                (Index::Many(many), Some(older)) => {
                    dispatch!(arch, |lanes| many.remove(lanes, older))
                }
                _ => {}
            }
            oldest = window.pop_front().map(|(_, value)| value);
        }
        window.push_back(reading);

        let window = &*window;
        let suits = match index {
            Index::None => true,
            Index::Few(few) => dispatch!(arch, |lanes| admit(few, lanes, reading.1, parameters)),
            Index::Many(many) => dispatch!(arch, |lanes| {
                many.replace(lanes, oldest, window, parameters.clusters());
                !many.has_calmed()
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
            let mut few = Few::default();
            let mut suits = true;
            for &(_, value) in &*window {
                suits = suits && admit(&mut few, lanes, value, parameters);
            }
            if suits {
                *index = Index::Few(few);
            } else if let Index::Few(_) = index {
                *index = Index::Many(Many::new(lanes, window, parameters.clusters()));
            }
        });
    }

    /// The probability of the last N transitions, unless only the plain rules can tell.
    #[inline(never)]
    pub(super) fn probability(&self, arch: Arch, parameters: &Parameters) -> Option<f64> {
        match &self.index {
            Index::None => Some(1.0),
            Index::Few(few) => {
                Some(dispatch!(arch, |lanes| few.probability(lanes, parameters.transitions())))
            }
            Index::Many(many) => {
                dispatch!(arch, |lanes| many.probability(lanes, &self.window, parameters))
            }
        }
    }
}

/// Adds a reading to `few`, and says whether there is still nothing to cluster.
#[inline(always)]
fn admit(few: &mut Few, lanes: impl Lanes, value: f64, parameters: &Parameters) -> bool {
    centres_stay_put(parameters.window().limit(), value.abs())
        && few.push(lanes, value, parameters.clusters()).is_some()
}
