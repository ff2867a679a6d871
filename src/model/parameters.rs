use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

/// String properties, sorted by key. Keys and values keep their letter case.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Parameters(Vec<(SmolStr, SmolStr)>);

impl Parameters {
    /// No properties.
    pub fn new() -> Self {
        Self::default()
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.position(key).ok().map(|index| self.0[index].1.as_str())
    }

    /// Sets `key`, replacing any value that it had.
    pub fn insert(&mut self, key: impl AsRef<str>, value: impl AsRef<str>) {
        let value = SmolStr::new(value);
        match self.position(key.as_ref()) {
            Ok(index) => self.0[index].1 = value,
            Err(index) => self.0.insert(index, (SmolStr::new(key), value)),
        }
    }

    /// Removes `key`, returning the value that it had.
    pub fn remove(&mut self, key: &str) -> Option<String> {
        self.position(key).ok().map(|index| self.0.remove(index).1.into())
    }

    /// The properties, by key.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The number of properties.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many properties there is room for.
    pub(crate) fn capacity(&self) -> usize {
        self.0.capacity()
    }

    /// Whether `key` holds `true`, in any letter case.
    pub(crate) fn is_true(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// Takes pairs in any order; of a repeated key, the last value stands.
    pub(crate) fn from_pairs(mut pairs: Vec<(SmolStr, SmolStr)>) -> Self {
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        pairs.dedup_by(|later, kept| {
            let repeated = later.0 == kept.0;
            if repeated {
                std::mem::swap(later, kept);
            }
            repeated
        });
        Self(pairs)
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(held, _)| held.as_str().cmp(key))
    }
}

impl<K: AsRef<str>, V: AsRef<str>> Extend<(K, V)> for Parameters {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        let mut all = std::mem::take(&mut self.0);
        all.extend(pairs.into_iter().map(|(key, value)| (SmolStr::new(key), SmolStr::new(value))));
        *self = Self::from_pairs(all);
    }
}

impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for Parameters {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut parameters = Self::new();
        parameters.extend(pairs);
        parameters
    }
}

impl<K: AsRef<str>, V: AsRef<str>, const N: usize> From<[(K, V); N]> for Parameters {
    fn from(pairs: [(K, V); N]) -> Self {
        pairs.into_iter().collect()
    }
}

impl fmt::Debug for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl Serialize for Parameters {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Parameters {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(BTreeMap::<String, String>::deserialize(deserializer)?.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_a_sorted_map_in_which_the_last_value_wins() {
        let mut parameters = Parameters::from([("b", "1"), ("a", "2"), ("b", "3"), ("b", "4")]);
        parameters.insert("B", "5");
        assert_eq!(parameters.remove("a").as_deref(), Some("2"));
        assert_eq!(parameters.iter().collect::<Vec<_>>(), [("B", "5"), ("b", "4")]);
    }
}
