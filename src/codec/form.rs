//! Stored forms: frozen structs that say what is written, apart from the structs that do the work.

use std::{
    array,
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

/// What a working value of type `W` is stored as. A form that has been released never changes.
pub(crate) trait Form<W>: Sized {
    fn of(working: &W) -> Self;

    fn restore(self) -> W;

    /// Whether the working value would keep its invariants. A damaged form could make it panic.
    fn is_sound(&self) -> bool {
        true
    }

    /// The working value, unless the form is damaged.
    fn load(self) -> Option<W> {
        self.is_sound().then(|| self.restore())
    }
}

/// Declares forms that store a working struct field by field, and converts in both directions.
///
/// A field that is added to the working struct, or changes its type, then fails to compile.
/// Fields that are not stored follow a `;`, with their value. An `if` says which forms are sound.
macro_rules! forms {
    ($(
        $(#[$attribute:meta])*
        struct $form:ident $(<$inner_form:ident>)? for $working:ident $(<$inner:ident>)? {
            $($(#[$field_attribute:meta])* $field:ident: $kind:ty),+ $(,)?
            $(; $unsaved:ident = $value:expr)*
        } $(if $is_sound:expr;)?
    )+) => {$(
        #[derive(PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        pub(crate) struct $form $(<$inner_form>)? {
            $($(#[$field_attribute])* pub(crate) $field: $kind),+
        }

        impl $(<$inner, $inner_form: Form<$inner>>)? Form<$working $(<$inner>)?>
            for $form $(<$inner_form>)?
        {
            fn of(working: &$working $(<$inner>)?) -> Self {
                Self { $($field: Form::of(&working.$field)),+ }
            }

            fn restore(self) -> $working $(<$inner>)? {
                $working { $($field: self.$field.restore(),)+ $($unsaved: $value),* }
            }

            fn is_sound(&self) -> bool {
                $(self.$field.is_sound())&&+ $(&& ($is_sound as fn(&Self) -> bool)(self))?
            }
        }
    )+};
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

/// Declares types that are their own form: numbers, and enums that only gain variants at the end.
macro_rules! stored_as_is {
    ($($kind:ty),+) => {$(
        impl Form<$kind> for $kind {
            fn of(working: &Self) -> Self {
                *working
            }

            fn restore(self) -> Self {
                self
            }
        }
    )+};
}
pub(crate) use stored_as_is;

stored_as_is!(bool, u8, u16, u32, u64, usize, f64, (f64, f64), (f64, u64), Duration);

/// Implements `Serialize` and `Deserialize` by way of a form, with no tag.
macro_rules! serde_as {
    ($working:ty => $form:ty) => {
        impl serde::Serialize for $working {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                <$form>::of(self).serialize(to)
            }
        }

        impl<'de> serde::Deserialize<'de> for $working {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let working = <$form>::deserialize(from)?.load();
                working.ok_or_else(|| $crate::codec::damaged(stringify!($working)))
            }
        }
    };
}
pub(crate) use serde_as;

/// Stores a collection as one of its items' forms.
macro_rules! collections {
    ($($collection:ident),+) => {$(
        impl<W, F: Form<W>> Form<$collection<W>> for $collection<F> {
            fn of(working: &$collection<W>) -> Self {
                working.iter().map(F::of).collect()
            }

            fn restore(self) -> $collection<W> {
                self.into_iter().map(F::restore).collect()
            }

            fn is_sound(&self) -> bool {
                self.iter().all(F::is_sound)
            }
        }
    )+};
}

collections!(Vec, VecDeque);

impl<K: Ord + Copy, W, F: Form<W>> Form<BTreeMap<K, W>> for BTreeMap<K, F> {
    fn of(working: &BTreeMap<K, W>) -> Self {
        working.iter().map(|(&key, value)| (key, F::of(value))).collect()
    }

    fn restore(self) -> BTreeMap<K, W> {
        self.into_iter().map(|(key, form)| (key, form.restore())).collect()
    }

    fn is_sound(&self) -> bool {
        self.values().all(F::is_sound)
    }
}

impl<W, F: Form<W>, const N: usize> Form<[W; N]> for [F; N] {
    fn of(working: &[W; N]) -> Self {
        array::from_fn(|at| F::of(&working[at]))
    }

    fn restore(self) -> [W; N] {
        self.map(F::restore)
    }

    fn is_sound(&self) -> bool {
        self.iter().all(F::is_sound)
    }
}

impl<W, F: Form<W>> Form<Option<W>> for Option<F> {
    fn of(working: &Option<W>) -> Self {
        working.as_ref().map(F::of)
    }

    fn restore(self) -> Option<W> {
        self.map(F::restore)
    }

    fn is_sound(&self) -> bool {
        self.as_ref().is_none_or(F::is_sound)
    }
}

impl<W, F: Form<W>> Form<Box<W>> for Box<F> {
    fn of(working: &Box<W>) -> Self {
        Box::new(F::of(working))
    }

    fn restore(self) -> Box<W> {
        Box::new(F::restore(*self))
    }

    fn is_sound(&self) -> bool {
        F::is_sound(self)
    }
}
