//! Which `--ignore` patterns have matched, since one that never does is likely a slip.

use std::{
    collections::BTreeMap,
    slice,
    sync::{Arc, Mutex},
};

use crate::metrics::lock;

/// For each pattern that has been tried, whether it has matched. Clones share this, so it gathers
/// what all decoders of a run find. Only a warning depends on it, never a result.
#[derive(Clone, Debug, Default)]
pub(crate) struct IgnoreLog(Arc<Mutex<BTreeMap<String, bool>>>);

impl IgnoreLog {
    /// Whether any of `patterns` `matches`. All are tried, as several may match one name.
    pub(crate) fn any(&self, patterns: &[String], matches: impl Fn(&[String]) -> bool) -> bool {
        let mut any = false;
        for pattern in patterns {
            let (is_match, mut log) = (matches(slice::from_ref(pattern)), lock(&self.0));
            match log.get_mut(pattern) {
                Some(has_matched) => *has_matched |= is_match,
                None => _ = log.insert(pattern.clone(), is_match),
            }
            any |= is_match;
        }
        any
    }

    /// The patterns that were tried, and never matched.
    pub(crate) fn unmatched(&self) -> Vec<String> {
        lock(&self.0).iter().filter(|(_, matched)| !**matched).map(|it| it.0.clone()).collect()
    }
}
