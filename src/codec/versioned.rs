//! A tag and a version inside a value's serde form, so that it can change wherever it is nested.
//!
//! Format 1 had no tag, and a format such as postcard does not say what comes next. So there a
//! tagged value begins with a [`Mark`]. In text it is `{"tag": ["adaptive", 2], "value": …}`.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{
        self, DeserializeSeed, MapAccess, SeqAccess, Visitor,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
    ser::SerializeStruct,
};

use super::{
    bytes::{damaged, encode, refuse},
    replay::Replay,
    tag::Tag,
};
use crate::error::{Error, ErrorKind};

/// At least as many fields as any struct of format 1 has. Positional formats only count them.
const FIELDS: &[&str] = &[""; 16];

/// Implements `Serialize` and `Deserialize` for a type whose stored form has versions.
///
/// `write` serialises the form of the tag's version. `read` has an arm for every version there has
/// been, which gives the value, or `None` if it is damaged. Version 1 is format 1.
macro_rules! versioned {
    ($working:ident $(<$($inner:ident),+>)? {
        tag: $tag:expr,
        mark: $mark:expr,
        write: |$value:ident, $to:ident| $write:expr,
        read: |$from:ident| { $($version:pat => $read:expr),+ $(,)? } $(,)?
    }) => {
        impl $(<$($inner: serde::Serialize),+>)? serde::Serialize for $working $(<$($inner),+>)? {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                $mark.write($tag, $crate::codec::Untagged(self), to)
            }
        }

        impl $(<$($inner: serde::Serialize),+>)? serde::Serialize
            for $crate::codec::Untagged<'_, $working $(<$($inner),+>)?>
        {
            fn serialize<S: serde::Serializer>(&self, $to: S) -> Result<S::Ok, S::Error> {
                let $value = self.0;
                $write
            }
        }

        impl<'de $($(, $inner: serde::Deserialize<'de>)+)?> serde::Deserialize<'de>
            for $working $(<$($inner),+>)?
        {
            fn deserialize<R: serde::Deserializer<'de>>(from: R) -> Result<Self, R::Error> {
                $mark.read(from)
            }
        }

        impl<'de $($(, $inner: serde::Deserialize<'de>)+)?> $crate::codec::Versioned<'de>
            for $working $(<$($inner),+>)?
        {
            const TAG: $crate::codec::Tag = $tag;

            fn read<R: serde::Deserializer<'de>>(
                version: u32,
                $from: R,
            ) -> Result<Option<Self>, R::Error> {
                Ok(match version {
                    $($version => $read,)+
                    _ => None,
                })
            }
        }
    };
}
pub(crate) use versioned;

/// The writing half of [`versioned!`], which makes it serialise as the value's latest form.
pub(crate) struct Untagged<'a, T>(pub(crate) &'a T);

/// The reading half of [`versioned!`], which implements it.
pub(crate) trait Versioned<'de>: Sized {
    const TAG: Tag;

    fn read<D: Deserializer<'de>>(version: u32, form: D) -> Result<Option<Self>, D::Error>;
}

/// A value that the first field of a type's format-1 form could never hold. It must not change.
pub(crate) enum Mark<M> {
    /// Format 1 stored the type as a struct.
    Struct(M),
    /// Format 1 stored the type as a tuple.
    Tuple(M),
}

impl<M: PartialEq + Serialize + de::DeserializeOwned> Mark<M> {
    pub(crate) fn write<S: Serializer>(
        self,
        tag: Tag,
        form: impl Serialize,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let (name, tag) = (tag.name, (tag.name, tag.version));
        let mark = match self {
            _ if to.is_human_readable() => None,
            Self::Struct(mark) => Some(mark),
            Self::Tuple(mark) => return (mark, tag, form).serialize(to),
        };
        let mut fields = to.serialize_struct(name, 2 + usize::from(mark.is_some()))?;
        if let Some(mark) = mark {
            fields.serialize_field("mark", &mark)?;
        }
        fields.serialize_field("tag", &tag)?;
        fields.serialize_field("value", &form)?;
        fields.end()
    }

    pub(crate) fn read<'de, T: Versioned<'de>, D: Deserializer<'de>>(
        self,
        from: D,
    ) -> Result<T, D::Error> {
        let is_tuple = matches!(self, Self::Tuple(_));
        let (Self::Struct(mark) | Self::Tuple(mark)) = self;
        let visitor = AnyVersion { mark, value: PhantomData };
        if from.is_human_readable() {
            from.deserialize_any(visitor)
        } else if is_tuple {
            from.deserialize_tuple(FIELDS.len(), visitor)
        } else {
            from.deserialize_struct(T::TAG.name, FIELDS, visitor)
        }
    }
}

/// Tells a tagged `T` from one of format 1 by how it begins, and reads either.
struct AnyVersion<T, M> {
    mark: M,
    value: PhantomData<T>,
}

impl<'de, T, M> Visitor<'de> for AnyVersion<T, M>
where
    T: Versioned<'de>,
    M: PartialEq + Serialize + Deserialize<'de>,
{
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a stored \"{}\"", T::TAG.name)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<T, A::Error> {
        let missing = || damaged(T::TAG.name);
        let first: M = fields.next_element()?.ok_or_else(missing)?;
        if first != self.mark {
            let whole = Replay { first: Some(encode(&first).map_err(refuse)?), rest: fields };
            return Version(1, self.value).deserialize(SeqAccessDeserializer::new(whole));
        }
        let version = Version::of(fields.next_element()?.ok_or_else(missing)?)?;
        fields.next_element_seed(version)?.ok_or_else(missing)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<T, A::Error> {
        let mut first: Option<String> = fields.next_key()?;
        if first.as_deref() == Some("mark") {
            fields.next_value::<de::IgnoredAny>()?;
            first = fields.next_key()?;
        }
        if first.as_deref() != Some("tag") {
            let whole = Replay { first, rest: fields };
            return Version(1, self.value).deserialize(MapAccessDeserializer::new(whole));
        }
        let version = Version::of(fields.next_value()?)?;
        let entry = fields.next_entry_seed(PhantomData::<de::IgnoredAny>, version)?;
        entry.map(|(_, value)| value).ok_or_else(|| damaged(T::TAG.name))
    }
}

/// Reads a `T` from the form of one of its versions.
struct Version<T>(u32, PhantomData<T>);

impl<'de, T: Versioned<'de>> Version<T> {
    /// Refuses the tag of another type, or of a later release.
    fn of<E: de::Error>((name, version): (String, u32)) -> Result<Self, E> {
        let own = T::TAG.name;
        if name != own {
            let cause = format!("the state was saved with {name:?}, but this run has {own:?}");
            return Err(refuse(Error::new(ErrorKind::State, cause)));
        }
        T::TAG.check(version).map(|()| Self(version, PhantomData)).map_err(refuse)
    }
}

impl<'de, T: Versioned<'de>> DeserializeSeed<'de> for Version<T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, form: D) -> Result<T, D::Error> {
        T::read(self.0, form)?.ok_or_else(|| damaged(T::TAG.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::decode;

    /// Format 1 stored a count, which was never 0, and a flag. Version 2 keeps only the count.
    #[derive(Debug, PartialEq)]
    struct Counter(u8);

    versioned!(Counter {
        tag: Tag { name: "counter", version: 2 },
        mark: Mark::Tuple(0_u8),
        write: |counter, to| counter.0.serialize(to),
        read: |from| {
            1 => Some(Counter(<(u8, bool)>::deserialize(from)?.0)),
            2 => Some(Counter(u8::deserialize(from)?)),
        },
    });

    #[test]
    fn every_version_opens_and_a_refusal_keeps_its_cause_through_postcard() {
        assert_eq!(decode::<Counter>(&[5, 1]).unwrap(), Counter(5));
        assert_eq!(encode(&Counter(5)).unwrap(), b"\0\x07counter\x02\x05");
        assert_eq!(decode::<Counter>(b"\0\x07counter\x02\x05").unwrap(), Counter(5));
        let refusal = |bytes| decode::<Counter>(bytes).unwrap_err().to_string();
        assert!(refusal(b"\0\x07counter\x03").ends_with("reads up to 2; upgrade it"));
        assert!(refusal(b"\0\x01x\x02").ends_with(r#"with "x", but this run has "counter""#));
        assert!(refusal(b"\0\x07counter\x00").contains("damaged"));
    }
}
