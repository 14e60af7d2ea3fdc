//! The stored form of an [`Explanation`].

use super::{Cause, Explanation};
use crate::codec::{Form, forms, serde_as, stored_as_is};

serde_as!(Explanation => ExplanationV1);
stored_as_is!(Cause);

forms! {
    struct ExplanationV1 for Explanation {
        cause: Cause,
        seen: f64,
        expected: Option<(f64, f64)>,
        rarity: Option<f64>,
    }
}
