//! Reads chosen values out of a line of JSON, as leniently as real logs need.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::LazyLock;

use memchr::memmem;
use model::Timestamp;
pub use model::text::decode;
use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};

pub type Result<T> = serde_json::Result<T>;

/// A key in its quotes, ready to be searched for.
pub struct Key(pub LazyLock<memmem::Finder<'static>>);

macro_rules! key {
    ($name:literal) => {{
        static KEY: $crate::json::Key = $crate::json::Key(std::sync::LazyLock::new(|| {
            memchr::memmem::Finder::new(concat!('"', $name, '"'))
        }));
        &KEY
    }};
}
pub(crate) use key;

/// What follows the first use of a key, at any depth.
pub fn after_key<'a>(line: &'a [u8], key: &Key) -> Option<&'a [u8]> {
    find_key(line, key).map(|(_, value)| value)
}

/// The same, with the key itself.
pub fn from_key<'a>(line: &'a [u8], key: &Key) -> Option<&'a [u8]> {
    find_key(line, key).map(|(from_key, _)| from_key)
}

/// Quotes inside a string are escaped, so a search finds the key without parsing what lies before it.
fn find_key<'a>(mut line: &'a [u8], Key(finder): &Key) -> Option<(&'a [u8], &'a [u8])> {
    loop {
        let from_key = &line[finder.find(line)?..];
        line = from_key[finder.needle().len()..].trim_ascii_start();
        if let Some(value) = line.strip_prefix(b":") {
            return Some((from_key, value.trim_ascii_start()));
        }
    }
}

/// The value of a key that only one object of the line can have.
pub fn member<'a, T: Deserialize<'a>>(line: &'a [u8], key: &Key) -> Result<Option<T>> {
    after_key(line, key).map_or(Ok(None), |rest| {
        Option::deserialize(&mut serde_json::Deserializer::from_slice(rest))
    })
}

pub fn required<'a, T: Deserialize<'a>>(line: &'a [u8], key: &Key) -> Result<T> {
    member(line, key)?.ok_or_else(malformed)
}

pub fn malformed() -> serde_json::Error {
    de::Error::custom("it is not what Spark writes")
}

/// A string that is decoded only if it is used. It may hold half of a surrogate pair.
#[derive(Clone, Debug, Default)]
pub struct Str<'a>(pub Cow<'a, [u8]>);

impl Str<'_> {
    pub fn decode(&self) -> Cow<'_, str> {
        decode(&self.0)
    }
}

impl std::ops::Deref for Str<'_> {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Str<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct Bytes;
        impl<'de> Visitor<'de> for Bytes {
            type Value = Str<'de>;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a string")
            }
            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> std::result::Result<Str<'de>, E> {
                Ok(Str(bytes.into()))
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> std::result::Result<Str<'de>, E> {
                Ok(Str(bytes.to_vec().into()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}

/// A count, size or time. Spark writes -1 for some that it does not know, and that reads as 0.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize)]
#[serde(from = "serde_json::Number")]
pub struct Whole(pub u64);

impl From<serde_json::Number> for Whole {
    fn from(number: serde_json::Number) -> Self {
        Self(
            number
                .as_u64()
                .unwrap_or_else(|| number.as_f64().unwrap_or(0.0) as u64),
        )
    }
}

impl Whole {
    pub fn narrow(self) -> u32 {
        self.0.try_into().unwrap_or(u32::MAX)
    }

    pub fn time(self) -> Option<Timestamp> {
        (self.0 > 0).then_some(Timestamp(self.0))
    }
}

/// Growing a list step by step costs as much as reading its members.
pub const USUAL_SETTINGS: usize = 64;

/// The members of an object, in order.
pub struct Members<'a, V>(pub Vec<(Str<'a>, V)>);

/// Settings, log links and the like.
pub type Strings<'a> = Members<'a, Option<Str<'a>>>;

impl<V> Default for Members<'_, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<V> Members<'_, V> {
    pub fn find(&self, key: &str) -> Option<&V> {
        self.0
            .iter()
            .find(|(name, _)| **name == *key.as_bytes())
            .map(|(_, value)| value)
    }
}

impl<'a> Strings<'a> {
    pub fn get(&self, key: &str) -> Option<&Str<'a>> {
        self.find(key)?.as_ref()
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.0
            .iter()
            .filter_map(|(key, value)| Some((&**key, &**value.as_ref()?)))
    }
}

impl<'de: 'a, 'a, V: Deserialize<'de>> Deserialize<'de> for Members<'a, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct Object<V>(PhantomData<V>);
        impl<'de, V: Deserialize<'de>> Visitor<'de> for Object<V> {
            type Value = Vec<(Str<'de>, V)>;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }
            fn visit_map<A: MapAccess<'de>>(
                self,
                mut map: A,
            ) -> std::result::Result<Self::Value, A::Error> {
                let mut members = Vec::with_capacity(USUAL_SETTINGS);
                while let Some(member) = map.next_entry()? {
                    members.push(member);
                }
                Ok(members)
            }
        }
        deserializer.deserialize_map(Object(PhantomData)).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_not_found_in_a_string_or_as_a_value() {
        let line = br#"{"a":"\"time\":1","b":"time", "time" : 3}"#;
        assert_eq!(member::<u64>(line, key!("time")).unwrap(), Some(3));
        assert_eq!(member::<u64>(line, key!("c")).unwrap(), None);
    }

    #[test]
    fn broken_characters_are_replaced() {
        let text: Str = serde_json::from_slice(b"\"caf\xe9 \\ud83d\"").unwrap();
        assert!(text.decode().starts_with("caf\u{fffd} \u{fffd}"));
    }
}
