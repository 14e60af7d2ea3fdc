//! Stored forms: frozen lists of what is written, apart from the types that do the work.

/// Implements `Serialize` and `Deserialize` for each type, with the fields or variants that are
/// listed for it, in that order. An `if` says which values can be loaded; others are damaged.
///
/// A list that has been released never changes. If its type no longer fits it, the compiler says
/// so: `model/adaptive/stored/mod.rs` tells what to do then.
macro_rules! forms {
    ($(
        $(#[$attribute:meta])*
        $kind:ident $working:ident $(<$inner:ident>)? { $($fields:tt)* } $(, if $is_sound:expr;)?
    )+) => {$(const _: () = {
        use serde::{Deserialize, Deserializer, Serialize, Serializer};

        type Stored $(<$inner>)? = $working $(<$inner>)?;

        #[derive(Serialize, Deserialize)]
        #[serde(remote = "Stored")]
        $(#[$attribute])*
        $kind Form $(<$inner>)? { $($fields)* }

        impl $(<$inner: Serialize>)? Serialize for Stored $(<$inner>)? {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                Form::serialize(self, to)
            }
        }

        impl<'de $(, $inner: Deserialize<'de>)?> Deserialize<'de> for Stored $(<$inner>)? {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let value = Form::deserialize(from)?;
                $(if !($is_sound as fn(&Self) -> bool)(&value) {
                    return Err($crate::codec::damaged(stringify!($working)));
                })?
                Ok(value)
            }
        }
    };)+};
}
pub(crate) use forms;

/// Declares forms that are only read. Postcard cannot skip a field, so even unused ones are listed.
macro_rules! retired_forms {
    ($($form:item)+) => {$(
        #[derive(serde::Deserialize)]
        #[allow(dead_code)]
        $form
    )+};
}
pub(crate) use retired_forms;
