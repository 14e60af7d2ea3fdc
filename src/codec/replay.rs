//! Hands back the start of a sequence or map that has been looked at, as serde cannot rewind.

use postcard::{Error::DeserializeUnexpectedEnd, de_flavors::Flavor};
use serde::de::{DeserializeSeed, Error, IntoDeserializer, MapAccess, SeqAccess};

/// A sequence with its `first` element as postcard, or a map with its `first` key.
pub(super) struct Replay<T, A> {
    pub(super) first: Option<T>,
    pub(super) rest: A,
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Replay<Vec<u8>, A> {
    type Error = A::Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, A::Error> {
        let Some(bytes) = self.first.take() else { return self.rest.next_element_seed(seed) };
        let first = &mut postcard::Deserializer::from_flavor(OwnedBytes { bytes, taken: 0 });
        seed.deserialize(first).map(Some).map_err(Error::custom)
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Replay<String, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let Some(key) = self.first.take() else { return self.rest.next_key_seed(seed) };
        seed.deserialize(key.into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.rest.next_value_seed(seed)
    }
}

/// Input for postcard that lends nothing out, so that it need not outlive what is read from it.
struct OwnedBytes {
    bytes: Vec<u8>,
    taken: usize,
}

impl<'de> Flavor<'de> for OwnedBytes {
    type Remainder = ();
    type Source = Vec<u8>;

    fn pop(&mut self) -> postcard::Result<u8> {
        Ok(self.try_take_n_temp(1)?[0])
    }

    fn try_take_n(&mut self, _: usize) -> postcard::Result<&'de [u8]> {
        Err(postcard::Error::WontImplement)
    }

    fn try_take_n_temp<'a>(&'a mut self, count: usize) -> postcard::Result<&'a [u8]>
    where
        'de: 'a,
    {
        let next = self.bytes[self.taken..].get(..count).ok_or(DeserializeUnexpectedEnd)?;
        self.taken += count;
        Ok(next)
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
